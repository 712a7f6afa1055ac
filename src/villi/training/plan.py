"""Decide from the training images how a model is to scan: its windows and its working resolution."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from villi.data.pixels import SMALLEST_SIDE
from villi.errors import VilliError
from villi.model.frames import FIELD_SIZES, field_sizes, working_size
from villi.model.windows import window_for
from villi.scanning.learning import USUAL_WINDOW, usual_window
from villi.scanning.marked import MarkedFrame, marked_frames
from villi.scanning.origins import Origins
from villi.study.cohort import Cohort
from villi.tissue.planes import LARGEST_PATCH


@dataclass(frozen=True, eq=False)
class Plan:
    """How the model is to scan."""

    window: int
    field_size: float | None
    frames: Sequence[MarkedFrame]  # to learn windows from
    patches: bool  # whether the images are of the window's size, and can stand in for those


def plan_scanning(cohort: Cohort, origins: Origins | None, window: int | None, field_size: float | None) -> Plan:
    """`window` and `field_size` are the user's, if given."""
    plan = _plan(cohort, origins, window, field_size)
    return replace(plan, frames=[replace(frame, ignore=cohort.ignore) for frame in plan.frames])


def _plan(cohort: Cohort, origins: Origins | None, window: int | None, field_size: float | None) -> Plan:
    rows = cohort.rows
    side = float(np.median([np.sqrt(fact.height * fact.width) for fact in cohort.facts]))
    fields = field_sizes([replace(row, mask=None, box=None) for row in rows if row.mask or row.box])
    frames = marked_frames(rows, cohort.labels.tolist())
    if field_size is not None and (cohort.field_size or fields):
        raise VilliError("--field-size is for patches; these are whole frames, whose field of view villi measures")
    masked_frames = fields and any(row.mask for row in rows)
    if cohort.field_size or masked_frames or not (origins or window_for(side)):
        field_size = cohort.field_size or (working_size(fields) if fields else field_size)
        return Plan(window or (usual_window(field_size) if field_size else USUAL_WINDOW), field_size, frames, False)
    if window not in (None, round(side)):
        raise VilliError(f"--window is for frames; these patches are {side:.0f} px, and so are their windows")
    if origins is not None:
        return Plan(round(side), field_size or origins.field_size, origins.frames, True)
    return Plan(round(side), float(np.median(fields)) if fields else field_size, frames if fields else (), True)


def check_sizes(window: int | None, field_size: float | None) -> None:
    if window is not None and not SMALLEST_SIDE <= window <= LARGEST_PATCH:
        raise VilliError(f"a window is from {SMALLEST_SIDE} to {LARGEST_PATCH} px, not {window}")
    if field_size is not None and not FIELD_SIZES[0] <= field_size <= FIELD_SIZES[1]:
        raise VilliError(f"a field size is from {FIELD_SIZES[0]} to {FIELD_SIZES[1]} px, not {field_size:g}")
