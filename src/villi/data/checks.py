"""What would make a study's numbers wrong or misleading, found before any long work."""

import re
import shlex
from collections.abc import Sequence
from statistics import median

import numpy as np

from villi.arrays import Indices
from villi.data.dataset import Dataset, Row
from villi.data.names import PATIENT_NUMBER, strays
from villi.data.survey import Facts
from villi.data.ties import joined, places_of, resaved, same_picture, sharing, ties
from villi.words import MOST_BULLETS, counted, listed

SIZE_BINS = 8
SIZE_GIVEAWAY = 0.5  # of the way from chance to perfect, by the size of an image alone
FEW_PATIENTS = 5  # fewer leave some of five folds without the class
PATIENT_COLUMN = re.compile(r"patient|subject|participant|case|^p(at)?[ _-]?(id|no|nr)$|^mrn$")
PATIENT_PATTERNS = (
    PATIENT_NUMBER,
    r"^([^_]*\d[^_]*)_",
    r"^([^-]*\d[^-]*)-",
    r"^([^_]+_[^_]*\d[^_]*)_",
    r"^([^_]+)_",
)


def groups(rows: Sequence[Row], facts: Sequence[Facts]) -> Indices:
    """Number the sets of rows that a split must keep together, from 0 in order of first appearance.

    Rows belong together if they share a patient, a frame, a file or a picture, or other rows link them.
    """
    return joined(len(rows), ties(rows, facts).values())


def pictures(facts: Sequence[Facts]) -> Indices:
    """Number the pictures and videos, from 0 in order of first appearance. Copies and parts of one count as it."""
    return joined(len(facts), same_picture(facts).values())


def problems(dataset: Dataset, facts: Sequence[Facts], *, testing: bool = True) -> list[str]:
    """What must stop `evaluate` and `train`. The facts are those of the rows, in order."""
    rows = dataset.rows
    found = [
        f"one image has several labels: {listed(f'{rows[i]} is {rows[i].label}' for i in members)}; keep one"
        for members in duplicates(facts)
        if len({rows[i].label for i in members}) > 1
    ]
    if sum(map(bool, _members(dataset).values())) < 2:
        only = f"there is only one class, {rows[0].label}" if rows else "there are no usable images"
        found.append(f"{only}; villi needs at least two classes to tell apart")
    elif testing:
        found += thin_classes(dataset, facts)
    return found + leaks(rows, facts) + _untrained(dataset)


def cautions(dataset: Dataset, facts: Sequence[Facts]) -> list[str]:
    """What a reader of the results should know, though it stops nothing."""
    rows, found = dataset.rows, []
    if copies := duplicates(facts):
        found.append(
            f"{sum(map(len, copies)) - len(copies)} of the images repeat another, and count again: "
            + listed(f"{rows[members[1]]} repeats {rows[members[0]]}" for members in copies)
        )
    owners = ({rows[i].patient or rows[i].path: str(rows[i]) for i in members} for members in resaved(facts))
    if pairs := [" and ".join(list(each.values())[:2]) for each in owners if len(each) > 1]:
        found.append(f"copies that were saved again or resized stay on one side of every split: {listed(pairs)}")
    if size_gives_class(rows, facts):
        sizes = [
            f"{label} {median(facts[i].width for i in members):g}×{median(facts[i].height for i in members):g}"
            for label, members in places_of(row.label for row in rows).items()
        ]
        found.append(
            f"the classes go with image size (typically {listed(sorted(sizes))}), so a method may tell "
            "cameras or crops apart and not tissue; cut patches of one size with `villi patches`"
        )
    if odd := [label for label in strays(dataset.classes) if label != dataset.healthy]:
        found.append(
            f"beside the Marsh grades, these count as classes of their own, and not as healthy: {listed(odd)}; "
            "type the grade where one is meant, and take out rows that have none"
        )
    if dataset.absent:
        who = f": {listed(dataset.absent, MOST_BULLETS)}" if all(dataset.absent) else ""
        found.append(f"the sheet lists {counted(len(dataset.absent), 'patient')} with no images{who}")
    if dataset.outside is None and 0 < (masked := sum(row.mask is not None for row in rows)) < len(rows):
        found.append(f"{masked} of the {len(rows)} images have a mask; the others are measured whole")
    whole = {row.label or "" for row in rows} - {row.label for row in rows if row.annotation}
    if dataset.outside and whole and all(row.label != dataset.healthy for row in rows):
        found.append(
            f"{listed(sorted(whole))} has no masks and counts as a disease; if it is healthy, say so with --healthy"
        )
    if rows and rows[0].patient is not None:
        counts = {label: len({rows[i].patient for i in members}) for label, members in _members(dataset).items()}
        if few := [f"{label} ({counts[label]})" for label in dataset.classes if 1 < counts[label] < FEW_PATIENTS]:
            found.append(f"some classes have few patients, so their figures are uncertain: {listed(few)}")
        filed = {(row.patient, row.label) for row in rows if not (row.line or row.mask_class)}
        folders = places_of(patient for patient, _ in filed)
        if mixed := sorted(str(patient) for patient, labels in folders.items() if len(labels) > 1):
            found.append(f"the same patient is found in several class folders, and counts once: {listed(mixed)}")
    elif rows and (rows[0].split or rows[0].fold):
        given = "split keeps" if rows[0].split else "folds keep"
        advice = "".join(f"; try {option}" for option in _column_options(rows[0])[:1])
        found.append(f"no patients are given, so villi cannot check that the {given} them apart{advice}")
    return found


def patient_advice(dataset: Dataset) -> str:
    """The message for data with no patients, split or folds."""
    ways = [f"{option}, to use that column of the table" for option in _column_options(dataset.rows[0])]
    fitting = patient_patterns([row.path.name for row in dataset.rows])
    if suggestions := [found for found in fitting if len(found[1]) > len(dataset.classes)]:
        pattern, patients = suggestions[0]
        ways.append(
            f"--patient-pattern {shlex.quote(pattern)}, if these {len(patients)} parts of the file names "
            f"are the patients: {listed(patients)}"
        )
    else:
        ways.append("--patient-pattern REGEX, whose first group finds the patient in each file name")
    ways += ["a table with a patient column, or --column patient=NAME", "folders laid out as label/patient/image"]
    if dataset.rows[0].line is None:
        ways.append(f"--patients SHEET with their labels, if the folders ({listed(dataset.classes)}) are patients")
    return "\n".join(
        [
            f"{dataset.path} does not say which patient each image is from. One patient's images look alike, "
            "so testing on some after training on others overstates accuracy. Give the patients with one of:",
            *(f"  {way}" for way in ways),
            "If every image really is from a different patient, pass --independent-images.",
        ]
    )


def patient_patterns(names: Sequence[str]) -> list[tuple[str, list[str]]]:
    """The patterns that fit every file name and give fewer patients than files, each with those patients."""
    fitting = []
    for pattern in PATIENT_PATTERNS:
        found = [match[1] for name in names if (match := re.search(pattern, name))]
        if len(set(found)) < len(found) == len(names):
            fitting.append((pattern, sorted(set(found))))
    return fitting


def duplicates(facts: Sequence[Facts]) -> list[list[int]]:
    """The sets of rows whose pixels are identical."""
    return sharing(fact.digest for fact in facts)


def leaks(rows: Sequence[Row], facts: Sequence[Facts]) -> list[str]:
    """The patients, frames and images that lie on both sides of a given split, or in several folds."""
    found, tied = [], ties(rows, facts)
    for column in ("split", "fold"):
        sides = [getattr(row, column) for row in rows]
        told: set[int] = set()
        for kind, sets in tied.items():
            for members in sets:
                examples = {sides[i]: rows[i] for i in reversed(members)}
                if len(examples) > 1 and (kind in ("pixels", "copy") or not told.issuperset(members)):
                    row = rows[members[0]]
                    what = {"patient": f"patient {row.patient}", "frame": f"frame {row.frame}"}
                    what["copy"] = "an image, saved again or resized,"
                    where = listed(f"{column} {side} at {examples[side]}" for side in sorted(examples))
                    found.append(f"{what.get(kind, 'an identical image')} is in {where}; keep it in one")
                    told.update(members)
    return list(dict.fromkeys(found))


def size_gives_class(rows: Sequence[Row], facts: Sequence[Facts]) -> bool:
    """Whether the class of each image can be guessed from the sizes of the others."""
    names, labels = np.unique([row.label or "" for row in rows], return_inverse=True)
    if len(names) < 2:
        return False
    sides = np.array([(fact.height, fact.width) for fact in facts])
    bins = [np.searchsorted(np.sort(side), side) * SIZE_BINS // len(side) for side in sides.T]
    totals, own = np.bincount(labels), np.eye(len(names), dtype=bool)[labels]
    for sizes in (sides, np.transpose(bins)):
        cells = np.unique(sizes, axis=0, return_inverse=True)[1].ravel()
        counts = np.zeros((cells.max() + 1, len(names)))
        np.add.at(counts, (cells, labels), 1)
        shares = (counts[cells] - own) / np.maximum(totals - own, 1)
        best = shares == shares.max(axis=1, keepdims=True)
        recall = np.bincount(labels, best[own] / best.sum(axis=1)) / totals
        if recall.mean() > SIZE_GIVEAWAY + (1 - SIZE_GIVEAWAY) / len(names):
            return True
    return False


def _members(dataset: Dataset) -> dict[str, list[int]]:
    """The rows that show each class. An annotated one shows the outside too."""
    own = places_of(row.label for row in dataset.rows)
    if dataset.outside is not None:
        own.setdefault(dataset.outside, []).extend(i for i, row in enumerate(dataset.rows) if row.annotation)
    return {label: own.get(label, []) for label in dataset.classes}


def thin_classes(dataset: Dataset, facts: Sequence[Facts]) -> list[str]:
    """Those that no split can have on both sides."""
    rows = dataset.rows
    found, group = [], groups(rows, facts)
    for label, indices in _members(dataset).items():
        if len(set(group[indices])) == 1:
            patients = {rows[i].patient for i in indices}
            if patients == {None}:
                what = "one image or frame"
            elif len(patients) == 1:
                what = f"one patient, {patients.pop()}"
            else:
                what = "patients who share images or frames"
            found.append(
                f"class {label} has only {what}, so it cannot be both learned and tested; "
                "add patients, or merge it with another class"
            )
    return found


def _untrained(dataset: Dataset) -> list[str]:
    rows, found = dataset.rows, []
    if {row.split for row in rows} == {"test"}:
        return ["every row's split is test; mark some patients as train"]
    for label, members in _members(dataset).items():
        if {rows[i].split for i in members} == {"test"}:
            found.append(f"class {label} is tested but has no train rows")
        if len(folds := {rows[i].fold for i in members} - {None}) == 1:
            found.append(f"class {label} is only in fold {folds.pop()}, so it has no training rows when that is tested")
    return found


def _column_options(row: Row) -> list[str]:
    return [f"--column {shlex.quote(f'patient={name}')}" for name in row.others if PATIENT_COLUMN.search(name)]
