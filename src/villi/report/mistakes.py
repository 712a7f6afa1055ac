"""The mistakes that a method was surest of, one a patient."""

import numpy as np

from villi.arrays import Vector
from villi.report.document import Section, Thumbnail
from villi.report.thumbnails import thumbnail
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison
from villi.study.readings import Reading

MOST_MISTAKES = 12
ON_LABELS = "Some labels may be wrong, but to review only these would flatter the method."


def worst_mistakes(cohort: Cohort, comparison: Comparison, unit: str) -> Section | None:
    leader, classes, noun = comparison.methods[0], comparison.task.classes, comparison.images.noun
    patients = comparison.patients if comparison.by_patient else None
    found, by_image = leader.headline, _shortfall(leader.images)
    probabilities, shortfall = found.probabilities.mean(axis=0), _shortfall(found)
    wrong = np.argsort(-shortfall, kind="stable")[: np.count_nonzero(shortfall)]
    worst = wrong[np.sort(np.unique(comparison.headline.groups[wrong], return_index=True)[1])]

    def shown(case: int) -> Thumbnail:
        place = max(patients.places(case).tolist(), key=by_image.__getitem__) if patients else case
        row, guess = cohort.rows[comparison.tested[place]], probabilities[case].argmax()
        verdict = f"{classes[found.labels[case]]}, taken for {classes[guess]} ({probabilities[case, guess]:.0%})"
        picture = thumbnail(row, cohort.ignore if cohort.field_size else None)
        return Thumbnail(picture, [verdict, *filter(None, [row.patient]), row.name])

    if not len(worst):
        return None
    text = (
        f"The patients whom {leader.name} got wrong most surely, each with their most misleading {noun}."
        if patients
        else f"The {noun}s that {leader.name} got wrong most surely{f', one a {unit}' * (unit != noun)}."
    )
    pictures = [shown(case) for case in worst[:MOST_MISTAKES]]
    return Section("The worst mistakes", f"{text} {ON_LABELS}", thumbnails=pictures)


def _shortfall(found: Reading) -> Vector:
    """How far the true class's probability falls below the highest."""
    probabilities = found.probabilities.mean(axis=0)
    return probabilities.max(axis=1) - probabilities[np.arange(len(found.labels)), found.labels]
