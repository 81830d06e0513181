"""Which code the system under test was at."""

import subprocess

from ragvet.hashing import digest


def git_commit() -> str | None:
    """The working directory's commit, with a hash of any uncommitted changes after a "+"."""
    try:
        head, changes = (
            subprocess.run(["git", *command], capture_output=True, check=True, timeout=30).stdout
            for command in (["rev-parse", "HEAD"], ["diff", "HEAD", "--no-ext-diff", "--no-textconv"])
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return head.decode().strip() + (f"+{digest(changes.hex())[:8]}" if changes else "")
