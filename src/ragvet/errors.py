"""The errors that users are meant to see. Each message names the cause and the cure."""

from typing import Any


class RagvetError(Exception):
    """A failure that the command line reports as a message and an exit code, with no traceback."""

    exit_code = 2


class InputError(RagvetError, ValueError):
    """A file, frame, option or setting cannot be used as it is."""


class NotFoundError(InputError):
    """Nothing in the store has that name."""


class ConflictError(InputError):
    """The request is sound, and the state that things are in does not allow it."""


class StoreError(RagvetError):
    """The database cannot be opened, read or written."""


class JudgeDownError(RagvetError):
    """The judge cannot go on with any case. Findings that have arrived are kept, and `run` may hold their scores."""

    exit_code = 4

    def __init__(self, message: str, run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class JudgeFailedError(RagvetError):
    """The judge could not answer one question. Only that case is affected."""

    exit_code = 4
