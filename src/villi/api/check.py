"""What villi sees in a data set, and what is wrong with it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import median
from typing import Any

from villi.data import checks
from villi.data.dataset import DEFAULT_LAYOUT, Data, Dataset, Layout, Row
from villi.data.names import natural
from villi.data.outside import with_outside
from villi.data.reader import read_dataset
from villi.data.survey import Facts, survey
from villi.errors import VilliError
from villi.tissue.giveaways import find_giveaways
from villi.words import bulleted, counted

MOST_SIZES = 3  # the commonest, in the text


@dataclass(frozen=True)
class Coverage:
    """The share of an image that a mask or box marks."""

    least: float
    median: float
    most: float

    def __str__(self) -> str:
        return f"{self.median:.1%} ({self.least:.1%} to {self.most:.1%})"


@dataclass(frozen=True)
class ClassCount:
    label: str
    images: int
    patients: int | None  # None where the data names no patients
    coverage: Coverage | None = None  # None where none of its images has a mask or box


@dataclass(frozen=True)
class SizeCount:
    width: int
    height: int
    images: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Check:
    """The findings. `problems` stop `evaluate` and `train`; `cautions` are shown with their results."""

    path: str
    synthetic: bool
    images: int  # videos and their stretches among them
    videos: int
    patients: int | None
    absent: tuple[str, ...]  # patients in the sheet who have no images
    masks: int
    boxes: int
    classes: tuple[ClassCount, ...]
    healthy: str | None
    outside: str | None
    splits: dict[str, int]  # images in each; likewise folds and scales
    folds: dict[str, int]
    scales: dict[str, int]
    sizes: tuple[SizeCount, ...]  # as measured, so cut to boxes and masks; the commonest first
    unreadable: tuple[str, ...]
    duplicates: tuple[tuple[str, ...], ...]
    leaks: tuple[str, ...]
    classes_go_with_size: bool
    problems: tuple[str, ...]  # the unreadable files and the leaks are among them
    cautions: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The same facts, ready for JSON."""
        return asdict(self)

    def __repr__(self) -> str:
        patients = "no patients given" if self.patients is None else counted(self.patients, "patient")
        kinds = {"image": self.images - self.videos, "video": self.videos}
        held = [counted(count, "synthetic " * self.synthetic + kind) for kind, count in kinds.items() if count]
        lines = [f"{self.path}: {' and '.join(held)}, {patients}", *self._class_table(), ""]
        sizes = [f"{size.width}×{size.height} ({size.images})" for size in self.sizes[:MOST_SIZES]]
        if len(self.sizes) > MOST_SIZES:
            sizes.append(counted(len(self.sizes) - MOST_SIZES, "other"))
        facts = {
            "Sizes": ", ".join(sizes),
            "Healthy": self.healthy or "none; name one with --healthy to get sensitivity, specificity and targets",
            "Outside": self.outside and f"{self.outside}, around the masks and boxes",
            "Masks": self.masks,
            "Boxes": self.boxes,
            "Split": _tallied(self.splits),
            "Folds": _tallied(self.folds),
            "Scales": _tallied(self.scales),
        }
        lines += [f"{name + ':':<9}{fact}" for name, fact in facts.items() if fact]
        if self.cautions:
            lines += ["", bulleted(self.cautions, "caution")]
        fine = "No other problems found." if self.cautions else "No problems found."
        lines += ["", bulleted(self.problems, "problem") if self.problems else fine]
        return "\n".join(lines)

    def _class_table(self) -> list[str]:
        if not self.classes:
            return []
        width = max(len("Class"), *(len(one.label) for one in self.classes))
        covered = any(one.coverage for one in self.classes)
        rows = "Rows" if self.videos else "Images"
        table = [("Class", rows, "Patients", "Coverage: median (range)" * covered)]
        table += [(one.label, str(one.images), str(one.patients or 0), str(one.coverage or "")) for one in self.classes]
        lines = (
            f"{label:<{width}}{images:>8}{f'{patients:>10}' * bool(self.patients)}  {coverage}".rstrip()
            for label, images, patients, coverage in table
        )
        return ["", *lines]


def check(data: Data, *, outside: str | None = None, layout: Layout = DEFAULT_LAYOUT, jobs: int | None = None) -> Check:
    """Read every image of class folders or a table, and make the checks that `evaluate` and `train` make.

    `outside` is the class of the tissue around masks and boxes.
    Only a table or folder that cannot be made into rows raises, listing all that is wrong with it.
    """
    dataset = with_outside(read_dataset(data, layout, outside=outside), outside)
    surveyed = survey(dataset.rows, jobs=jobs, title="Checking images")
    unreadable = [str(found) for found in surveyed if isinstance(found, VilliError)]
    facts = [found for found in surveyed if isinstance(found, Facts)]
    rows = tuple(row for row, found in zip(dataset.rows, surveyed, strict=True) if isinstance(found, Facts))
    readable = replace(dataset, rows=rows)
    measured = {(row.path, row.start) if row.annotation else i: facts[i] for i, row in enumerate(rows)}
    sizes = Counter((fact.width, fact.height) for fact in measured.values())
    marked = defaultdict(list)
    for row, fact in zip(rows, facts, strict=True):
        if fact.coverage is not None:
            marked[row.label].append(fact.coverage)
    return Check(
        path=str(dataset.path),
        synthetic=dataset.synthetic,
        images=_images(dataset.rows),
        videos=sum(row.video for row in dataset.rows),
        patients=_patients(dataset.rows),
        absent=dataset.absent,
        masks=_images([row for row in dataset.rows if row.mask]),
        boxes=sum(row.box is not None for row in dataset.rows),
        classes=tuple(_class_count(dataset, label, marked[label]) for label in dataset.classes),
        healthy=dataset.healthy,
        outside=dataset.outside,
        splits=_tally(row.split for row in dataset.rows),
        folds=_tally(row.fold for row in dataset.rows),
        scales=_tally(row.scale for row in dataset.rows),
        sizes=tuple(SizeCount(*size, images) for size, images in sizes.most_common()),
        unreadable=tuple(unreadable),
        duplicates=tuple(tuple(str(rows[i]) for i in copies) for copies in checks.duplicates(facts)),
        leaks=tuple(checks.leaks(rows, facts)),
        classes_go_with_size=checks.size_gives_class(rows, facts),
        problems=(*unreadable, *checks.problems(readable, facts)),
        cautions=(
            *checks.cautions(readable, facts),
            *map(str, find_giveaways(rows, jobs=jobs)),
            *([] if dataset.splittable else [checks.patient_advice(dataset)]),
        ),
    )


def _class_count(dataset: Dataset, label: str, shares: Sequence[float]) -> ClassCount:
    rows = [row for row in dataset.rows if row.label == label]
    coverage = Coverage(min(shares), median(shares), max(shares)) if shares else None
    return ClassCount(label, _images(rows), _patients(rows), coverage)


def _images(rows: Sequence[Row]) -> int:
    """The rows that mark one picture count once."""
    marks = [(row.path, row.start) for row in rows if row.annotation or row.mask_class]
    return len(rows) - len(marks) + len(set(marks))


def _patients(rows: Sequence[Row]) -> int | None:
    return len({row.patient for row in rows} - {None}) or None


def _tally(values: Iterable[str | None]) -> dict[str, int]:
    counts = Counter(value for value in values if value is not None)
    return {value: counts[value] for value in sorted(counts, key=natural)}


def _tallied(counts: dict[str, int]) -> str:
    return ", ".join(f"{value} ({images})" for value, images in counts.items())
