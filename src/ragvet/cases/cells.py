"""Reading one cell, however it was written. Each reader raises ValueError with the problem and its cure."""

import ast
import math
import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any, Literal

from pydantic_core import from_json, to_json

from ragvet.cases.case import Passage, Turn
from ragvet.errors import InputError

_YES = {"true", "t", "yes", "y", "1", "o", "예", "네", "참", "가능"}
_YES |= {"ok", "pass", "yep", "v", "✓", "✔", "○", "⭕", "ㅇ", "ㅇㅇ", "응", "맞음", "맞다", "맞아요", "그렇다", "통과"}
_NO = {"false", "f", "no", "n", "0", "x", "아니오", "아니요", "거짓", "불가", "불가능"}
_NO |= {"fail", "nope", "✗", "✘", "×", "❌", "ㄴ", "ㄴㄴ", "아니", "아뇨", "아님", "아니다", "틀림", "실패"}
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # From the full-width forms that an IME types.
_NOTHING = {"", "nan", "none", "null", "n/a", "#n/a", "na", "<na>", "-"}
_STRING = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
# NumPy prints arrays without commas, which Python would read as one joined string, and wraps its scalars.
_NUMPY = re.compile(rf"(?:np\.\w+\()?({_STRING}|-?\d[\d.]*|\}})(\)(?=[,:\]}}]))?(\s+(?=['\"\d{{]))?", re.DOTALL)
_OPENS_LIST = re.compile(r"""\[\s*(?:['"]|\{|np\.|\]$)|\(['"].*,.*\)$|\{\s*(?:['"]|\d+:)""", re.DOTALL)


def read(reader: Callable[[Any], Any], value: Any, place: str, column: str) -> Any:
    """What the reader makes of a cell, or an error that says where the cell is."""
    try:
        return reader(value)
    except ValueError as problem:
        raise InputError(f"{place}, column '{column}': {problem}") from problem


def read_filled(reader: Callable[[Any], Any], value: Any, place: str, column: str) -> Any:
    """The same, but None for a cell that is empty or says so."""
    return None if is_nothing(value) else read(reader, value, place, column)


def native(value: Any) -> Any:
    """A frame's value as plain Python, with every kind of missing value as None."""
    if value is None or type(value) is str:
        return value
    if hasattr(value, "tolist"):
        value = value.tolist()
    missing = type(value).__name__ in ("NAType", "NaTType") or (isinstance(value, float) and math.isnan(value))
    return None if missing else value


def is_nothing(value: object) -> bool:
    return value is None or (isinstance(value, str) and len(value) < 9 and value.strip().casefold() in _NOTHING)


def text(value: Any) -> str:
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).replace("\r\n", "\n").replace("\xa0", " ").strip()
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return "\n".join(map(text, value))
    if isinstance(value, Mapping | list | tuple | bytes):
        raise ValueError(f"expected text, found {_shown(value)}. Put the text itself in this column.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def reference(value: Any) -> str:
    return text(_structure(value) if isinstance(value, str) and value.startswith(("['", '["')) else value)


def extra_context(value: Any) -> str:
    return text(value) if isinstance(value, str) else to_json(value, fallback=str).decode()


def error(value: Any) -> str | None:
    return None if not value or str(value).strip().casefold() in _NO else extra_context(value)


def identifier(value: Any) -> str:
    """The same text for 7, 7.0, "7" and "7.0", as frames turn whole numbers into floats."""
    if type(value) is str and value.isascii() and value.isalnum():  # Most are, and a run can hold millions.
        return value
    name = re.sub(r"^(\d+)\.0$", r"\1", text(value)) if type(value) is not int else str(value)
    if value is None or not name or "\0" in name:
        raise ValueError("an id is empty or holds a NUL character. Give each one a name or a number.")
    return name


def identifiers(value: Any) -> tuple[str, ...]:
    items = _structure(value)
    if isinstance(items, str):
        inside = items.strip("[]{}")
        bare_numbers = re.fullmatch(r"[\d\s]+", inside)
        items = [part for part in re.split(r"\s" if bare_numbers else r"[,;|\n]", inside) if part.strip()]
    return tuple(identifier(native(item)) for item in _as_list(items))


def grades(value: Any) -> dict[str, float]:
    items = _structure(value)
    if isinstance(items, Mapping):
        # Parquet gives every row all rows' keys, with nulls for those it does not have.
        return {identifier(name): number(grade) for name, grade in items.items() if native(grade) is not None}
    return dict.fromkeys(identifiers(items), 1.0)


def texts(value: Any) -> tuple[str, ...]:
    return tuple(passage.text for passage in passages(value) if passage.text)


def passages(value: Any) -> tuple[Passage, ...]:
    found = []
    for item in _as_list(_structure(value)):
        item = item.model_dump() if hasattr(item, "model_dump") else item  # Such as a LangChain document.
        if not isinstance(item, Mapping):
            found.append(Passage(text("" if native(item) is None else item)))
            continue
        fields = {**item["metadata"], **item} if isinstance(item.get("metadata"), Mapping) else item
        content = _first(fields, "text", "page_content", "content", "passage")
        ids = [_first(fields, "id", "chunk_id", "_id"), _first(fields, "doc_id", "document_id", "source")]
        if content is None and ids == [None, None]:
            content = extra_context(item)  # A record, such as a product's fields, is its own text.
        names = [None if name is None else identifier(name) for name in ids]
        found.append(Passage(None if content is None else text(content), *names))
    return tuple(found)


def turns(value: Any) -> tuple[Turn, ...]:
    found = []
    for item in _as_list(_structure(value)):
        if not isinstance(item, Mapping) or "role" not in item or "content" not in item:
            raise ValueError(f'found {_shown(item)}. Write each turn as {{"role": "user", "content": "…"}}.')
        found.append(Turn(text(item["role"]).casefold(), text(item["content"] or "")))
    return tuple(found)


def number(value: Any) -> float:
    written = "".join(str(value).translate(_NARROW).split())
    if re.fullmatch(r"-?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})", written):
        written = written.replace(".", "").replace(",", ".")
    if re.fullmatch(r"-?\d{1,3}(,\d{3})+(\.\d+)?", written):
        written = written.replace(",", "")
    try:
        if math.isfinite(found := float(written.replace(",", "."))):
            return found
    except ValueError:
        pass
    raise ValueError(f"expected a number, found {_shown(value)}. Write digits only, or leave it empty.")


def flag(value: Any) -> bool:
    word = _keyword(value)
    if word not in _YES | _NO:
        raise ValueError(f"expected yes or no, found {_shown(value)}. Write one of those, or leave it empty.")
    return word in _YES


def thumbs(value: Any) -> Literal["up", "down"]:
    word = _keyword(value)
    if word not in {"up", "👍", "좋아요", "down", "👎", "싫어요", "-1"} | _YES | _NO:
        raise ValueError(f"expected up or down, found {_shown(value)}. Write one of those, or leave it empty.")
    return "up" if word in {"up", "👍", "좋아요"} | _YES else "down"


def _keyword(value: Any) -> str:
    return identifier(value).translate(_NARROW).casefold().strip(".!\ufe0f")


def _structure(value: Any) -> Any:
    """The list or dict that a cell spells in JSON, Python or NumPy; any other value as it is."""
    if not isinstance(value, str) or not _OPENS_LIST.match(value := value.replace("\xa0", " ").strip()):
        return value
    try:
        return from_json(value)
    except ValueError:
        python = _NUMPY.sub(
            lambda m: m[1] + ("" if m[0].startswith("np.") else m[2] or "") + ("," if m[3] else ""), value
        )
    try:
        found = ast.literal_eval(python)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        found = [...]
    if isinstance(found, list | tuple) and ... in found:
        raise ValueError(
            f"{_shown(value)} starts like a list and is not a whole one. It may have been cut short "
            '(Excel keeps 32,767 characters a cell). Write it as ["first", "second"].'
        )
    return found


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return list(value) if isinstance(value, list | tuple) else [value]


def _first(fields: Mapping[str, Any], *names: str) -> Any:
    return next((value for name in names if (value := native(fields.get(name))) not in (None, "")), None)


def _shown(value: object) -> str:
    written = repr(value)
    return written if len(written) <= 50 else f"{written[:50]}…"
