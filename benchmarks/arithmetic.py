"""How far the main kernels are from the processor's arithmetic limit. Operations are counted from their taps."""

from collections.abc import Iterator

import numpy as np

from benchmarks.contest import Job
from benchmarks.images import Images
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
    shares = []
    for name, operations, job in _kernels(Sample(as_pixels(images.patches(1)[0]))):
        if only in name:
            rate = 20 * operations / best_times([lambda job=job: [job() for _ in range(20)]], 1)[0]
            shares.append(f"{name} {rate / limit:.0%}")
    return (
        f"## The arithmetic limit\n\nOne core multiplies float32 matrices at {limit / 1e9:.0f} billion operations a "
        f"second. villi's kernels reach: {', '.join(shares)}."
    )


def _kernels(sample: Sample) -> Iterator[tuple[str, float, Job]]:
    first = 3 * np.count_nonzero(dtcwt.FIRST.weights[0])  # one pass down, and one across each of its two outputs
    later = 2 * len(dtcwt.QSHIFT_B) * sum(4.0**-level for level in range(5))
    yield (
        "DT-CWT",
        2 * 3 * (first + later) * PIXELS,
        lambda: dtcwt.subband_magnitudes(sample.channels),
    )

    oriented = sum(3 * np.count_nonzero(weights) for width in mr8.WIDTHS for _, weights, _ in mr8._bank(width)[:2])
    yield "MR8", oriented * PIXELS, lambda: mr8.mr8_responses(sample.grey)

    jet = jets.gaussian_jets(sample.grey)
    counted, edges = jets.counted_points(sample.grey.shape, None), np.array([0, 128 // jets.SPACING])
    hues = np.zeros((invariants.RUNGS, len(invariants.HUES), *counted.shape), np.float32)
    filtering = len(jet.levels) * (3 + 5) * 2 * 5  # three passes down and five across, of five taps
    products = invariants.RUNGS * invariants.CHANNELS * (invariants.CHANNELS + 1)
    yield (
        "`ladder`",
        (filtering + products) * counted.size,
        lambda: invariants.invariant_sums(jet, hues, counted, edges, edges),
    )

    per_neighbour = 5 + 4 + 2  # products, sums, and setting the bit; in 32-bit integers
    yield "LBP", 8 * per_neighbour * PIXELS, lambda: patterns.pattern_codes(sample.grey_levels)

    blocks = list(sift.dense_sift(sample.grey))
    points = sum(map(len, blocks))
    pooling, normalising = 2 * 5 * sift.DIRECTIONS * (sift.CELLS + sift.CELLS**2), 7 * sift.LENGTH
    yield "dense SIFT", (pooling + normalising) * points, lambda: sum(map(len, sift.dense_sift(sample.grey)))

    books = Codebooks(np.split(np.array(blocks[0][:400]), 10))
    yield "textons", 2 * books.centres.size * points, lambda: books.shares(blocks)
