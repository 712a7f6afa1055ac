"""How far the main kernels are from the processor's arithmetic limit."""

from collections.abc import Iterator

import numpy as np

from benchmarks.contest import Job
from benchmarks.images import Images
from benchmarks.markdown import figure, table
from benchmarks.timing import best_times
from villi.data.pixels import as_pixels
from villi.descriptors.sample import Sample
from villi.transforms import dtcwt, invariants, jets, mr8, patterns, sift
from villi.transforms.nearest import Codebooks

PIXELS = 128 * 128
MATRIX = 1536


def section(images: Images, only: str = "") -> str:
    matrix = np.ones((MATRIX, MATRIX), np.float32)
    limit = 2 * MATRIX**3 / best_times([lambda: matrix @ matrix])[0]
    rows = []
    for name, operations, job in _kernels(Sample(as_pixels(images.patches(1)[0]))):
        if only in name:
            rate = 20 * operations / best_times([lambda job=job: [job() for _ in range(20)]], 1)[0]
            rows.append([name, figure(operations / PIXELS), figure(rate / 1e9), f"{rate / limit:.0%}"])
    return (
        f"## The arithmetic limit\n\nOne core multiplies large float32 matrices at {limit / 1e9:.0f} billion "
        "operations a second. Each kernel's additions and multiplications are counted from its taps, for a 128×128 "
        "patch; the time also takes in borders, copies and calls. A filter loads a value for every one or two "
        "operations, where a matrix product reuses it many times, so no filter can come near the limit.\n\n"
        + table(["Kernel", "Operations a pixel", "Billions a second", "Share of the limit"], rows)
    )


def _kernels(sample: Sample) -> Iterator[tuple[str, float, Job]]:
    first = 3 * np.count_nonzero(dtcwt.FIRST.weights[0])  # one pass down, and one across each of its two outputs
    later = 2 * len(dtcwt.QSHIFT_B) * sum(4.0**-level for level in range(5))
    yield (
        "DT-CWT, three channels",
        2 * 3 * (first + later) * PIXELS,
        lambda: dtcwt.subband_magnitudes(sample.channels),
    )

    oriented = sum(3 * np.count_nonzero(weights) for width in mr8.WIDTHS for _, weights, _ in mr8._bank(width)[:2])
    yield "MR8, its oriented filters", oriented * PIXELS, lambda: mr8.mr8_responses(sample.grey)

    jet = jets.gaussian_jets(sample.grey)
    counted, edges = jets.counted_points(sample.grey.shape, None), np.array([0, 128 // jets.SPACING])
    hues = np.zeros((invariants.RUNGS, len(invariants.HUES), *counted.shape), np.float32)
    filtering = len(jet.levels) * (3 + 5) * 2 * 5  # three passes down and five across, of five taps
    products = invariants.RUNGS * invariants.CHANNELS * (invariants.CHANNELS + 1)
    yield (
        "`ladder`, its derivatives and their products",
        (filtering + products) * counted.size,
        lambda: invariants.invariant_sums(jet, hues, counted, edges, edges),
    )

    per_neighbour = 5 + 4 + 2  # products, sums, and setting the bit; in 32-bit integers
    yield "LBP codes", 8 * per_neighbour * PIXELS, lambda: patterns.pattern_codes(sample.grey_levels)

    blocks = list(sift.dense_sift(sample.grey))
    points = sum(map(len, blocks))
    pooling, normalising = 2 * 5 * sift.DIRECTIONS * (sift.CELLS + sift.CELLS**2), 7 * sift.LENGTH
    yield "Dense SIFT", (pooling + normalising) * points, lambda: sum(map(len, sift.dense_sift(sample.grey)))

    books = Codebooks(np.split(np.array(blocks[0][:400]), 10))
    yield "Nearest of 10 × 40 SIFT textons", 2 * books.centres.size * points, lambda: books.shares(blocks)
