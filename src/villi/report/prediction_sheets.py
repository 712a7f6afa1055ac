"""Every verdict of a comparison, as a header and rows."""

from collections.abc import Iterator

import numpy as np

from villi.data.dataset import Box
from villi.data.names import natural
from villi.report.comparison_tables import INDETERMINATE
from villi.study import metrics
from villi.study.by_patient import Patients
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, Score

type Sheet = tuple[list[str], Iterator[list[object]]]

DECIMALS = 6


def image_sheet(cohort: Cohort, comparison: Comparison) -> Sheet:
    """A row for every method, run and tested image."""
    classes, rows = comparison.task.classes, [cohort.rows[row] for row in comparison.tested]
    boxed, mark = any(row.box for row in rows), _mark(cohort)
    order = sorted(range(len(rows)), key=lambda place: (rows[place].line or 0, rows[place].name))
    header = ["method", "run", "fold", "image", *Box._fields * boxed, "patient", "label", "predicted"]
    known = [
        [row.name, *(row.box or [None] * 4 * boxed), row.patient, classes[label]]
        for row, label in zip(rows, comparison.images.labels, strict=True)
    ]

    def lines() -> Iterator[list[object]]:
        for score in comparison.scores:
            found = score.images
            for run, folds in enumerate(score.outcome.folds.tolist()):
                figures = np.hstack([found.probabilities[run], found.scores[run]]).round(DECIMALS).tolist()
                for place in order:
                    verdict = _verdict(classes, found.predicted[run, place], figures[place])
                    yield [score.name, run + 1, folds[place], *known[place], *verdict, *mark.values()]

    return [*header, *(f"{kind}({label})" for kind in ("p", "score") for label in classes), *mark], lines()


def patient_sheet(cohort: Cohort, comparison: Comparison, patients: Patients, leader: Score) -> Sheet:
    """A row for every patient: the leading method's verdict in full, then the class that each other one names."""
    classes, noun, mark = comparison.task.classes, comparison.images.noun, _mark(cohort)
    others = {score.name: score.patients for score in comparison.methods if score.patients}
    own, names = others.pop(leader.name), [cohort.rows[row].patient or "" for row in patients.rows]
    assessed = (leader.images.predicted != metrics.INDETERMINATE).all(axis=0)
    counts = np.column_stack([patients.totals(np.ones(len(assessed))), patients.totals(assessed)]).tolist()
    header = ["patient", "label", f"{noun}s", f"{noun}s assessed", "method", "predicted"]

    def line(place: int) -> list[object]:
        verdict = _verdict(classes, own.predicted[0, place], own.probabilities[0, place].round(DECIMALS).tolist())
        rest = [_verdict(classes, found.predicted[0, place], [])[0] for found in others.values()]
        known = [names[place], classes[patients.labels[place]], *counts[place]]
        return [*known, leader.name, *verdict, *rest, *mark.values()]

    header += [*(f"p({label})" for label in classes), *(f"predicted({name})" for name in others), *mark]
    return header, map(line, sorted(range(len(names)), key=lambda place: natural(names[place])))


def _verdict(classes: tuple[str, ...], predicted: int, figures: list[float]) -> list[object]:
    return (
        [INDETERMINATE, *[None] * len(figures)]
        if predicted == metrics.INDETERMINATE
        else [classes[predicted], *figures]
    )


def _mark(cohort: Cohort) -> dict[str, str]:
    return {"synthetic": "yes"} if cohort.dataset.synthetic else {}
