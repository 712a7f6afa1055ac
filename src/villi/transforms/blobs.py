"""Count and measure the 4-connected blobs on both sides of a threshold, in one labelling.

A column of the binary image is packed into 64-bit words and cut into runs of equal pixels, light and dark
alike, which are numbered in order from 1. The run at a pixel is then a count of the bits that start runs, and
two runs of neighbouring columns come into contact only where one of them starts. So the work grows with the
number of runs, not of pixels. Most runs simply join the blob to their left; the rest wait for a union-find.
Texture makes branches unpredictable, so the loops over runs avoid them.

Pixels outside the mask, and the bits below a column's end, form runs of their own that touch nothing.
A run's place is that of its first bit, counted down each column in turn.
"""

import numpy as np
from numpy.typing import ArrayLike

from villi.arrays import Array, Region, Stack
from villi.transforms.kernel import as_stack, kernel, set_bits

WORD = 64


def blob_statistics(planes: Array, thresholds: ArrayLike, inside: Region) -> Array:
    """…×H×W to … × (the number of blobs, their mean compactness) × thresholds × (above, not above).

    Compactness is the greatest distance of a blob's pixels from its centroid, over the root of its area.
    Its mean is weighted by area, and is 0 where there is no blob. Blobs end at the edge of `inside`.
    """
    levels, within = np.asarray(thresholds, np.float32), np.ascontiguousarray(inside)
    totals = _survey_each(as_stack(planes, np.float32), levels, within)
    return totals.reshape(*planes.shape[:-2], *totals.shape[1:])


@kernel
def _survey_each(planes: Stack, thresholds: Array, inside: Region) -> Array:
    within = _pack(inside, np.zeros(1, np.float32))[0]
    statistics = np.empty((len(planes), 2, len(thresholds), 2))
    for plane in range(len(planes)):
        totals = _survey(_pack(planes[plane], thresholds), within, inside.size)
        for index, side in np.ndindex(len(thresholds), 2):
            statistics[plane, 0, index, side] = totals[0, index, side]
            statistics[plane, 1, index, side] = totals[1, index, side] / max(totals[2, index, side], 1)
    return statistics


@kernel
def _pack(plane: Array, thresholds: Array) -> Array:
    """Thresholds × words × columns, with a bit set for each pixel above the threshold."""
    height, width = plane.shape
    packed = np.zeros((len(thresholds), (height + WORD - 1) // WORD, width), np.int64)
    for row in range(height):
        values, bit = plane[row], 1 << (row % WORD)
        for index, threshold in enumerate(thresholds):
            words = packed[index, row // WORD]
            for i in range(width):
                words[i] |= bit if values[i] > threshold else 0
    return packed


@kernel
def _survey(packed: Array, within: Array, pixels: int) -> Array:
    """For each threshold and side: the blobs' number, their sum of area × compactness, and their area."""
    most = pixels + within.shape[1] + 2  # a run a pixel, one below each column, and one at each end
    runs = np.empty((5, most), np.uint32)
    places, columns, blobs, firsts = runs[0], runs[1], runs[2], runs[3]
    stride = WORD * len(within)
    totals = np.zeros((3, len(packed), 2))
    for index in range(len(packed)):
        light = packed[index]
        last = _link_runs(light, within, runs)
        count = _number_blobs(blobs[: last + 1], firsts)
        areas, reaches = _measure(places[1 : last + 2], columns[1:], blobs[1:], count, stride)
        for blob in range(count):
            column = columns[firsts[blob]]
            row = np.uint32(places[firsts[blob]] - column * stride)
            word, bit = np.uint32(row // WORD), row % WORD
            if within[word, column] >> bit & 1:
                side = ~light[word, column] >> bit & 1
                totals[0, index, side] += 1
                totals[1, index, side] += np.sqrt(reaches[blob] * areas[blob])
                totals[2, index, side] += areas[blob]
    return totals


@kernel
def _link_runs(light: Array, within: Array, runs: Array) -> int:
    """Number the runs and point each at an earlier run of its blob, or at itself. Returns the last number."""
    places, columns, parents, ones, others = runs[0], runs[1], runs[2], runs[3], runs[4]
    depth, width = light.shape
    left_starts, left_counts = np.zeros(depth, np.int64), np.zeros(depth, np.uint32)
    last = waiting = 0
    for column in range(width):
        light_above, known_above = 1, 0  # which no pixel is, so that each column starts a run
        for word in range(depth):
            known = within[word, column]
            bits = light[word, column] & known
            starts = (bits ^ (bits << 1 | light_above)) | (known ^ (known << 1 | known_above))
            light_above, known_above = bits >> (WORD - 1) & 1, known >> (WORD - 1) & 1
            before, remaining = last, starts
            while remaining:
                last += 1
                run = np.uint32(last)
                places[run] = (column * depth + word) * WORD + set_bits(~remaining & (remaining - 1))
                columns[run], parents[run] = column, run
                remaining &= remaining - 1
            if column:
                alike = ~(bits ^ light[word, column - 1]) & known & within[word, column - 1]
                left, left_before = left_starts[word], left_counts[word]
                contacts = alike & (starts | left)
                while contacts:
                    upto = contacts ^ (contacts - 1)
                    run = np.uint32(before + set_bits(starts & upto))
                    own, met = parents[run], parents[np.uint32(left_before + set_bits(left & upto))]
                    parents[run] = met
                    ones[np.uint32(waiting)], others[np.uint32(waiting)] = own, met
                    waiting += (own != run) & (own != met)
                    contacts &= contacts - 1
            left_starts[word], left_counts[word] = starts, before
    places[last + 1] = width * depth * WORD
    for pair in range(waiting):
        one, other = _root(parents, ones[pair]), _root(parents, others[pair])
        parents[max(one, other)] = min(one, other)
    return last


@kernel
def _root(parents: Array, run: np.uint32) -> np.uint32:
    root = parents[parents[run]]
    while parents[root] != root:
        parents[root] = parents[parents[root]]
        root = parents[root]
    parents[run] = root
    return root


@kernel
def _number_blobs(parents: Array, firsts: Array) -> int:
    """Replace each run's parent by its blob's number, and note each blob's first run. Returns their count."""
    count = np.uint32(0)
    for run in range(1, len(parents)):
        parent = parents[run]
        parents[run], firsts[count] = count, run
        parents[run] = parents[parent]
        count = np.uint32(count + (parent == run))
    return int(count)


@kernel
def _measure(places: Array, columns: Array, blobs: Array, count: int, stride: int) -> tuple[Array, Array]:
    """Each blob's area, and its greatest squared distance from its centroid, which some run's end has."""
    ends, sums = places[1:], np.zeros((count, 3), np.int64)
    for run in range(len(ends)):
        blob, column, place, end = (blobs[run], np.int64(columns[run]), np.int64(places[run]), np.int64(ends[run]))
        sums[blob, 0] += end - place
        sums[blob, 1] += (end - place) * column
        sums[blob, 2] += (end - place) * (place + end - 1 - 2 * column * stride)  # twice the sum of its rows
    centroids, reaches = np.empty((count, 2)), np.zeros(count)
    for blob in range(count):
        centroids[blob, 0], centroids[blob, 1] = (sums[blob, 1] / sums[blob, 0], sums[blob, 2] / sums[blob, 0] / 2)
    for run in range(len(ends)):
        blob, column = blobs[run], np.int64(columns[run])
        top, bottom = places[run] - column * stride, ends[run] - 1 - column * stride
        across, down = column - centroids[blob, 0], max(centroids[blob, 1] - top, bottom - centroids[blob, 1])
        reaches[blob] = max(reaches[blob], across * across + down * down)
    return sums[:, 0], reaches
