"""Pulse-coupled networks: one neuron a pixel, which fires when its state passes its threshold.

    state     ← f · state + input + link,  or  f · state + input · (1 + link)  where the input modulates it
    threshold ← g · threshold + h · fired
    fired     ← state > threshold

The link counts the neighbours that have just fired, those at the corners by half. A pulse travels one pixel
an iteration, so the kernel takes a block through every iteration, each a row behind the last, and large images
stay in the cache. It walks the image as one long row, with a silent neuron between rows.
"""

import math
from typing import NamedTuple

import numpy as np

from villi.arrays import Array, Plane, Region, Stack
from villi.transforms.kernel import as_stack, kernel

FIRST_THRESHOLD = 1.0
SILENT = 1e38  # the threshold of a neuron that never fires
MOST_ITERATIONS = 200  # a silent threshold that decays by 0.7 is still far above any state
LINE = 16  # neurons in a cache line
BLOCK = 2048  # neurons that stay in the first-level cache


class Network(NamedTuple):
    state_decay: float  # f
    threshold_decay: float  # g
    threshold_jump: float  # h
    modulated: bool


def firing_shares(stimuli: Array, network: Network, iterations: int, inside: Region | None = None) -> Array:
    """For …×H×W stimuli, the share of the neurons that fires at each iteration. There are none outside `inside`."""
    counts, _ = _run(stimuli, network, iterations, inside)
    neurons = math.prod(stimuli.shape[-2:]) if inside is None else np.count_nonzero(inside)
    return counts.reshape(*stimuli.shape[:-2], iterations) / neurons


def pulse_image(stimulus: Plane, network: Network, iteration: int, inside: Region | None = None) -> Region:
    """The neurons that fire at one iteration, counted from 1."""
    return _run(stimulus, network, iteration, inside)[1]


def _run(stimuli: Array, network: Network, iterations: int, inside: Region | None) -> tuple[Array, Region]:
    """Each stimulus's counts of pulses, and the last pulses of the last one."""
    height, width = stimuli.shape[-2:]
    neurons = _aligned_zeros(3, (height + 3) * (width + 1))
    fired = np.empty((2, height + 3, width + 1), np.uint8)
    living = np.ones((height, width), bool) if inside is None else np.ascontiguousarray(inside)
    counts = np.zeros((math.prod(stimuli.shape[:-2]), iterations), np.int64)
    _stimulate(as_stack(stimuli, np.float32), living, neurons, fired, np.array(network, np.float32), counts)
    return counts, fired[iterations % 2, 1 : height + 1, 1:].view(bool)


def _aligned_zeros(rows: int, length: int) -> Array:
    """Rows of at least that length, each starting a cache line."""
    size = rows * -(-length // LINE) * LINE
    spare = np.zeros(size + LINE, np.float32)
    return spare[-spare.ctypes.data // spare.itemsize % LINE :][:size].reshape(rows, -1)


@kernel
def _stimulate(stimuli: Stack, living: Region, neurons: Array, pulses: Array, network: Array, counts: Array) -> None:
    """`neurons` holds rows of inputs, states and thresholds, which each stimulus uses in turn."""
    height, width = living.shape
    for index in range(len(stimuli)):
        pulses[:] = 0
        for y in range(height):
            first = (y + 1) * (width + 1)
            neurons[1, first], neurons[2, first] = 0, SILENT
            for x in range(width):
                at = np.uintp(first + 1 + x)
                neurons[0, at], neurons[1, at] = stimuli[index, y, x], 0
                neurons[2, at] = np.float32(FIRST_THRESHOLD) if living[y, x] else np.float32(SILENT)
        _iterate(neurons, pulses, network, counts[index])


@kernel
def _iterate(flat: Array, pulses: Array, network: Array, counts: Array) -> None:
    state_decay, threshold_decay, jump, modulated = network[0], network[1], network[2], network[3]
    fired, stride = pulses.reshape(2, -1), pulses.shape[2]
    start, end, lag = stride + 1, fired.shape[1] - 2 * stride, (stride // LINE + 1) * LINE
    iterations, half_links = len(counts), np.empty(BLOCK, np.uint8)
    for front in range(0, end + iterations * lag, BLOCK):
        for step in range(iterations):
            first, last = max(start, front - step * lag), min(end, front + BLOCK - step * lag)
            if first >= last:
                continue
            drive, state, threshold = flat[0, first:last], flat[1, first:], flat[2, first:]
            before, now = fired[step % 2], fired[1 - step % 2, first:]
            above, level, below = before[first - start :], before[first - 1 :], before[first + stride - 1 :]
            for i in range(len(drive)):  # apart, so that it runs on whole vectors of bytes
                edges = above[i + 1] + level[i] + level[i + 2] + below[i + 1]
                half_links[i] = 2 * edges + above[i] + above[i + 2] + below[i] + below[i + 2]
            count = np.int32(0)
            for i in range(len(drive)):
                link = np.float32(0.5) * np.float32(half_links[i])
                charge = state_decay * state[i] + drive[i] + (link * drive[i] if modulated else link)
                limit = threshold_decay * threshold[i] + jump * np.float32(level[i + 1])
                state[i], threshold[i], now[i] = charge, limit, charge > limit
                count = np.int32(count + (charge > limit))
            counts[step] += count
