"""One spelling for each column, class, patient and scale, however people typed it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable

MARSH_0 = "Marsh 0"
PATIENT_NUMBER = r"(?i)(?<![a-z])((?:patient|pat|pt|p|case|subject|subj|sub)[_ -]?\d+)"

_MARSH = re.compile(
    r"(?P<named>(?:modified)?marsh(?:oberhuber)?)?(?:type|grade|stage)?"
    r"(?P<grade>[0124]|iv|ii?|(?:3|iii)[abc]?)"
)
_ROMAN = {"iii": "3", "ii": "2", "iv": "4", "i": "1"}
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u200e\u200f]")
_THOUSANDS_GAP = re.compile(r"(?<=\d)[\s'’](?=\d{3}\b)")
_WHOLE = re.compile(r"(\d+)(\.0+|,00?)")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)


def tidy(cell: str) -> str:
    """Without spaces around it, invisible marks, or the apostrophe that keeps `=1+1` text."""
    text = _INVISIBLE.sub("", cell).strip()
    return text[1:] if text.startswith(("'=", "'+", "'-", "'@")) else text


def key(name: str) -> str:
    """The same for spellings that differ only in case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def column_key(name: str) -> str:
    return key(tidy(name).replace("_", " ").replace("-", " "))


def natural(name: str) -> tuple[list[str | float], str]:
    """A sort key that puts 2 before 10, and 1.25 before 1.5."""
    pieces = re.split(r"([0-9]+(?:\.[0-9]+)?)", key(name))
    return [float(piece) if index % 2 else piece for index, piece in enumerate(pieces)], name


def as_number(text: str) -> float | None:
    """The value of a number written with a decimal point or a decimal comma."""
    joined = _THOUSANDS_GAP.sub("", text).replace("−", "-")
    return float(joined.replace(",", ".")) if _NUMBER.fullmatch(joined) else None


def plain_number(text: str) -> str:
    """`2`, `2.0` and `2,00` as `2`. Other text is left as it is."""
    number = as_number(text)
    return text if number is None else f"{number:.15g}"


def plain_patient(name: str) -> str:
    """`12.0` as `12`, as it was before a table's tools made a float of it. `007` and `1.10` stay as they are."""
    return match[1] if (match := _WHOLE.fullmatch(name)) else name


def spellings(names: Iterable[str]) -> dict[str, str]:
    """Each name's usual spelling: the commonest of those with its key, whatever their order."""
    counts = Counter(names)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name)):
        usual.setdefault(key(name), " ".join(name.split()))
    return {name: usual[key(name)] for name in counts}


def class_names(labels: Collection[str]) -> dict[str, str]:
    """Each label's class. Bare grades such as 0 are Marsh's only beside `Marsh …` or a grade such as 3a."""
    usual = spellings(map(_unstopped, labels))
    classes = {label: usual[_unstopped(label)] for label in labels}
    matches = {label: match for label in classes if (match := _marsh(label))}
    named = any(match["named"] for match in matches.values())
    lettered = any(map(_is_lettered, matches.values()))
    if named or (lettered and len(matches) == len(classes)):
        classes |= {label: _grade(match) for label, match in matches.items()}
    return classes


def find_class(label: str, classes: Collection[str]) -> str | None:
    """The class that a label names, in any of its spellings."""
    by_key = {key(name): name for name in classes}
    match = _marsh(label)
    return (
        by_key.get(key(label))
        or by_key.get(key(_unstopped(label)))
        or (by_key.get(key(_grade(match))) if match else None)
    )


def as_class(label: str, classes: Collection[str]) -> str:
    """The class that a label names, or else the new one that it would be among them."""
    return find_class(label, classes) or class_names([*classes, label])[label]


def is_marsh(name: str) -> bool:
    return (match := _marsh(name)) is not None and name == _grade(match)


def _unstopped(label: str) -> str:
    """Without the full stop after a word, as in `polyp.`; an abbreviation such as `o.B.` keeps it."""
    return label[:-1] if re.fullmatch(r"[^.]+\.", label) else label


def _marsh(label: str) -> re.Match[str] | None:
    return _MARSH.fullmatch(re.sub(r"[\s_:.()\u2010-\u2015-]", "", key(label)))


def _is_lettered(match: re.Match[str]) -> bool:
    """A grade such as 3a is Marsh's, where a bare number may be anything."""
    return match["grade"][-1] in "abc"


def _grade(match: re.Match[str]) -> str:
    return "Marsh " + re.sub("|".join(_ROMAN), lambda numeral: _ROMAN[numeral[0]], match["grade"])


def usual_healthy(classes: Collection[str]) -> str | None:
    """The class that is healthy unless the user names another."""
    return find_class(MARSH_0, classes) or find_class("healthy", classes)


def strays(classes: Collection[str]) -> list[str]:
    """The classes that are no Marsh grades, where others are."""
    grades = {name: match for name in classes if (match := _marsh(name))}
    sure = any(match["named"] or _is_lettered(match) for match in grades.values())
    return [name for name in classes if name not in grades] if sure else []
