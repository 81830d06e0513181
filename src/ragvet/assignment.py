"""Which variant a user gets. The client and the server both work it out, so this imports nothing heavy."""

import hashlib
from dataclasses import dataclass

CONTROL, CANDIDATE = "control", "candidate"


@dataclass(frozen=True)
class Allocation:
    """`shares` has control first. `released` is the variant to serve when the allocation cannot be trusted."""

    salt: str
    shares: dict[str, float]
    released: str

    def variant(self, user_id: str) -> str:
        """The last variant takes the lowest places, so a user on a candidate stays on it as its share grows."""
        salted = f"{self.salt}:{user_id.strip()}".encode(errors="replace")
        place = int.from_bytes(hashlib.sha256(salted).digest()[:6]) / 2**48
        for name, share in reversed(self.shares.items()):
            if place < share:
                return name
            place -= share
        return self.released
