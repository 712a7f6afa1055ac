"""The MR8 filter bank (Varma and Zisserman 2005): 38 filters, of which 8 responses are kept.

An edge or bar filter is a derivative across a Gaussian that is three times as long as it is wide. Variances
add under convolution, so each is a round blur that all orientations share, then a few taps along a line, then
a derivative at the scale of one pixel. That is within 1% (root mean square) of the whole filter, with few of
its taps. Every set of taps is symmetric or antisymmetric, so only one of each opposite pair is stored.
The kernels walk a mirrored, padded plane as one long row.
"""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from villi.arrays import Array, Plane, Stack
from villi.transforms.gaussian import gaussian_blur, laplacian, mirrored
from villi.transforms.kernel import kernel

Taps = tuple[Array, Array]  # (row, column) steps, and a column of weights for each filter
Bank = tuple[Array, Array, Array]  # the Taps of all orientations, end to end, and where each starts

WIDTHS = (1, 2, 4)  # σ across the edge and bar filters
ELONGATION = 3
ORIENTATIONS = 6
ROUND_SIGMA = 10.0  # of the Gaussian and its Laplacian
RESPONSES = (*(f"{kind}{width}" for kind in ("edge", "bar") for width in WIDTHS), "gaussian", "laplacian")

# The L1 norms of the continuous filters at σ = 1. Each filter is divided by its norm, as in the original.
EDGE_NORM = math.sqrt(2 / math.pi)
BAR_NORM = 4 / math.sqrt(2 * math.pi * math.e)
LAPLACIAN_NORM = 4 / math.e

REACH = 4.4  # standard deviations at which a derivative is cut off
LINE_REACH = 3.3  # and a line
ROUND_VARIANCES = {1: 0.0, 2: 3.5, 4: 15.5}  # for each width; half a pixel² is left to the derivative
FINE_LINE_VARIANCE = 6.8  # of the 9 along the finest filter; the rest fills the gaps between the taps
GROUP = 4  # pairs of taps in one pass over a block
BLOCK = 1024  # pixels whose sums stay in the first-level cache


def mr8_responses(grey: Plane) -> Stack:
    """8×H×W, in the order of RESPONSES, with mirrored borders.

    Each is the greatest over orientation of the edge's absolute response, or of the bar's signed one.
    """
    grey = np.ascontiguousarray(grey, np.float32)
    responses = np.empty((len(RESPONSES), *grey.shape), np.float32)
    smooth, variance = grey, 0.0
    for scale, width in enumerate(WIDTHS):
        if ROUND_VARIANCES[width]:
            smooth = gaussian_blur(smooth, math.sqrt(ROUND_VARIANCES[width] - variance))
            variance = ROUND_VARIANCES[width]
        lines, derivatives, reach, rim = _bank(width)
        padded = mirrored(smooth, rim + reach)
        room = np.empty((3, len(smooth) + 2 * rim, smooth.shape[1] + 2 * rim), np.float32)
        _edge_and_bar(padded, *lines, *derivatives, room, responses[scale], responses[len(WIDTHS) + scale])
    responses[-2] = gaussian_blur(smooth, math.sqrt(ROUND_SIGMA**2 - variance))
    responses[-1] = laplacian(responses[-2], ROUND_SIGMA**2 / LAPLACIAN_NORM)
    return responses


@cache
def _bank(width: int) -> tuple[Bank, Bank, int, int]:
    """All orientations' lines and derivatives, and how far the lines and the derivatives reach."""
    stages = zip(*(_split_filter(width, math.pi * turn / ORIENTATIONS) for turn in range(ORIENTATIONS)), strict=True)
    lines, derivatives = map(_joined, stages)
    return lines, derivatives, int(np.abs(lines[0]).max()), int(np.abs(derivatives[0]).max())


def _joined(taps: Sequence[Taps]) -> Bank:
    steps, weights = zip(*taps, strict=True)
    return np.concatenate(steps), np.concatenate(weights), np.cumsum([0, *map(len, steps)])


def _split_filter(width: int, angle: float) -> tuple[Taps, Taps]:
    """The taps along the line, and those of the two derivatives, which make up the rest of the covariance."""
    extent = math.ceil(LINE_REACH * ELONGATION * width) + 1
    steps = np.indices((2 * extent + 1,) * 2).reshape(2, -1).T - extent
    along, across = np.array([[math.sin(angle), math.cos(angle)], [math.cos(angle), -math.sin(angle)]])
    covariance = (ELONGATION**2 - 1) * width**2 * np.outer(along, along)
    covariance += (width**2 - ROUND_VARIANCES[width]) * np.eye(2)

    if width == 1:  # interpolation would blur so fine a filter, so its line runs through whole pixels
        pace, variance = np.rint(2 * along), FINE_LINE_VARIANCE
    else:
        pace, variance = width * along, (ELONGATION**2 - 1) * width**2
    spread = math.sqrt(variance / (pace @ pace))
    places = np.arange(-round(LINE_REACH * spread), round(LINE_REACH * spread) + 1)
    nearness = (1 - np.abs(steps - np.round(places[:, None, None] * pace, 9))).clip(0).prod(axis=2)
    whole = np.exp(-0.5 * (places / spread) ** 2)
    spread *= spread / math.sqrt(whole @ places**2 / whole.sum())  # gives back the variance of the cut-off tails
    line = np.exp(-0.5 * (places / spread) ** 2) @ nearness
    line /= line.sum()

    precision = np.linalg.inv(covariance - steps.T * line @ steps)
    distances, slopes = (steps @ precision * steps).sum(axis=1), steps @ precision @ across
    bell = np.exp(-0.5 * distances) * (distances < REACH**2)
    edge, bar = slopes * bell, (slopes**2 - bell @ slopes**2 / bell.sum()) * bell
    edge *= width / EDGE_NORM / (edge @ steps @ across)
    bar *= 2 * width**2 / BAR_NORM / (bar @ (steps @ across) ** 2)
    return _paired(steps, line[:, None]), _paired(steps, np.stack([edge, bar], axis=1))


def _paired(steps: Array, weights: Array) -> Taps:
    """The (row, column) steps and the weights from the centre on, in whole groups."""
    centre = len(steps) // 2
    used = centre + np.flatnonzero(weights[centre:].any(axis=1))
    shares = np.where(used == centre, 0.5, 1)[:, None]  # the centre is its own opposite
    spare = [(0, -len(used) % GROUP), (0, 0)]
    return np.pad(steps[used], spare), np.pad(weights[used] * shares, spare).astype(np.float32)


@kernel
def _edge_and_bar(
    padded: Plane,
    line_steps: Array,
    line_weights: Array,
    lines: Array,
    steps: Array,
    weights: Array,
    derivatives: Array,
    room: Stack,
    edge: Plane,
    bar: Plane,
) -> None:
    """The strongest responses at one width, of a plane that has had that width's round blur."""
    drawn_out, edges, bars, rim = room[0], room[1], room[2], (room.shape[1] - len(edge)) // 2
    edges[:], bars[:] = 0, np.finfo(np.float32).min
    for turn in range(ORIENTATIONS):
        along, across = slice(lines[turn], lines[turn + 1]), slice(derivatives[turn], derivatives[turn + 1])
        _draw_out(padded, line_steps[along], line_weights[along], drawn_out)
        _keep_strongest(drawn_out, steps[across], weights[across], rim, edges.reshape(-1), bars.reshape(-1))
    for y in range(len(edge)):
        for x in range(edge.shape[1]):
            edge[y, x], bar[y, x] = edges[y + rim, np.uintp(x + rim)], bars[y + rim, np.uintp(x + rim)]


@kernel
def _opposites(flat: Array, first: int, steps: Array, tap: int, stride: int) -> tuple[Array, Array]:
    offset = steps[tap, 0] * stride + steps[tap, 1]
    return flat[first + offset :], flat[first - offset :]


@kernel
def _draw_out(padded: Plane, steps: Array, weights: Array, out: Plane) -> None:
    flat, stride = padded.reshape(-1), padded.shape[1]
    height, width = out.shape
    reach, rows = (stride - width) // 2, max(1, BLOCK // stride)
    sums = np.empty(rows * stride, np.float32)
    for top in range(0, height, rows):
        count, first = min(rows, height - top), (top + reach) * stride + reach
        block = sums[: (count - 1) * stride + width]
        block[:] = 0
        for tap in range(0, len(steps), GROUP):
            a, e = _opposites(flat, first, steps, tap, stride)
            b, f = _opposites(flat, first, steps, tap + 1, stride)
            c, g = _opposites(flat, first, steps, tap + 2, stride)
            d, h = _opposites(flat, first, steps, tap + 3, stride)
            wa, wb, wc, wd = weights[tap, 0], weights[tap + 1, 0], weights[tap + 2, 0], weights[tap + 3, 0]
            for i in range(len(block)):
                block[i] += wa * (a[i] + e[i]) + wb * (b[i] + f[i]) + wc * (c[i] + g[i]) + wd * (d[i] + h[i])
        for row in range(count):
            source, target = block[row * stride :], out[top + row]
            for i in range(width):
                target[i] = source[i]


@kernel
def _keep_strongest(padded: Plane, steps: Array, weights: Array, rim: int, edge: Array, bar: Array) -> None:
    flat, stride = padded.reshape(-1), padded.shape[1]
    start = rim * stride + rim
    odd, even = np.zeros(BLOCK, np.float32), np.zeros(BLOCK, np.float32)
    for first in range(start, len(flat) - start, BLOCK):
        count = min(BLOCK, len(flat) - start - first)
        for tap in range(0, len(steps), GROUP):
            a, e = _opposites(flat, first, steps, tap, stride)
            b, f = _opposites(flat, first, steps, tap + 1, stride)
            c, g = _opposites(flat, first, steps, tap + 2, stride)
            d, h = _opposites(flat, first, steps, tap + 3, stride)
            oa, ob, oc, od = weights[tap, 0], weights[tap + 1, 0], weights[tap + 2, 0], weights[tap + 3, 0]
            ea, eb, ec, ed = weights[tap, 1], weights[tap + 1, 1], weights[tap + 2, 1], weights[tap + 3, 1]
            for i in range(count):
                rise = oa * (a[i] - e[i]) + ob * (b[i] - f[i]) + oc * (c[i] - g[i]) + od * (d[i] - h[i])
                bend = ea * (a[i] + e[i]) + eb * (b[i] + f[i]) + ec * (c[i] + g[i]) + ed * (d[i] + h[i])
                odd[i] += rise
                even[i] += bend
        edges, bars = edge[first:], bar[first:]
        for i in range(count):
            edges[i], bars[i] = max(edges[i], abs(odd[i])), max(bars[i], even[i])
            odd[i] = even[i] = 0
