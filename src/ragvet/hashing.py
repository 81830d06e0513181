"""Content hashes: the identity of cases, findings and judges."""

import hashlib

from pydantic_core import to_json


def digest(*parts: object) -> str:
    """A stable 128-bit hash of anything that serialises to JSON."""
    return hashlib.sha256(to_json(parts)).hexdigest()[:32]


def short_hash(text: str) -> int:
    """A signed 64-bit hash, which databases and frames hold cheaply."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
