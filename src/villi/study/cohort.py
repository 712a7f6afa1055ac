"""A data set that has passed every check, in an order that depends on its pixels alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from villi.arrays import Indices, Region
from villi.data import checks
from villi.data.dataset import Dataset, Row, anonymised
from villi.data.sources import Source
from villi.data.survey import Facts, survey
from villi.errors import VilliError, refuse
from villi.model.folds import by_first_appearance
from villi.model.frames import TissueOf, field_sizes, ignored, working_size
from villi.study.settings import Settings

FEWEST_FOLDS_AS_GROUPS = 3  # so that every training set holds two, to tune with


@dataclass(frozen=True, eq=False)
class Cohort:
    dataset: Dataset
    sources: tuple[Source, ...]  # what is measured of each row
    facts: tuple[Facts, ...]
    skipped: tuple[str, ...] = ()  # why each row that was left out cannot be used
    field_size: float | None = None  # the working resolution, where the images are whole frames
    ignore: Region | None = None

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.dataset.rows

    @property
    def has_patients(self) -> bool:
        return self.rows[0].patient is not None

    @property
    def digest(self) -> str:
        """The same for the same set of images. It tells nothing about any one of them."""
        return hashlib.sha256(b"".join(sorted(fact.digest for fact in self.facts))).hexdigest()[:16]

    @cached_property
    def labels(self) -> Indices:
        number = {label: index for index, label in enumerate(self.dataset.classes)}
        return np.array([number[row.label or ""] for row in self.rows])

    @cached_property
    def groups(self) -> Indices:
        """Rows that share a patient, a frame or their pixels. No split divides a group."""
        return checks.groups(self.rows, self.facts)

    @cached_property
    def tuning_groups(self) -> Indices:
        """The groups for inner folds. Where patients are not given, the given folds stand for them."""
        folds = self.numbers("fold")
        by_fold = not self.has_patients and folds.max() + 1 >= FEWEST_FOLDS_AS_GROUPS
        return folds if by_fold else self.groups

    def column(self, name: str) -> list[str]:
        """The text of any column, for each row."""
        key, first = name.strip().lower(), self.rows[0]
        own = [each for each in ("label", "patient", "split", "fold", "scale") if getattr(first, each)]
        if key in own:
            return [getattr(row, key) for row in self.rows]
        if key in first.others:
            return [row.others.get(key, "") for row in self.rows]
        raise VilliError(f"{self.dataset.path} has no column {name!r}; it has {', '.join([*own, *first.others])}")

    def numbers(self, field: str) -> Indices:
        return by_first_appearance(np.array([getattr(row, field) or "" for row in self.rows]))[0]

    def anonymised(self) -> Cohort:
        """With numbers in place of the names of files and patients, and no mention of where the data lies."""
        rows = tuple(anonymised(self.rows, (f"image-{number + 1}" for number in self.numbers("name"))))
        skipped = (f"{len(self.skipped)} unusable images",) if self.skipped else ()
        return replace(self, dataset=replace(self.dataset, path=Path("the data"), rows=rows), skipped=skipped)

    def notes(self) -> list[str]:
        skipped = [f"left out {reason}" for reason in self.skipped]
        notes = checks.cautions(self.dataset, self.facts) + skipped
        if self.field_size is not None:
            resized = f"with each field of view resized to {self.field_size:.0f} px across"
            notes.insert(0, f"the images are whole frames, so only their usable tissue is measured, {resized}")
        elif self.ignore is not None:
            notes.insert(0, "--ignore applies to whole frames only, not to patches, boxes or masked regions")
        return notes


def gather(dataset: Dataset, settings: Settings, *, learning: bool = True) -> Cohort:
    """Read every image once, and refuse with all that is wrong.

    Unless `learning`, the rows are only to be tested: any classes will do, and frames are left to the model.
    """
    ignore = ignored(settings.ignore)
    surveyed = survey(dataset.rows, jobs=settings.jobs, title=settings.title("Checking images"))
    unusable = [str(found) for found in surveyed if isinstance(found, VilliError)]
    usable = [(row, found) for row, found in zip(dataset.rows, surveyed, strict=True) if isinstance(found, Facts)]
    field_size = _field_size(usable) if learning else None
    if field_size is not None:
        framed = [TissueOf(row, field_size, ignore) for row, _ in usable]
        tissues = survey(framed, jobs=settings.jobs, title=settings.title("Finding tissue"))
        unusable += [str(found) for found in tissues if isinstance(found, VilliError)]
        usable = [pair for pair, found in zip(usable, tissues, strict=True) if isinstance(found, Facts)]
    if unusable and not (settings.skip_bad and usable):
        if usable:
            unusable[-1] += "\nMend these rows, or leave them out with --skip-bad."
        unusable[:0] = checks.leaks(*zip(*usable, strict=True)) if usable and learning else []
        refuse(unusable)
    rows, facts = zip(*usable, strict=True)
    present = {row.label for row in rows}
    classes = tuple(label for label in dataset.classes if label in present)
    healthy = dataset.healthy if dataset.healthy in classes else None
    dataset = replace(dataset, rows=rows, classes=classes, healthy=healthy)
    refuse(checks.problems(dataset, facts) if learning else [])
    rows, facts = zip(*sorted(usable, key=_by_pixels), strict=True)
    sources = rows if field_size is None else tuple(TissueOf(row, field_size, ignore) for row in rows)
    return Cohort(replace(dataset, rows=rows), sources, facts, tuple(unusable), field_size, ignore)


def _by_pixels(pair: tuple[Row, Facts]) -> tuple[bytes, str]:
    return pair[1].digest, pair[0].name


def _field_size(usable: Sequence[tuple[Row, Facts]]) -> float | None:
    """The working resolution, if the images are whole frames."""
    sizes = field_sizes([row for row, _ in sorted(usable, key=_by_pixels)])
    return working_size(sizes) if sizes else None
