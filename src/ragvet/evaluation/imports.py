"""Loading a user's function from its name."""

import sys
from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from ragvet.errors import InputError


def load_function(name: str) -> Callable[..., Any]:
    """`name` is "module:function". The module may be in the working directory."""
    if str(Path.cwd()) not in sys.path:
        sys.path.insert(0, str(Path.cwd()))
    try:
        function = resolve_name(name)
    except Exception as error:  # Importing runs the user's code, which may raise anything.
        raise InputError(
            f"'{name}' cannot be loaded ({type(error).__name__}: {error}). Write module:function."
        ) from error
    if not callable(function):
        raise InputError(f"'{name}' is not a function. Write module:function.")
    found: Callable[..., Any] = function
    return found
