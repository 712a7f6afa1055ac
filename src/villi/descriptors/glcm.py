"""Haralick's statistics of grey-level co-occurrence."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Vector
from villi.descriptors.method import LARGE_STACK, DirectMethod, Panel, option
from villi.descriptors.sample import Sample
from villi.transforms.cooccurrence import MOST_LEVELS, STATISTICS, cooccurrences, haralick_statistics

MOST_STACKED_LEVELS = 64  # with more, the matrices outweigh a small patch


@dataclass(frozen=True)
class Glcm(DirectMethod):
    """Haralick's 13 statistics of grey-level co-occurrence: their mean and range over four directions."""

    name = "glcm"
    family = "co-occurrence"
    source = "Haralick, Shanmugam and Dinstein 1973"

    levels: int = option(32, "equal grey levels from black to white", within=(2, MOST_LEVELS))
    step: int = option(1, "rows or columns between the pixels of a pair", within=(1, 16))

    @property
    def stack_pixels(self) -> int:  # type: ignore[override]
        return LARGE_STACK if self.levels <= MOST_STACKED_LEVELS else 0

    def matrices(self, sample: Sample) -> Array:
        return cooccurrences(sample.grey_levels, levels=self.levels, step=self.step, inside=sample.inside)

    def feature_names(self) -> list[str]:
        return [f"{statistic}_{summary}" for summary in ("mean", "range") for statistic in STATISTICS]

    def measure(self, sample: Sample) -> Vector:
        statistics = haralick_statistics(self.matrices(sample))
        return np.concatenate([statistics.mean(axis=-2), np.ptp(statistics, axis=-2)], axis=-1)

    def explain(self, sample: Sample) -> list[Panel]:
        return [
            Panel(f"log count of pairs at {45 * direction}°", np.log1p(matrix))
            for direction, matrix in enumerate(self.matrices(sample))
        ]
