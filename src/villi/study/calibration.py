"""Whether probabilities mean what they say: cases of like probability, and how often the event came true."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices, Vector
from villi.study.intervals import Estimate, clustered_ratio
from villi.study.metrics import INDETERMINATE, Task
from villi.study.readings import Reading

PATIENTS_A_BIN = 10  # with fewer, a bin's interval spans most of the plot
MOST_BINS = 10


@dataclass(frozen=True, eq=False)
class Calibration:
    probabilities: Vector  # of each case
    events: Array
    predicted: Vector  # the mean probability in each bin
    observed: list[Estimate]


def calibration(task: Task, reading: Reading, groups: Indices) -> Calibration | None:
    """In the first run: of disease, where the task is to screen for it, and else of the class that was named.

    Bins hold equally many cases, but equal probabilities stay together.
    """
    judged = reading.predicted[0] != INDETERMINATE
    labels, groups = reading.labels[judged], groups[judged]
    named = np.full(len(labels), task.disease) if task.screens else reading.predicted[0, judged]
    probabilities, events = reading.probabilities[0, np.flatnonzero(judged), named], labels == named
    if not judged.any():
        return None
    count = np.clip(len(np.unique(groups)) // PATIENTS_A_BIN, 2, MOST_BINS)
    places = np.searchsorted(np.quantile(probabilities, np.arange(1, count) / count), probabilities)
    bins = [places == each for each in np.unique(places)]
    predicted = np.array([probabilities[rows].mean() for rows in bins])
    return Calibration(
        probabilities, events, predicted, [clustered_ratio(events[rows], 1, groups[rows]) for rows in bins]
    )
