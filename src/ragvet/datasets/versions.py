"""Naming, adding and comparing the versions of an eval set."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from ragvet.cases.case import Case, default_id
from ragvet.errors import InputError
from ragvet.hashing import digest
from ragvet.store.database import Database
from ragvet.store.datasets import Version, list_versions, load_version, save_version

_NAME = r"\w[\w-]{0,99}"


@dataclass(frozen=True)
class Difference:
    """`changed` maps each case's id to the fields that differ."""

    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]


def names_dataset(text: str) -> bool:
    """A name has no dot or slash, so it is never taken for a file of cases."""
    return bool(re.fullmatch(rf"{_NAME}(@\w+)?", text)) and not Path(text).is_file()


def check_name(name: str) -> None:
    if not re.fullmatch(_NAME, name):
        raise InputError(f"'{name}' cannot name an eval set. Use letters, digits, - and _.")


def add_version(database: Database, name: str, cases: Sequence[Case], note: str) -> Version:
    """The hash ignores the order of the cases, so sorting a file makes no new version."""
    check_name(name)
    return save_version(database, name, digest(sorted(map(digest, cases))), cases, note)


def add_case(database: Database, name: str, case: Case, note: str) -> Version:
    """The set's next version, with one more case, unless it has that question already. The set may be new."""
    with database.transaction(exclusive=True):
        versions = list_versions(database, name)
        cases = load_version(database, versions[-1]) if versions else []
        if any((old.question, old.history) == (case.question, case.history) for old in cases):
            return versions[-1]
        if any(old.id == case.id for old in cases):
            case = replace(case, id=default_id(case.question, case.history))
        return add_version(database, name, [*cases, case], note)


def find_version(database: Database, reference: str) -> Version:
    """`reference` is "name" for the newest, or "name@2", or "name@" and the start of the hash."""
    name, _, wanted = reference.partition("@")
    everything = list_versions(database)
    versions = [version for version in everything if version.name == name]
    if wanted:
        versions = [
            v for v in versions if wanted.lstrip("v") == str(v.number) or (wanted[5:] and v.hash.startswith(wanted))
        ]
    if not versions:
        known = ", ".join(map(str, everything[-20:])) or "none; add one with `ragvet dataset add NAME FILE`"
        raise InputError(f"There is no file or eval set '{reference}'. The eval sets are: {known}.")
    return versions[-1]


def difference(old: Sequence[Case], new: Sequence[Case]) -> Difference:
    before, after = {case.id: case for case in old}, {case.id: case for case in new}
    changed = {
        case_id: [
            field.name for field in fields(Case) if getattr(case, field.name) != getattr(after[case_id], field.name)
        ]
        for case_id, case in before.items()
        if after.get(case_id, case) != case
    }
    return Difference([i for i in after if i not in before], [i for i in before if i not in after], changed)
