"""Who and what a study began with, and what it left out at each stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from villi.data.dataset import Row
from villi.report.tables import Cell, Column, Table
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, row_noun
from villi.study.metrics import INDETERMINATE
from villi.words import counted


@dataclass(frozen=True)
class Stage:
    title: str
    noun: str
    images: int | None
    patients: int | None
    loss: str = ""  # what the stage before it held and it does not, and why

    @property
    def size(self) -> str:
        return _size(self.noun, self.images, self.patients)


def flow(cohort: Cohort, comparison: Comparison | None) -> list[Stage]:
    """The first stage, and each later one that lost something."""
    stages: list[Stage] = []
    noun = row_noun(cohort)
    for title, images, patients, reason in _steps(cohort, comparison):
        if not stages:
            stages.append(Stage(title, noun, images, patients))
            continue
        before = stages[-1]
        lost = [
            was - now if was and now is not None else 0
            for was, now in ((before.images, images), (before.patients, patients))
        ]
        if any(lost):
            loss = f"{_size(noun, lost[0] or None, lost[1] or None, ' and ')}: {reason}"
            stages.append(Stage(title, noun, images, patients, loss))
    return stages


def _steps(cohort: Cohort, comparison: Comparison | None) -> Iterator[tuple[str, int | None, int | None, str]]:
    """Each stage's title, images and patients, and why any are left out before it."""
    noun, absent = row_noun(cohort), len(cohort.dataset.absent)
    images, patients = len(cohort.rows) + len(cohort.skipped), _patients(cohort.rows)
    yield "Given", images, patients and patients + absent, ""
    yield f"With {noun}s", images, patients, f"in the sheet, but without any {noun}"
    yield "Usable", len(cohort.rows), patients, "unreadable, or with too little usable tissue"
    if comparison is None:
        return
    tested, leader = [cohort.rows[row] for row in comparison.tested], comparison.methods[0]
    yield "Tested", len(tested), _patients(tested), "only trained on"
    patients = _patients(tested)
    if comparison.patients and leader.patients:
        patients = len(comparison.patients)
        yield "With a label", len(tested), patients, "no label by patient, as only tissue around their lesions was cut"
        patients -= leader.patients.indeterminate
    judged = np.count_nonzero((leader.images.predicted != INDETERMINATE).all(axis=0))
    yield "With a verdict", int(judged), patients, "could not be assessed; indeterminate, and counted as wrong"


def flow_table(stages: Sequence[Stage]) -> Table:
    columns = [Column("Stage"), Column(f"{stages[0].noun.title()}s", "d"), Column("Patients", "d"), Column("Less")]
    rows: list[list[Cell]] = [[stage.title, stage.images, stage.patients, stage.loss] for stage in stages]
    return Table("flow", "The flow, as a table", columns, rows, folded=True).without_empty_columns()


def class_table(cohort: Cohort) -> Table:
    noun = row_noun(cohort).title()
    rows: list[list[Cell]] = []
    for label in cohort.dataset.classes:
        counts = Counter(row.patient for row in cohort.rows if row.label == label)
        each = sorted(counts.values())
        spread = f"{np.median(each):g} ({each[0]}–{each[-1]})" if cohort.has_patients and each else None
        rows.append([label, len(counts) if cohort.has_patients else None, counts.total(), spread])
    columns = [
        Column("Class"),
        Column("Patients", "d"),
        Column(f"{noun}s", "d"),
        Column("Median a patient (range)", "g"),
    ]
    return Table("data", "The usable data", columns, rows).without_empty_columns()


def _patients(rows: Sequence[Row]) -> int | None:
    return len({row.patient for row in rows} - {None}) or None


def _size(noun: str, images: int | None, patients: int | None, joint: str = ", ") -> str:
    return joint.join(
        counted(count, name) for count, name in ((patients, "patient"), (images, noun)) if count is not None
    )
