"""Reading a moment, however it was written."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta

HOUR, DAY = 3600, 86_400
_KOREAN = re.compile(r"(\d{4})[.년]\s*(\d\d?)[.월]\s*(\d\d?)[.일]?\s*(?:\(.\)\s*)?(오전|오후)?\s*(.*)")
_COMPACT = re.compile(r"20\d\d[01]\d[0-3]\d(\d{4}|\d{6})?")
_EXCEL = datetime(1899, 12, 30, tzinfo=UTC)
_LATEST = 4e9


def moment(value: object) -> float:
    """Unix seconds. A time with no zone is UTC. Raises ValueError with the problem and its cure."""
    try:
        seconds = _from_number(float(str(value)))
    except ValueError:
        found = value if isinstance(value, datetime) else _from_text(str(value).replace("\xa0", " ").strip())
        seconds = found.replace(tzinfo=found.tzinfo or UTC).timestamp()
    if not 0 < seconds < _LATEST:
        raise ValueError(f"'{str(value)[:50]}' is not a time in this age. Write it as 2027-01-31T09:00:00Z.")
    return seconds


def _from_number(number: float) -> float:
    if 20_000 < number < 80_000:  # A spreadsheet's count of days.
        return round((_EXCEL + timedelta(number)).timestamp(), 3)
    if _COMPACT.fullmatch(f"{number:.0f}"):
        raise ValueError("a date with no separators")
    return next((number / unit for unit in (1, 1e3, 1e6) if number / unit < _LATEST), number / 1e9)


def _from_text(text: str) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    from dateutil.parser import parse

    if korean := _KOREAN.fullmatch(text):
        half = {"오전": "AM", "오후": "PM"}.get(korean[4], "")
        clock = re.sub(r"\s*[시분]\s*(?=\d)", ":", korean[5]).replace("시", ":00").rstrip("분초")
        text = f"{korean[1]}-{korean[2]}-{korean[3]} {clock} {half}"
    # A date that lacks a part would take it from the default, so two defaults show that. So do the two day orders.
    try:
        readings: set[datetime] = {
            parse(text[:100], default=default, dayfirst=dayfirst and not text[:4].isdigit(), tzinfos=_zone)
            for dayfirst, default in (
                (False, datetime(2000, 1, 1, tzinfo=UTC)),
                (True, datetime(2004, 3, 3, tzinfo=UTC)),
            )
        }
    except (ValueError, OverflowError, ArithmeticError):
        raise ValueError(f"expected a time, found '{text[:50]}'. Write it as 2027-01-31T09:00:00Z.") from None
    if len(readings) > 1:
        raise ValueError(f"'{text[:50]}' could be more than one day. Write the year first, as in 2027-01-31 09:00.")
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> int:
    if offset is None and name not in (None, "KST"):
        raise ValueError("a zone's initials may mean several zones")
    return offset if offset is not None else 9 * HOUR * (name == "KST")
