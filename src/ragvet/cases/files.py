"""Reading and writing users' files, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragvet.errors import InputError

MAX_BYTES = 2**31
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp949", "cp1252"]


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
    import chardet

    data = read_bytes(path)
    try:
        return data.decode(
            chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=MAX_BYTES)["encoding"] or "utf-8"
        )
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not text in one encoding: see byte {error.start:,}. Save it as UTF-8.") from error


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
