"""Which images train and which are tested. A patient is never on both sides."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Indices
from villi.data.checks import patient_advice, thin_classes
from villi.data.dataset import Dataset
from villi.errors import VilliError
from villi.model.folds import deal_folds
from villi.study.cohort import Cohort
from villi.study.settings import Settings

FOLDS = 5
REPEATS = 5  # for patches; frames are slower to learn, and are dealt once


@dataclass(frozen=True, eq=False)
class Fold:
    name: str
    train: Indices
    test: Indices


type Partition = tuple[Fold, ...]  # each tested image is in one fold's `test`


@dataclass(frozen=True, eq=False)
class Splits:
    description: str
    partitions: tuple[Partition, ...]

    @property
    def learned(self) -> Indices:
        """The rows that a model may learn from."""
        return np.unique(np.concatenate([fold.train for fold in self.partitions[0]]))

    @property
    def tested(self) -> Indices:
        return np.sort(np.concatenate([fold.test for fold in self.partitions[0]]))


def can_split(dataset: Dataset, settings: Settings) -> bool:
    return dataset.splittable or settings.independent_images


def check_splittable(dataset: Dataset, settings: Settings) -> None:
    """Refuse to invent a split by image. This needs no pixels, so it comes before any reading."""
    if not can_split(dataset, settings):
        raise VilliError(patient_advice(dataset))
    if settings.leave_one_patient_out and not (dataset.rows[0].patient or settings.independent_images):
        raise VilliError(f"leaving one patient out needs the patients, and {dataset.path} does not give them")


def choose_splits(cohort: Cohort, settings: Settings) -> Splits:
    """Leave one patient out on request; else the given split or folds; else stratified folds by patient."""
    check_splittable(cohort.dataset, settings)
    rows, groups = cohort.rows, cohort.groups
    unit = "patient" if cohort.has_patients else "image"
    vouched = "" if cohort.has_patients else ", the images being declared independent"
    if settings.maps and thin_classes(cohort.dataset, cohort.facts):
        everything = np.arange(len(rows))
        return Splits("too few patients to test on any", ((Fold("none", everything, everything[:0]),),))
    if settings.leave_one_patient_out:
        return Splits(f"leave one {unit} out{vouched}", (partition(groups + 1),))
    tested = np.array([row.split == "test" for row in rows])
    if tested.any():
        return Splits("the given split", ((Fold("test", np.flatnonzero(~tested), np.flatnonzero(tested)),),))
    if rows[0].fold:
        given = partition(np.array(cohort.column("fold")))
        return Splits(f"the {len(given)} given folds", (given,))
    dealt = tuple(
        partition(deal_folds(cohort.labels, groups, FOLDS, settings.seed + repeat) + 1)
        for repeat in range(settings.repeats or (1 if cohort.kind.frames else REPEATS))
    )
    times = f", dealt {len(dealt)} times" if len(dealt) > 1 else ""
    return Splits(f"{len(dealt[0])} stratified folds by {unit}{times}{vouched}", dealt)


def partition(names: Indices) -> Partition:
    return tuple(
        Fold(str(name), np.flatnonzero(names != name), np.flatnonzero(names == name)) for name in np.unique(names)
    )
