"""Times in a video, as people type them."""

import re
from collections.abc import Mapping

from villi.data.names import key
from villi.errors import VilliError

TIMES = ("start", "end", "time")
FORMS = "write it as 90, 1:30 or 1m30s"

_NUMBER = r"(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[+-]?\d\d?)?"
_CLOCK = re.compile(r"(?:0 days?,? )?(?:(?:(\d+):(?=[0-5]?\d:))?(\d+))?:([0-5]\d(?:[.,]\d+)?)(?: ?min)?")
_UNITS = re.compile(
    rf"(?:({_NUMBER}) ?(?:h|hrs?|hours?)\.? ?)?"
    rf"(?:({_NUMBER}) ?(?:m|mins?|minutes?|['’′])\.? ?)?"
    rf"(?:({_NUMBER}) ?(?:s|secs?|seconds?|[\"”]|''|′′)?\.?)?"
)
_AMBIGUOUS = re.compile(r"[1-9],\d{3}|\d+ ?h ?\d+")  # thousands or decimals; minutes or seconds
_NO_TIME = frozenset({"", "-", "–", "—", "n/a", "na", "nan"})


def as_seconds(text: str) -> float:
    """A bare number is seconds, and `1:30` is minutes and seconds, as players show them."""
    typed = key(text)
    match = _CLOCK.fullmatch(typed) or _UNITS.fullmatch(typed)
    if match is None or not typed:
        raise VilliError(f"is no time in a video; {FORMS}")
    if _AMBIGUOUS.fullmatch(typed):
        raise VilliError(f"is ambiguous; {FORMS}")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds


def stretch(cells: Mapping[str, str]) -> tuple[float | None, float | None]:
    """The start and end of a row, in seconds. They are equal where it names one frame."""
    start, end, time = (_cell(cells.get(name, ""), name) for name in TIMES)
    if time is not None:
        return time, time
    if start is not None and end is not None and end < start:
        raise VilliError(f"the end, {cells['end']}, comes before the start, {cells['start']}")
    return (start, end) if end != 0 else (end, end)


def as_clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 3), 60)
    return f"{minutes:.0f}:{rest:06.3f}".rstrip("0").rstrip(".")


def _cell(text: str, column: str) -> float | None:
    if key(text) in {*_NO_TIME, column}:  # "end" as the end
        return None
    try:
        return as_seconds(text)
    except VilliError as error:
        raise VilliError(f"the {column} {text!r} {error}") from None
