"""Fractal dimensions of orientation templates, and how they change with the size of the window."""

from dataclasses import dataclass

import numpy as np

from villi.arrays import Vector
from villi.descriptors.distance import EUCLIDEAN
from villi.descriptors.method import DirectMethod, Panel, option
from villi.descriptors.sample import Sample
from villi.transforms.boxes import MOST_SIZES, box_dimensions
from villi.transforms.framelets import BANDS, framelet_analysis
from villi.transforms.orientations import DIRECTIONS, TEMPLATES, template_members

WINDOWS = range(3, 18, 2)


@dataclass(frozen=True)
class FractalOrientation(DirectMethod):
    """Box-counting dimensions of 29 orientation templates, in a tight frame across 8 window sizes."""

    name = "fractal-orientation"
    family = "fractals"
    source = "Xu, Huang, Ji and Fermüller 2009; §4.3"
    distance = EUCLIDEAN

    boxes: int = option(5, "sizes of box, doubling from one pixel", within=(2, MOST_SIZES))

    def feature_names(self) -> list[str]:
        return [
            f"{band}_window{window}_template{template:0{DIRECTIONS}b}"
            for band in BANDS
            for window in WINDOWS
            for template in TEMPLATES
        ]

    def measure(self, sample: Sample) -> Vector:
        members = template_members(sample.grey_levels, WINDOWS)
        dimensions = box_dimensions(members, len(TEMPLATES), sizes=self.boxes, inside=sample.inside)
        return (framelet_analysis(len(WINDOWS)) @ dimensions).ravel()

    def explain(self, sample: Sample) -> list[Panel]:
        return [
            Panel(f"templates in {window}×{window} px", np.bitwise_count(members - 1), "labels")
            for window, members in zip(WINDOWS, template_members(sample.grey_levels, WINDOWS), strict=True)
        ]
