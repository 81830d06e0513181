"""Content hashes: the identity of cases, findings and judges."""

import hashlib

from pydantic_core import to_json


def digest(*parts: object) -> str:
    """A stable 128-bit hash of anything that serialises to JSON."""
    return hashlib.sha256(to_json(parts)).hexdigest()[:32]
