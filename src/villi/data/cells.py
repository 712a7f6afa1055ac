"""A spreadsheet cell's value as its number format shows it, but never rounded and with no thousands separators."""

import datetime
import re
from typing import Any

# Quoted or escaped text; a colour, locale, spacer or fill; a placeholder; the end of the format for positive numbers.
_PARTS = re.compile(r'"([^"]*)"|\\(.)|\[[^]]*\]|[_*].|(General|@|[0#?.,])|;.*|(.)', re.IGNORECASE)


def shown(value: Any, number_format: str = "General") -> str:
    """Dates are given as in ISO 8601, since 01/02 is two different days."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime.datetime() if value.year > 1900:  # else it is a length of time
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case datetime.datetime():
            return shown(value - datetime.datetime(1899, 12, 31), number_format)
        case datetime.time():
            return shown(datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min, number_format)
        case datetime.timedelta():
            return _length(value.total_seconds(), number_format)
        case int() | float():
            return _number(value, number_format)
    return str(value)


def _length(total: float, number_format: str) -> str:
    """A typed 1:30 is stored as an hour and a half, and shown as typed."""
    minutes, seconds = divmod(round(total, 3), 60)
    hours, minutes = divmod(int(minutes), 60)
    if not seconds and "s" not in number_format.lower():
        return f"{hours}:{minutes:02}"
    return f"{hours:02}:{minutes:02}:{seconds:06.3f}".rstrip("0").removesuffix(".")


def _number(value: float, number_format: str) -> str:
    plain = str(int(value)) if value == int(value) else f"{value:.15g}"  # a sheet keeps 15 digits
    parts = [(quoted + escaped + bare, place.lower()) for quoted, escaped, place, bare in _PARTS.findall(number_format)]
    places = "".join(place for _, place in parts)
    if value < 0 or "e" in plain or re.search(r"%|0E[+-]|\?/", number_format):
        return plain
    whole, _, fraction = plain.partition(".")
    before, _, after = places.partition(".")
    digits, fraction = list(whole.zfill(before.count("0"))), fraction.ljust(after.count("0"), "0")
    point = next((at for at, (_, place) in enumerate(parts) if place == "."), len(parts))
    slots = [at for at, (_, place) in enumerate(parts[:point]) if place.strip(",")]
    if not slots:
        return plain
    texts = ["" if place else text for text, place in parts]
    for slot in reversed(slots):  # as in 00-000, digits fill the places from the right, and the first takes the rest
        taken = len(digits) if slot == slots[0] else 1
        texts[slot], digits = "".join(digits[-taken:]), digits[:-taken]
    texts[slots[-1]] += f".{fraction}" if fraction else ""
    return "".join(texts)
