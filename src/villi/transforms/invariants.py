"""Channels that no rotation changes, formed from Gaussian derivatives, and the sums of their products.

A rung is three neighbouring levels of a chain. Its channels are 1, then OWN of its fine level, then LINKS to
the level before and OWN for each of the other two, then the HUES that the caller gives. A point weighs less the
stronger the rung's derivatives are there, so that a fold, a reflection or an instrument does not drown the
texture around it. Sums are taken over the cells of a lattice, and those of cells add up to those of a window.

The kernels work on one tile at a time, flattened, in rows of one scratch array. Rows are a constant SPAN
apart, which is how the compiler knows that they do not overlap, and vectorises.
"""

import numpy as np

from villi.arrays import Array, Indices, Plane
from villi.transforms.jets import CHAINS, MARGIN, OCTAVES, Jets
from villi.transforms.kernel import in_place

OWN = ("gradient", "anisotropy", "dark", "bright", "alignment")
LINKS = ("gradient_agreement", "axis_agreement")
HUES = ("red_green", "green_blue")
DIRECTIONS = ("gradient_order2", "axis_order2", "gradient_order4", "axis_order4")
LEVELS = ("fine", "middle", "coarse")
RUNGS = CHAINS * (OCTAVES - len(LEVELS) + 1)  # numbered like their fine levels
RUNG_CHANNELS = [f"{level}_{name}" for level in LEVELS for name in LINKS + OWN][len(LINKS) :] + list(HUES)
FAINT = 1e-4  # a derivative this small has no direction; one step of 255 is at least 40 times as large
WEAK = 0.01  # added to a point's strength, so that flat areas do not take all the weight

CHANNELS = 1 + len(RUNG_CHANNELS)
BLOCK = 4  # products are summed for 4×4 channels at once, in registers
PADDED = -(-CHANNELS // BLOCK) * BLOCK
WIDEST = 64  # grid points across a tile
POINTS = 1152  # in a tile with its side margins: 16 rows of the widest, or 32×32
LANES = 64  # loops run over a multiple of this, which leaves them no scalar remainder
SPAN = 1520  # POINTS, the margins above and below, and the overrun of the loops

# Where the scratch rows start. A chain's levels come first.
PER_LEVEL = 8 * SPAN  # LINKS, OWN and the strength
NEWEST = OCTAVES * PER_LEVEL  # a level is formed here, so that its loop has constant offsets only
RUNG = NEWEST + PER_LEVEL  # its channels, times the square root of the weight
COUNTED = RUNG + PADDED * SPAN
UNITS = COUNTED + SPAN  # the gradient's direction and the Hessian's axis, at the level before
JET = UNITS + 4 * SPAN  # x, y, xx, xy, yy
COLUMNS = JET + 5 * SPAN  # a plane filtered down its columns, in three ways
HUE_TILES = COLUMNS + 3 * SPAN
TILES = HUE_TILES + len(HUES) * RUNGS * SPAN

ZERO, TWO = np.float32(0), np.float32(2)


def invariant_sums(jets: Jets, hues: Array, counted: Plane, rows: Indices, columns: Indices) -> tuple[Array, Array]:
    """Sums over the points where `counted` is 1, for the rows × columns of cells between these edges.

    `hues` are RUNGS × HUES × … planes on the grid, and the sums start with the same "…" of images. A cell has
    RUNGS × CHANNELS × CHANNELS weighted products, in the upper triangles, and levels × DIRECTIONS × 2 unweighted
    cosines and sines, of 2 and 4 times the angles.
    """
    planes = jets.planes.reshape(len(jets.planes), -1, *jets.planes.shape[-2:])
    cells = planes.shape[1], len(rows) - 1, len(columns) - 1
    products = np.zeros((*cells, RUNGS, PADDED, PADDED))
    directions = np.zeros((*cells, CHAINS * OCTAVES, 2 * len(DIRECTIONS)))
    scratch = np.zeros(TILES + len(jets.planes) * SPAN + 16, np.float32)
    scratch = scratch[-scratch.ctypes.data % 64 // 4 :]  # from the start of a cache line
    hues = hues.reshape(RUNGS * len(HUES), -1, *counted.shape)
    _cells(planes, *jets[1:], hues, counted, rows, columns, scratch, products, directions)
    shape = *jets.planes.shape[1:-2], *cells[1:]
    products = products.reshape(*shape, RUNGS, PADDED, PADDED)
    return products[..., :CHANNELS, :CHANNELS], directions.reshape(*shape, CHAINS * OCTAVES, -1, 2)


@in_place
def _cells(
    planes: Array,
    levels: Array,
    sources: Array,
    taps: Array,
    hues: Array,
    counted: Plane,
    rows: Indices,
    columns: Indices,
    scratch: Array,
    products: Array,
    directions: Array,
) -> None:
    for image, row in np.ndindex(products.shape[:2]):
        for column in range(len(columns) - 1):
            cell = products[image, row, column], directions[image, row, column]
            for left in range(columns[column], columns[column + 1], WIDEST):
                width = min(WIDEST, columns[column + 1] - left)
                pitch = width + 2 * MARGIN
                for top in range(rows[row], rows[row + 1], POINTS // pitch):
                    height = min(POINTS // pitch, rows[row + 1] - top)
                    count = (height * pitch + LANES - 1) // LANES * LANES
                    _clear(scratch[COUNTED : COUNTED + SPAN], count)
                    _load(counted, top, left, height, width, pitch, scratch[COUNTED:])
                    if not _any(scratch[COUNTED : COUNTED + count]):
                        continue
                    for i in range(len(planes)):
                        tile = scratch[TILES + i * SPAN :]
                        _load(planes[i, image], top, left, height + 2 * MARGIN, pitch, pitch, tile)
                    for i in range(len(hues)):
                        _load(hues[i, image], top, left, height, width, pitch, scratch[HUE_TILES + i * SPAN :])
                    _tile(scratch, levels, sources, taps, pitch, count, *cell)


@in_place
def _tile(
    scratch: Array,
    levels: Array,
    sources: Array,
    taps: Array,
    pitch: int,
    count: int,
    products: Array,
    directions: Array,
) -> None:
    for chain in range(CHAINS):
        for level in range(chain, CHAINS * OCTAVES, CHAINS):
            _clear(scratch[JET : JET + 5 * SPAN], count)
            for term in range(len(levels)):
                if levels[term] == level:
                    _filter(scratch, TILES + sources[term] * SPAN, taps[term], pitch, count)
            _channels(scratch, level // CHAINS, count, directions[level])
        for rung in range(chain, RUNGS, CHAINS):
            _weigh(scratch, rung, count)
            _add_products(scratch[RUNG:], count, products[rung])


@in_place
def _load(plane: Plane, top: int, left: int, height: int, width: int, pitch: int, tile: Array) -> None:
    for y in range(height):
        for i in range(width):
            tile[np.uintp(y * pitch + i)] = plane[top + y, np.uintp(left + i)]


@in_place
def _any(marks: Array) -> bool:
    total = ZERO
    for i in range(len(marks)):
        total += marks[i]
    return bool(total > 0)


@in_place
def _clear(rows: Array, count: int) -> None:
    for start in range(0, len(rows), SPAN):
        row = rows[start:]
        for i in range(count):
            row[i] = ZERO


@in_place
def _filter(scratch: Array, start: int, taps: Array, pitch: int, count: int) -> None:
    """Add a tile's five derivatives to the jet."""
    s0, s1, s2, s3, s4 = taps[0, 0]
    f0, f1, f2, f3, f4 = taps[0, 1]
    c0, c1, c2, c3, c4 = taps[0, 2]
    r0, r1, r2 = scratch[start:], scratch[start + pitch :], scratch[start + 2 * pitch :]
    r3, r4 = scratch[start + 3 * pitch :], scratch[start + 4 * pitch :]
    out = scratch[COLUMNS:]
    for i in range(count):
        p0, p1, p2, p3, p4 = r0[i], r1[i], r2[i], r3[i], r4[i]
        out[i] = s0 * p0 + s1 * p1 + s2 * p2 + s3 * p3 + s4 * p4
        out[i + SPAN] = f0 * p0 + f1 * p1 + f2 * p2 + f3 * p3 + f4 * p4
        out[i + 2 * SPAN] = c0 * p0 + c1 * p1 + c2 * p2 + c3 * p3 + c4 * p4
    s0, s1, s2, s3, s4 = taps[1, 0]
    f0, f1, f2, f3, f4 = taps[1, 1]
    c0, c1, c2, c3, c4 = taps[1, 2]
    for i in range(min(count, POINTS)):
        j = i + COLUMNS
        p0, p1, p2, p3, p4 = scratch[j], scratch[j + 1], scratch[j + 2], scratch[j + 3], scratch[j + 4]
        scratch[i + JET] += f0 * p0 + f1 * p1 + f2 * p2 + f3 * p3 + f4 * p4
        scratch[i + JET + 2 * SPAN] += c0 * p0 + c1 * p1 + c2 * p2 + c3 * p3 + c4 * p4
        j += SPAN
        p0, p1, p2, p3, p4 = scratch[j], scratch[j + 1], scratch[j + 2], scratch[j + 3], scratch[j + 4]
        scratch[i + JET + SPAN] += s0 * p0 + s1 * p1 + s2 * p2 + s3 * p3 + s4 * p4
        scratch[i + JET + 3 * SPAN] += f0 * p0 + f1 * p1 + f2 * p2 + f3 * p3 + f4 * p4
        j += SPAN
        p0, p1, p2, p3, p4 = scratch[j], scratch[j + 1], scratch[j + 2], scratch[j + 3], scratch[j + 4]
        scratch[i + JET + 4 * SPAN] += s0 * p0 + s1 * p1 + s2 * p2 + s3 * p3 + s4 * p4


@in_place
def _channels(scratch: Array, octave: int, count: int, directions: Array) -> None:
    """Turn the jet into one level's rows, which are 0 at the points that do not count."""
    faint = np.float32(FAINT)
    d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = ZERO
    for i in range(min(count, POINTS)):
        counts = scratch[i + COUNTED]
        x, y = counts * scratch[i + JET], counts * scratch[i + JET + SPAN]
        xx, yy = counts * scratch[i + JET + 2 * SPAN], counts * scratch[i + JET + 4 * SPAN]
        u, v = xx - yy, TWO * counts * scratch[i + JET + 3 * SPAN]  # points at twice the Hessian's axis
        gradient, anisotropy, laplacian = np.sqrt(x * x + y * y), np.sqrt(u * u + v * v), xx + yy
        strength = np.sqrt(gradient * gradient + (anisotropy * anisotropy + laplacian * laplacian) / TWO)
        root = np.sqrt(abs(laplacian))
        x, y = x / (gradient + faint), y / (gradient + faint)
        u, v = u / (anisotropy + faint), v / (anisotropy + faint)
        cosine, sine = x * x - y * y, TWO * x * y
        scratch[i + NEWEST] = x * scratch[i + UNITS] + y * scratch[i + UNITS + SPAN]
        scratch[i + NEWEST + SPAN] = u * scratch[i + UNITS + 2 * SPAN] + v * scratch[i + UNITS + 3 * SPAN]
        scratch[i + NEWEST + 2 * SPAN] = np.sqrt(gradient)
        scratch[i + NEWEST + 3 * SPAN] = np.sqrt(anisotropy)
        scratch[i + NEWEST + 4 * SPAN] = root if laplacian > 0 else ZERO
        scratch[i + NEWEST + 5 * SPAN] = ZERO if laplacian > 0 else root
        scratch[i + NEWEST + 6 * SPAN] = cosine * u + sine * v
        scratch[i + NEWEST + 7 * SPAN] = strength
        scratch[i + UNITS], scratch[i + UNITS + SPAN] = x, y
        scratch[i + UNITS + 2 * SPAN], scratch[i + UNITS + 3 * SPAN] = u, v
        d0, d1, d2, d3 = d0 + cosine, d1 + sine, d2 + u, d3 + v
        d4, d5 = d4 + cosine * cosine - sine * sine, d5 + TWO * cosine * sine
        d6, d7 = d6 + u * u - v * v, d7 + TWO * u * v
    for index, total in enumerate((d0, d1, d2, d3, d4, d5, d6, d7)):
        directions[index] += total
    for start in range(0, PER_LEVEL, SPAN):
        source, target = scratch[NEWEST + start :], scratch[octave * PER_LEVEL + start :]
        for i in range(count):
            target[i] = source[i]


@in_place
def _weigh(scratch: Array, rung: int, count: int) -> None:
    """Copy out a rung's channels, so that their plain products are the weighted ones."""
    first = rung // CHAINS * PER_LEVEL
    strengths, roots = scratch[first + PER_LEVEL - SPAN :], scratch[RUNG:]
    for i in range(count):
        strength = (strengths[i] + strengths[i + PER_LEVEL] + strengths[i + 2 * PER_LEVEL]) / np.float32(3)
        roots[i] = scratch[i + COUNTED] / np.sqrt(strength + np.float32(WEAK))
    for channel in range(1, CHANNELS):
        level, row = divmod(channel - 1 + len(LINKS), len(LINKS) + len(OWN))
        start = first + level * PER_LEVEL if level < len(LEVELS) else HUE_TILES + rung * len(HUES) * SPAN
        source, target = scratch[start + row * SPAN :], roots[channel * SPAN :]
        for i in range(count):
            target[i] = source[i] * roots[i]


@in_place
def _add_products(rung: Array, count: int, products: Array) -> None:
    for first in range(0, PADDED, BLOCK):
        for second in range(first, PADDED, BLOCK):
            one, other = rung[first * SPAN :], rung[second * SPAN :]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = d0 = d1 = d2 = d3 = ZERO
            for i in range(count):
                a, b, c, d = one[i], one[i + SPAN], one[i + 2 * SPAN], one[i + 3 * SPAN]
                p0, p1, p2, p3 = other[i], other[i + SPAN], other[i + 2 * SPAN], other[i + 3 * SPAN]
                a0, a1, a2, a3 = a0 + a * p0, a1 + a * p1, a2 + a * p2, a3 + a * p3
                b0, b1, b2, b3 = b0 + b * p0, b1 + b * p1, b2 + b * p2, b3 + b * p3
                c0, c1, c2, c3 = c0 + c * p0, c1 + c * p1, c2 + c * p2, c3 + c * p3
                d0, d1, d2, d3 = d0 + d * p0, d1 + d * p1, d2 + d * p2, d3 + d * p3
            for index, total in enumerate((a0, a1, a2, a3, b0, b1, b2, b3, c0, c1, c2, c3, d0, d1, d2, d3)):
                products[first + index // BLOCK, second + index % BLOCK] += total
