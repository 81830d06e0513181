"""Reading and writing users' files, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragvet.errors import InputError

MAX_BYTES = 2**31
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp949", "cp1252"]


def extension(path: Path) -> str:
    """The extension that names the format, such as ".csv" for "Cases.CSV.gz"."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            yield stream
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path and that the file is whole.") from error


def read_bytes(path: Path) -> bytes:
    data = io.BytesIO()
    with open_bytes(path) as stream:
        while block := stream.read(2**24):
            data.write(block)
            if max(data.tell(), path.stat().st_size) > MAX_BYTES:
                raise InputError(f"{path} holds more than {MAX_BYTES >> 30} GiB. Split it into several files.")
    return data.getvalue()


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    readings = from_bytes(read_bytes(path), cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
    if not readings:
        raise InputError(f"{path} is not text in an encoding that ragvet knows. Save it as UTF-8.")
    # The likeliest reading comes first, but the library ranks accented UTF-8 below CP949.
    return str(max(readings, key=lambda reading: "utf_8" in reading.could_be_from_charset))


def write_bytes(path: Path, data: bytes) -> None:
    """The file is replaced in one step, so a full disk leaves the old one whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(gzip.compress(data, 6) if path.suffix.lower() == ".gz" else data)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
