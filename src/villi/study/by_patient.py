"""From the tested images to their patients: one label and one verdict for each."""

import numpy as np

from villi.arrays import Array, Indices, Matrix
from villi.model.patients import patient_labels, patient_probabilities
from villi.study.cohort import Cohort
from villi.study.heldout import Outcome
from villi.study.metrics import Task
from villi.study.readings import Cases, Reading
from villi.study.settings import Settings


def tells_of_patient(cohort: Cohort, rows: Indices) -> Array:
    """Which of these rows help to label a patient. Healthy tissue from around a lesion does not."""
    around = [cohort.rows[row].others.get("outside", "").casefold() == "yes" for row in rows]
    return ~np.array(around) & cohort.has_patients


class Patients(Cases):
    """Those of the tested rows, unless all their rows were cut from around a lesion: such a patient has no label."""

    def __init__(self, cohort: Cohort, task: Task, tested: Indices, by: Array | None, settings: Settings) -> None:
        labels, telling = task.labels[tested], tells_of_patient(cohort, tested)
        _, first, self._numbers = np.unique(cohort.numbers("patient")[tested], return_index=True, return_inverse=True)
        self._counted, own = np.unique(self._numbers[telling], return_inverse=True)
        self._first = first[self._counted]
        self.rows = tested[self._first]  # of the cohort, one for each patient
        self.one_label_each = self._uniform(cohort.labels[tested]) and bool(telling.all())
        super().__init__(
            "patient",
            task,
            patient_labels(labels[telling], own, task.healthy, task.graded),
            cohort.groups[self.rows],
            by[self.rows] if by is not None and self._uniform(by[tested]) else None,
            settings,
        )

    def places(self, patient: int) -> Indices:
        """Where that patient's rows are among the tested ones."""
        return np.flatnonzero(self._numbers == self._counted[patient])

    def totals(self, values: Array) -> Indices:
        """For each patient, the sum of a whole number for each tested row."""
        return np.bincount(self._numbers, values)[self._counted].astype(np.intp)

    def pooled(self, outcome: Outcome, assessed: Array) -> Reading:
        """Each patient's held-out probabilities are averaged over the runs, so that patients are counted whole."""
        seen = np.array([self.totals(run) > 0 for run in assessed])
        if outcome.patients is not None:
            probabilities = scores = outcome.patients[:, self._first]
        else:
            probabilities, scores = (
                np.array(list(map(self._pool, runs, assessed, strict=True)))
                for runs in (outcome.probabilities, outcome.scores)
            )

        def mean(runs: Array) -> Array:
            return runs.sum(axis=0, keepdims=True, where=seen[..., None]) / np.maximum(seen.sum(axis=0), 1)[:, None]

        return self.read(mean(probabilities), mean(scores), seen.any(axis=0, keepdims=True))

    def _pool(self, values: Matrix, assessed: Array) -> Matrix:
        pooled = np.zeros((self._numbers.max() + 1, values.shape[1]))
        if assessed.any():
            present, own = np.unique(self._numbers[assessed], return_inverse=True)
            pooled[present] = patient_probabilities(values[assessed], own, self._task.healthy)
        return pooled[self._counted]

    def _uniform(self, values: Array) -> bool:
        """Whether all rows of a patient have the same value."""
        return len(set(zip(self._numbers.tolist(), values.tolist(), strict=True))) == self._numbers.max() + 1
