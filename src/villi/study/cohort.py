"""A data set that has passed every check, in an order that depends on its pixels alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from villi.arrays import Indices, Region
from villi.data import checks
from villi.data.dataset import Dataset, Row
from villi.data.masks import read_region
from villi.data.sources import Source
from villi.data.survey import Facts, survey
from villi.descriptors.registry import DEFAULT, Recipe
from villi.errors import VilliError, refuse
from villi.grids.encoder import FOR_FRAMES
from villi.model.folds import by_first_appearance
from villi.model.resolution import TissueOf
from villi.study.kinds import Kind, kind_of, labelled_frames
from villi.study.settings import Settings
from villi.tissue.giveaways import Giveaway, find_giveaways, with_giveaways

FEWEST_FOLDS_AS_GROUPS = 3  # so that every training set holds two, to tune with


@dataclass(frozen=True, eq=False)
class Cohort:
    dataset: Dataset
    facts: tuple[Facts, ...]
    kind: Kind = Kind()  # noqa: RUF009
    skipped: tuple[str, ...] = ()  # why each row that was left out cannot be used
    lost: int = 0  # the patients of whom those were all the rows
    ignore: Region | None = None
    giveaways: Sequence[Giveaway] = ()

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.dataset.rows

    @property
    def field_size(self) -> float | None:
        return self.kind.field_size

    @property
    def has_patients(self) -> bool:
        return self.rows[0].patient is not None

    @property
    def default_method(self) -> str:
        return FOR_FRAMES if self.kind.frames else DEFAULT

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """Each row as one patch: of a whole frame, its usable tissue."""
        size = self.field_size
        return tuple(
            row if size is None or row.mask or row.box else TissueOf(row, size, self.ignored(place))
            for place, row in enumerate(self.rows)
        )

    @cached_property
    def labels(self) -> Indices:
        number = {label: index for index, label in enumerate(self.dataset.classes)}
        return np.array([number[row.label or ""] for row in self.rows])

    @property
    def healthy(self) -> int | None:
        return None if self.dataset.healthy is None else self.dataset.classes.index(self.dataset.healthy)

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

    def ignored(self, place: int) -> Region | None:
        """What to leave out of a row's frames. Where labels are on whole frames, every class gets the same gaps."""
        if not self.giveaways or self._has_marks:
            return self.ignore
        return _with_gaps(self, (self.facts[place].height, self.facts[place].width))

    @cached_property
    def _has_marks(self) -> bool:
        return any(row.mask or row.box for row in self.rows)

    def is_mapped(self, recipe: Recipe, settings: Settings) -> bool:
        """Whether a study judges this recipe by its maps. The paper's methods keep the paper's protocol if they can."""
        if any(row.video or row.annotation for row in self.rows):
            return True
        return self.kind.frames and (
            settings.maps or (settings.classifier is None and all(hasattr(each, "grid") for each in recipe))
        )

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
        dataset = self.dataset.anonymised(f"image-{number + 1}" for number in self.numbers("name"))
        return replace(self, dataset=dataset, skipped=("an unusable image",) * len(self.skipped))

    def notes(self) -> list[str]:
        notes = [*checks.cautions(self.dataset, self.facts), *map(str, self.giveaways)]
        if self.ignore is not None and not self.kind.frames:
            notes.insert(0, "--ignore applies to whole frames only, not to patches or boxes")
        return notes + [f"left out {reason}" for reason in dict.fromkeys(self.skipped)]


def gather(dataset: Dataset, settings: Settings, *, learning: bool = True) -> Cohort:
    """Read every image once, and refuse with all that is wrong.

    Unless `learning`, the rows are only to be tested: any classes will do, and frames are left to the model.
    """
    dataset = labelled_frames(dataset, settings.outside) if learning else dataset
    ignore = None if settings.ignore is None else read_region(settings.ignore)
    surveyed = survey(dataset.rows, jobs=settings.jobs, title=settings.title("Checking images"))
    cohort = _usable(Cohort(dataset, (), ignore=ignore), surveyed, settings, learning)
    if not learning:
        return cohort
    kind = kind_of(cohort.rows)
    return replace(
        cohort, kind=kind, giveaways=find_giveaways(cohort.rows, ignore, settings.jobs) if kind.frames else ()
    )


def with_tissue(cohort: Cohort, settings: Settings) -> Cohort:
    """For methods that measure a frame's tissue as one patch. A frame without any is a bad row."""
    if cohort.field_size is None:
        return cohort
    tissues = survey(cohort.sources, jobs=settings.jobs, title=settings.title("Finding tissue"))
    surveyed = [
        facts if isinstance(found, Facts) else found for facts, found in zip(cohort.facts, tissues, strict=True)
    ]
    return _usable(cohort, surveyed, settings, True)


def _usable(cohort: Cohort, surveyed: Sequence[Facts | VilliError], settings: Settings, learning: bool) -> Cohort:
    dataset, unusable = cohort.dataset, [str(found) for found in surveyed if isinstance(found, VilliError)]
    usable = [(row, found) for row, found in zip(dataset.rows, surveyed, strict=True) if isinstance(found, Facts)]
    if unusable and not (settings.skip_bad and usable):
        if usable:
            unusable[-1] += "\nMend these rows, or leave them out with --skip-bad."
        unusable[:0] = checks.leaks(*zip(*usable, strict=True)) if usable and learning else []
        refuse(unusable)
    rows, facts = zip(*usable, strict=True)
    present = {dataset.outside, *(row.label for row in rows)}
    classes = tuple(label for label in dataset.classes if label in present)
    lost = len({row.patient for row in dataset.rows} - {row.patient for row in rows})
    dataset = replace(
        dataset, rows=rows, classes=classes, healthy=dataset.healthy if dataset.healthy in classes else None
    )
    painted = settings.maps and any(row.others.get("origin") for row in rows)  # in the app, where work starts small
    refuse(checks.problems(dataset, facts, testing=not painted) if learning else [])
    rows, facts = zip(*sorted(usable, key=lambda pair: (pair[1].digest, pair[0].name)), strict=True)
    skipped = (*cohort.skipped, *unusable)
    return replace(cohort, dataset=replace(dataset, rows=rows), facts=facts, skipped=skipped, lost=cohort.lost + lost)


@lru_cache(maxsize=16)
def _with_gaps(cohort: Cohort, shape: tuple[int, int]) -> Region | None:
    return with_giveaways(cohort.ignore, cohort.giveaways, shape)
