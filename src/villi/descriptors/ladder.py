"""`ladder`: one description of the texture at each of eight magnifications.

A rung describes the image as a camera 1, 1.4, 2 … 11 times as far away would see it. All rungs have the
same layout, so moving the camera moves the description from rung to rung and otherwise leaves it alone.
Finding the rungs that correspond is the classifier's work.
"""

from dataclasses import dataclass

import numpy as np

from villi.arrays import CELLS, Array, Indices, Matrix, Vector
from villi.data.pixels import SMALLEST_SIDE, WHITE
from villi.descriptors.method import STACK, DirectMethod, Panel
from villi.descriptors.sample import Sample
from villi.errors import VilliError
from villi.transforms.covariance import cholesky_names, colour_sums, log_cholesky
from villi.transforms.invariants import DIRECTIONS, FAINT, HUES, LEVELS, OWN, RUNG_CHANNELS, RUNGS, invariant_sums
from villi.transforms.jets import CHAINS, SPACING, bands, counted_points, gaussian_jets, on_grid
from villi.transforms.windows import Axis, window_boxes, window_sums

RUNGS_PER_OCTAVE = CHAINS
DARK = 8 / 255  # added before the logarithm, so that noise in the shadows does not pass for texture
RIDGE = 1e-3  # on variances of about 0.1
COLOUR_RIDGE = 1e-5  # a deviation of 0.3%, which is about the rounding of 8 bits
NARROWEST_RUNG = 8.5  # the side of the region, in the rung's own pixels, under which a rung is absent
MOST_CELLS = 20_000  # between the edges of windows; that many need about 3 GB
WIDEST_PANEL = 64  # cells
GRID = CELLS // 2  # cells along a frame's side; smaller ones hold too few points for a covariance
GRID_RUNGS = slice(0, 6)

RUNG_FEATURES = [
    *cholesky_names(RUNG_CHANNELS),
    *(f"{level}_log_contrast" for level in LEVELS),
    *(f"{level}_{name}" for level in LEVELS for name in DIRECTIONS),
]
COLOUR_FEATURES = cholesky_names([*HUES, "brightness"])

_RUNG_LEVELS = np.arange(RUNGS)[:, None] + CHAINS * np.arange(len(LEVELS))
_GRADIENTS = [1 + RUNG_CHANNELS.index(f"{level}_gradient") for level in LEVELS]
_DEGREES = np.array(  # the power of the contrast with which each channel grows
    [1 if name in HUES else 0 if name.endswith(("alignment", "agreement")) else 0.5 for name in RUNG_CHANNELS]
)
_DRAWN = [*(f"middle_{name}" for name in OWN), HUES[0]]
_NEAR = 0.2 ** np.square(np.arange(GRID)[:, None] - np.arange(GRID)) + 1e-6  # a cell's weight on each along a side
_LEAST_POINTS = np.r_[1, (NARROWEST_RUNG / SPACING) ** 2 * 2.0 ** np.arange(1, RUNGS)]


@dataclass(frozen=True)
class Ladder(DirectMethod):
    """Rotation-invariant statistics of Gaussian derivatives at eight magnifications, and of colour."""

    name = "ladder"
    family = "ladder"
    source = "villi's own"
    classifier = "rungs"
    stack_pixels = STACK

    def feature_names(self) -> list[str]:
        rungs = [f"rung{rung}_{name}" for rung in range(RUNGS) for name in RUNG_FEATURES]
        return [*rungs, *COLOUR_FEATURES, *(f"rung{rung}_present" for rung in range(RUNGS))]

    def measure(self, sample: Sample) -> Vector:
        rows, columns = (np.array([0, side // SPACING]) for side in sample.levels.shape[-3:-1])
        regions = (sums.reshape(-1, *sums.shape[len(sample.stack) + 2 :]) for sums in _cell_sums(sample, rows, columns))
        return _describe(*regions).reshape(*sample.stack, -1)

    def measure_windows(self, sample: Sample, size: int, step: int) -> tuple[Indices, Matrix]:
        """The boxes (x, y, width, height) of square windows, row by row, and the features of each.

        Windows are at most `step` pixels apart and reach from edge to edge, to within the grid's 2 pixels; along
        a side shorter than `size` there is one, cut to fit. Each pools over its part of `sample.inside`, and one
        with no such part is left out. Filters see past a window's edge, unlike those of a lone crop.
        """
        if size < SMALLEST_SIDE or step < SPACING:
            raise VilliError(
                f"windows of {size} px every {step} px are too small; "
                f"the least is {SMALLEST_SIDE} px every {SPACING} px"
            )
        down, across = (Axis.of(side // SPACING, size // SPACING, step // SPACING) for side in sample.levels.shape[:2])
        if (len(down.edges) - 1) * (len(across.edges) - 1) > MOST_CELLS:
            raise VilliError(
                f"windows every {step} px cut this image into over {MOST_CELLS:,} parts; "
                "take larger windows and steps, or shrink the image"
            )
        sums = [window_sums(cells, down, across) for cells in _cell_sums(sample, down.edges, across.edges)]
        kept = sums[-1][:, 0, 0] > 0
        return SPACING * window_boxes(down, across)[kept], _describe(*(each[kept] for each in sums))

    def grid(self, sample: Sample) -> Array:
        """A frame's cells, each described like a small patch whose filters see past its edges."""
        rows, columns = (np.linspace(0, side // SPACING, GRID + 1).astype(np.intp) for side in sample.levels.shape[:2])
        sums = (_with_neighbours(cells) for cells in _cell_sums(sample, rows, columns))
        rungs, colours, _ = split_rungs(_describe(*sums))
        return np.hstack([rungs[:, GRID_RUNGS].reshape(len(rungs), -1), colours]).reshape(GRID, GRID, -1)

    def explain(self, sample: Sample) -> list[Panel]:
        sides = [side // SPACING for side in sample.levels.shape[:2]]
        cell = -(-max(sides) // WIDEST_PANEL)
        rows, columns = (np.append(np.arange(0, side, cell), side) for side in sides)
        totals = _cell_sums(sample, rows, columns)[0][..., 0, :]
        means = totals[..., 1:] / np.where(totals[..., :1] > 0, totals[..., :1], 1)
        return [
            Panel(
                f"rung {rung}: {name.replace('_', ' ')}",
                means[:, :, rung, index],
                "magnitude" if _DEGREES[index] == 0.5 else "signed",
            )
            for rung in range(0, RUNGS, RUNGS_PER_OCTAVE)
            for index, name in enumerate(RUNG_CHANNELS)
            if name in _DRAWN
        ]


def split_rungs(features: Matrix) -> tuple[Array, Matrix, Array]:
    """Images × rungs × RUNG_FEATURES, images × COLOUR_FEATURES, and which rungs each image has."""
    end = RUNGS * len(RUNG_FEATURES)
    rungs = features[:, :end].reshape(len(features), RUNGS, len(RUNG_FEATURES))
    return rungs, features[:, end:-RUNGS], features[:, -RUNGS:] > 0


def _cell_sums(sample: Sample, rows: Indices, columns: Indices) -> tuple[Array, Array, Array]:
    """All the work on pixels. In logarithms, a change of exposure or of shading is only an offset."""
    counted = counted_points(sample.levels.shape[-3:], sample.inside)
    jets = gaussian_jets(_logarithm(sample.grey_levels))
    colours = _logarithm(on_grid(sample.levels))
    if colours.shape[-1] == 1:
        colours, hues = colours.repeat(3, axis=-1), np.zeros((RUNGS, len(HUES), *colours.shape[:-1]), np.float32)
    else:
        channels = np.moveaxis(colours, -1, 0)
        hues = bands(np.subtract(channels[:-1], channels[1:], order="C"), RUNGS)
    return *invariant_sums(jets, hues, counted, rows, columns), colour_sums(colours, counted, rows, columns)


def _with_neighbours(cells: Array) -> Array:
    """GRID × GRID × … sums to one row a cell."""
    return (_NEAR @ (_NEAR @ cells.reshape(GRID, -1)).reshape(GRID, GRID, -1)).reshape(-1, *cells.shape[2:])


def _logarithm(levels: Array) -> Array:
    values = levels.astype(np.float32)
    values += DARK * WHITE
    values *= 2 / WHITE  # mid-grey gives about 0, where float32 is finest
    return np.log(values, out=values)


def _describe(products: Array, directions: Array, colour: Array) -> Matrix:
    """The features of regions, from their sums."""
    regions, points = len(colour), colour[:, 0, :1]
    # A gradient's channel is its square root, so the sum of its squares gives the mean gradient.
    contrast = products[..., _GRADIENTS, _GRADIENTS] / products[..., 0, :1] + FAINT
    scales = contrast.mean(axis=2, keepdims=True) ** -_DEGREES
    order = np.hypot(directions[..., 0], directions[..., 1]) / points[..., None]
    order = order[:, _RUNG_LEVELS].reshape(regions, RUNGS, len(LEVELS) * len(DIRECTIONS))
    parts = log_cholesky(products, scales, RIDGE), np.log(contrast), order
    present = points >= _LEAST_POINTS
    shown = present.cumsum(axis=1) - 1  # an absent rung repeats the last one that is present
    rungs = np.concatenate(parts, axis=2, dtype=np.float32)[np.arange(regions)[:, None], shown]
    colours = log_cholesky(colour, np.ones((regions, 3)), COLOUR_RIDGE)
    return np.hstack([rungs.reshape(regions, RUNGS * len(RUNG_FEATURES)), colours, present])
