"""The magnitudes of Kingsbury's dual-tree complex wavelet transform (Selesnick et al. 2005).

Along each axis a level has two trees, each with a low-pass and a high-pass. A filter gives one output for
every `period` inputs: 2 at level 1, where the trees are the even and the odd samples, and 4 after it, where
the input holds both trees interleaved. The kernel sorts the mirrored input by row and column modulo the
period. Every filter is then a weighted sum of long contiguous runs, which vectorises at any width.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np

from villi.arrays import Array, Plane, Stack, Vector
from villi.transforms.kernel import kernel

ORIENTATIONS = (15, 45, 75, 105, 135, 165)  # of the stripes that a subband answers to, anticlockwise
GROUP = 7  # taps that the kernel applies in one pass
STRIP = 2048  # outputs of each filter that are worked on at once, so that they stay in cache
LANES = 16  # runs are rounded up to whole vectors; the excess lands in spare room

# fmt: off
QSHIFT_B = np.array([  # Kingsbury's 14-tap low-pass, which delays by a quarter of a sample
    0.00325314, -0.00388321, 0.03466035, -0.03887280, -0.11720389, 0.27529538, 0.75614564,
    0.56881042, 0.01186609, -0.10671180, 0.02382538, 0.01702522, -0.00543948, -0.00455690,
])
# fmt: on


def subband_magnitudes(planes: Stack, levels: int = 6) -> list[Array]:
    """For C×H×W planes, each level's C×6×h×w magnitudes, finest first. A level halves h and w, rounding up.

    The filters are near_sym_b at level 1 and qshift_b after it.
    """
    low = np.ascontiguousarray(planes, np.float32)
    magnitudes = []
    for level in range(levels):
        plan = _plan(LATER if level else FIRST, *low.shape[1:])
        height, width = plan.shape
        found = np.empty((len(low), len(ORIENTATIONS), height, width), np.float32)
        source, low = low, np.empty((len(low), 2 * height, 2 * width), np.float32)
        phases = np.empty(plan.rows.size * plan.columns.size + LANES, np.float32)
        _analyse(source, *plan[1:], phases, low, found)
        magnitudes.append(found)
    return magnitudes


def half_octave_down(planes: Stack) -> Stack:
    """The planes shrunk by √2, whose subbands lie between those of the planes themselves (Lo et al. 2009)."""
    size = [round(side / math.sqrt(2)) for side in planes.shape[:0:-1]]
    smaller = np.empty((len(planes), *size[::-1]), np.float32)
    for plane, target in zip(planes, smaller, strict=True):
        cv2.resize(plane, size, target, interpolation=cv2.INTER_LINEAR)
    return smaller


@dataclass(frozen=True, eq=False)
class _Bank:
    """Output k of a filter is the sum of `weight * input[period * k + step]` over its tree's steps."""

    period: int
    steps: Array  # trees × taps
    weights: Array  # trees × (low, high) × taps


class _Plan(NamedTuple):
    """A level for one size of input. The fields after the first are arguments of `_analyse`."""

    shape: tuple[int, int]  # of a subband
    rows: Array  # phases × cells: where in the input each comes from
    columns: Array
    strip: int  # rows of a subband that are worked on at once
    weights: Array  # a row of GROUP taps for each tree, group, and the low-pass and the high-pass
    down: Array  # a row for each tree and group: where each tap's run starts
    across: Array


def _alternating(taps: Vector) -> Vector:
    return taps * (-1) ** np.arange(len(taps))


def _polynomial(coefficients: list[int], variable: Vector) -> Vector:
    """A polynomial, constant term first, of a centred filter: its powers are convolutions."""
    taps = np.array(coefficients[-1:], float)
    for coefficient in coefficients[-2::-1]:
        taps = np.convolve(taps, variable)
        taps[len(taps) // 2] += coefficient
    return taps


def _near_symmetric() -> _Bank:
    """Tay and Kingsbury's 13- and 19-tap pair, built by their transformation of variables."""
    variable = np.array([-3, 0, 19, 0, 19, 0, -3]) / 32
    low = _polynomial([7, 5, -2], variable) / 10
    high = -_alternating(_polynomial([50, 41, -15, -6], variable) / 70)
    used = np.flatnonzero(high)
    weights = np.array([np.pad(low, 3), high])[:, used]
    steps = used - len(high) // 2
    return _Bank(2, np.array([steps, steps + 1]), np.array([weights, weights]))


def _quarter_shift() -> _Bank:
    """One tree reads the even inputs, and the other the odd ones with the same taps reversed.

    The second high-pass has the sign that keeps the orientations in the order of level 1.
    """
    steps = len(QSHIFT_B) - 2 * np.arange(len(QSHIFT_B))
    low, high = QSHIFT_B[::-1], _alternating(QSHIFT_B)
    return _Bank(4, np.array([steps, steps + 1]), np.array([[low, high], [low[::-1], -high[::-1]]]))


FIRST, LATER = _near_symmetric(), _quarter_shift()


@lru_cache(maxsize=256)
def _plan(bank: _Bank, height: int, width: int) -> _Plan:
    margin = -(int(bank.steps.min()) // bank.period)
    rows, columns = (_mirrored(side, bank.period, margin) for side in (height, width))
    pitch = columns.shape[1]
    shape = rows.shape[1] - 2 * margin, pitch - 2 * margin
    strip = min(max(1, STRIP // pitch), shape[0])

    idle = (0, -bank.steps.shape[1] % GROUP)
    weights = np.pad(bank.weights, [(0, 0), (0, 0), idle]).reshape(2, 2, -1, GROUP).swapaxes(1, 2)
    steps = np.pad(bank.steps, [(0, 0), idle]).reshape(-1, GROUP)
    cells, phases = np.divmod(steps + margin * bank.period, bank.period)
    return _Plan(
        shape,
        rows,
        columns,
        strip,
        weights.astype(np.float32, order="C").reshape(-1, GROUP),
        down=(phases * rows.size * pitch + cells * pitch).astype(np.uintp),
        across=(phases * _room(strip * pitch) + cells).astype(np.uintp),
    )


def _mirrored(side: int, period: int, margin: int) -> Array:
    """The input's index at each phase and cell. Its ends are repeated to fill whole cells, then mirrored."""
    missing = -side % period
    whole = np.pad(np.arange(side), (missing // 2, missing - missing // 2), "edge")
    return np.pad(whole, margin * period, "symmetric").reshape(-1, period).T.astype(np.uint32, order="C")


@kernel
def _room(length: int) -> int:
    """Space for a run, in whole vectors, and for the taps that reach past its end."""
    return (length // LANES + 2) * LANES


@kernel
def _seven(taps: Array, row: int) -> tuple[Any, ...]:
    return taps[row, 0], taps[row, 1], taps[row, 2], taps[row, 3], taps[row, 4], taps[row, 5], taps[row, 6]


@kernel
def _filter(
    source: Array, first: int, weights: Array, starts: Array, tree: int, length: int, out: Array, low: int, high: int
) -> None:
    """One tree's two filters at once, since loading the runs costs more than the arithmetic.

    The caller says where the runs start: passing views would count references, which costs as much as a short run.
    """
    groups, runs, lows, highs = len(starts) // 2, source[first:], out[low:], out[high:]
    for later in range(groups):
        group = tree * groups + later
        la, lb, lc, ld, le, lf, lg = _seven(weights, 2 * group)
        ha, hb, hc, hd, he, hf, hg = _seven(weights, 2 * group + 1)
        sa, sb, sc, sd, se, sf, sg = _seven(starts, group)
        for i in range(np.uintp(length)):
            a, b, c, d = runs[sa + i], runs[sb + i], runs[sc + i], runs[sd + i]
            e, f, g = runs[se + i], runs[sf + i], runs[sg + i]
            smooth = la * a + lb * b + lc * c + ld * d + le * e + lf * f + lg * g
            detail = ha * a + hb * b + hc * c + hd * d + he * e + hf * f + hg * g
            if later:
                smooth, detail = smooth + lows[i], detail + highs[i]
            lows[i], highs[i] = smooth, detail


@kernel
def _orient(bands: Array, length: int, found: Array) -> None:
    """Each pair of mirror-image orientations, from the four products of the trees down and across."""
    half = np.float32(0.5)
    for pair, (down, across) in enumerate(((1, 0), (1, 1), (0, 1))):
        for i in range(length):
            a, b = bands[down, across, 0, 0, i], bands[down, across, 0, 1, i]
            c, d = bands[down, across, 1, 0, i], bands[down, across, 1, 1, i]
            found[pair, i] = np.sqrt(half * ((a - d) * (a - d) + (b + c) * (b + c)))
            found[5 - pair, i] = np.sqrt(half * ((a + d) * (a + d) + (b - c) * (b - c)))


@kernel
def _sort(plane: Plane, rows: Array, columns: Array, phases: Array) -> None:
    """Row phases × column phases × row cells × column cells, flattened."""
    (period, cells), pitch = rows.shape, columns.shape[1]
    for cell in range(cells):
        for row_phase in range(period):
            row = rows[row_phase, cell]
            for phase in range(period):
                first = np.uintp(((row_phase * period + phase) * cells + cell) * pitch)
                for i in range(np.uintp(pitch)):
                    phases[first + i] = plane[row, columns[phase, i]]


@kernel
def _analyse(
    planes: Stack,
    rows: Array,
    columns: Array,
    strip: int,
    weights: Array,
    down: Array,
    across: Array,
    phases: Array,
    low: Stack,
    magnitudes: Array,
) -> None:
    """One level: fill the next level's input, and the magnitudes. `phases` is room for `_sort`."""
    (period, pitch), (height, width) = columns.shape, magnitudes.shape[2:]
    room = _room(strip * pitch)
    phases[-LANES:] = 0
    halfway = np.zeros(2 * period * room, np.float32)  # by the pass down, then by the column's phase
    bands = np.empty((2, 2, 2, 2, room), np.float32)  # by the passes down and across, then by their trees
    runs, found = bands.reshape(-1), np.empty((6, room), np.float32)

    for channel in range(len(planes)):
        _sort(planes[channel], rows, columns, phases)
        for top in range(0, height, strip):
            count = min(strip, height - top)
            run = -(-count * pitch // LANES) * LANES
            for tree in range(2):
                for phase in range(period):
                    start, to = (phase * rows.shape[1] + top) * pitch, phase * room
                    _filter(phases, start, weights, down, tree, run, halfway, to, to + period * room)
                for half in range(2):
                    for other in range(2):
                        start, to = half * period * room, (8 * half + 2 * tree + other) * room
                        _filter(halfway, start, weights, across, other, run, runs, to, to + 4 * room)
            _orient(bands, run, found)
            for row in range(count):
                first, y = np.uintp(row * pitch), np.uintp(top + row)
                for orientation in range(6):
                    for i in range(np.uintp(width)):
                        magnitudes[channel, orientation, y, i] = found[orientation, first + i]
                for tree in range(2):
                    y = np.uintp(2 * (top + row) + tree)
                    for i in range(width):
                        even, odd = bands[0, 0, tree, 0, first + np.uintp(i)], bands[0, 0, tree, 1, first + np.uintp(i)]
                        low[channel, y, 2 * i], low[channel, y, 2 * i + 1] = even, odd
