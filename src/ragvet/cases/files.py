"""Reading and writing users' files, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ragvet.errors import InputError

MAX_BYTES = 2**31
"""The most in a file that must be read whole."""
MAX_ROW = 50_000_000
_BLOCK = 2**22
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
        while block := stream.read(_BLOCK):
            data.write(block)
            if max(data.tell(), path.stat().st_size) > MAX_BYTES:
                raise _too_large(path)
    return data.getvalue()


def read_text(path: Path) -> str:
    text = io.StringIO()
    with open_text(path) as stream:
        while block := stream.read(_BLOCK):
            if max(text.tell() + text.write(block), path.stat().st_size) > MAX_BYTES:
                raise _too_large(path)
    return text.getvalue()


def read_lines(path: Path) -> Iterator[str]:
    """A file of any size, line by line, each with its own ending."""
    with open_text(path) as stream:
        while line := stream.readline(MAX_ROW):
            if len(line) == MAX_ROW:
                raise InputError(f"{path} has a row of over {MAX_ROW:,} characters. Write one case on each line.")
            yield line


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    from charset_normalizer import from_bytes

    unknown = InputError(f"{path} is not text in an encoding that ragvet knows. Save it as UTF-8.")
    with open_bytes(path) as stream:
        # Plain ASCII says nothing about the encoding, so the sample is the first block that holds anything else.
        while (sample := stream.read(_BLOCK)).isascii() and len(sample) == _BLOCK:
            pass
        sample += b"" if b"\0" in sample else stream.readline(_BLOCK)
        readings = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=10, preemptive_behaviour=False)
        if not readings:
            raise unknown
        # The likeliest reading comes first, but the library ranks accented UTF-8 below CP949.
        is_utf8 = any("utf_8" in reading.could_be_from_charset for reading in readings)
        stream.seek(0)
        try:
            yield io.TextIOWrapper(stream, "utf-8-sig" if is_utf8 else readings[0].encoding, newline="")
        except UnicodeError as error:
            raise unknown from error


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds more than {MAX_BYTES >> 30} GiB. Split it, or save it as JSONL.")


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
