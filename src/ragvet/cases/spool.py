"""More cases than memory holds: checked once, kept in a temporary file, and read back in batches."""

import hashlib
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from tempfile import SpooledTemporaryFile, gettempdir

from pydantic import TypeAdapter
from pydantic_core import to_json

from ragvet.cases.case import Case
from ragvet.errors import InputError

BATCH = 2000
_IN_MEMORY = 2**24
_CASES = TypeAdapter(list[Case])


class Spool:
    """What a plan needs to know of all the cases is counted on the way in, which spares a pass for each count."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: list[tuple[int, int]] = []
        self._hash = hashlib.sha256()
        self._count = self._answers = self._errors = self.must_pass = self.labelled = 0
        remaining = iter(cases)
        while batch := list(islice(remaining, BATCH)):
            self.add(batch)

    def add(self, batch: list[Case]) -> None:
        data = to_json(batch)
        try:
            self._places.append((self._file.seek(0, 2), self._file.write(data)))
            self._file.flush()
        except OSError as error:
            raise InputError(f"The cases cannot be held in {gettempdir()}: {error.strerror}. Set TMPDIR.") from error
        self._hash.update(data)
        self._count += len(batch)
        self._answers += sum(case.answer is not None for case in batch)
        self._errors += sum(bool(case.error) for case in batch)
        self.must_pass += sum(bool(case.must_pass) for case in batch)
        self.labelled += sum(bool(case.relevant_ids or case.evidence) for case in batch)

    @property
    def has_answers(self) -> bool:
        """False for a log of retrieval alone. A system that crashed on every question did owe answers."""
        return self._answers > 0 or self._errors == self._count

    @property
    def hash(self) -> str:
        return self._hash.hexdigest()

    def batches(self) -> Iterator[list[Case]]:
        for start, size in self._places:
            self._file.seek(start)
            yield _CASES.validate_json(self._file.read(size))

    def __iter__(self) -> Iterator[Case]:
        return chain.from_iterable(self.batches())

    def __len__(self) -> int:
        return self._count
