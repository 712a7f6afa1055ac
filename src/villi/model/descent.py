"""Train the network of a head by gradient descent, on marked frames and on healthy ones."""

from collections.abc import Generator, Sequence

import numpy as np

from villi.arrays import Array, Vector
from villi.grids.encoder import Grid
from villi.model.calibration import softmax
from villi.model.classifier import even_weights
from villi.model.examples import Example, Fitting
from villi.model.head import Head, Weights
from villi.model.pooling import suspicion

BATCH = 8  # frames
PASSES, FEWEST_STEPS, MOST_STEPS = 4, 60, 320  # over the grids, within these limits
DROPOUT = 0.2, 0.4  # the share of features that a frame lacks, at those limits; a short run cannot bear much
RATE, WARM_UP = 6e-3, 0.07  # Adam's largest step, and the share of the steps that rise to it
DECAY, MOMENTA = 0.05, (0.9, 0.99)
OVERLAP = 1.5  # the weight of the Dice loss beside the log loss
MOST_STANDARDISED = 100  # grids that the features' spread is taken from


def fit_network(examples: Sequence[Example], layer: int, fitting: Fitting, start: Head | None) -> Head:
    random, healthy = np.random.default_rng(fitting.seed), fitting.healthy
    places = [(frame, number) for example in examples for frame in example.frames for number in range(len(frame))]
    steps = fitting.steps or min(max(PASSES * len(places) // BATCH, FEWEST_STEPS), MOST_STEPS)
    if start is None:
        drawn = random.permutation(len(places))[:MOST_STANDARDISED]
        start = Head.untrained(
            [places[each][0][places[each][1]].layers[layer] for each in drawn], fitting.classes, random
        )
    head = Head({name: value.copy() for name, value in start.weights.items()})
    chances = even_weights(*(np.array([getattr(each, name) for each in examples]) for name in ("label", "group")))
    dropout = np.interp(steps, (FEWEST_STEPS, MOST_STEPS), DROPOUT)
    adam = _adam(head.weights, steps)
    next(adam)
    for draws in _drawn(chances, steps, random):
        batch = [examples[each] for each in draws]
        frames = [each.frames[random.integers(len(each.frames))] for each in batch]
        grids = [frame[random.integers(len(frame))] for frame in frames]
        gains = (random.random((BATCH, len(head.weights["unit"]))) > dropout) / np.float32(1 - dropout)
        scores, backward = head.forward([grid.layers[layer] for grid in grids], gains)
        slopes = [_slopes(*each, healthy) for each in zip(scores, batch, grids, strict=True)]
        adam.send(backward(np.array(slopes, np.float32) / BATCH))
    return head


def _drawn(chances: Vector, steps: int, random: np.random.Generator) -> Array:
    """Steps × BATCH examples, each as often as its chance says."""
    places = (np.arange(steps * BATCH) + random.random()) / (steps * BATCH) * chances.sum()
    return random.permutation(np.searchsorted(np.cumsum(chances), places).clip(max=len(chances) - 1)).reshape(steps, -1)


def _slopes(scores: Array, example: Example, grid: Grid, healthy: int | None) -> Array:
    """Of one grid's loss, on its scores."""
    target, found = example.target(grid, scores.shape), softmax(scores)
    known = target.sum(axis=2, keepdims=True)
    if not known.any():
        return np.zeros_like(scores)
    by_cell = (found * known - target) / known.sum()
    if healthy is None:
        return by_cell
    if example.truth is None:  # a healthy frame is as wrong as its most suspicious places
        weights = known * softmax(suspicion(scores, healthy).ravel()).reshape(known.shape) + 1e-30
        weights /= weights.sum()
        return by_cell + weights * (softmax((weights * scores).sum(axis=(0, 1))) - np.eye(scores.shape[-1])[healthy])
    well = found[..., healthy, None]
    marked, lesion = (1 - well) * known, known - target[..., healthy, None]
    overlap, total = 2 * (marked * lesion).sum() + 1, marked.sum() + lesion.sum() + 1
    by_overlap = (overlap / total - 2 * lesion) / total * known * well * (found - np.eye(scores.shape[-1])[healthy])
    return by_cell + OVERLAP * by_overlap


def _adam(weights: Weights, steps: int) -> Generator[None, Weights]:
    """Send it each step's slopes (Loshchilov and Hutter 2019)."""
    moments = {name: np.zeros((2, *value.shape), np.float32) for name, value in weights.items()}
    for step in range(1, steps + 2):
        slopes = yield
        rate = RATE * min(step / (WARM_UP * steps), 1 - (step - 1) / steps, 1)
        unbiased = (1 - MOMENTA[1] ** step) ** 0.5 / (1 - MOMENTA[0] ** step)
        for name, slope in slopes.items():
            mean, square = moments[name]
            mean += (1 - MOMENTA[0]) * (slope - mean)
            square += (1 - MOMENTA[1]) * (slope * slope + 1e-20 - square)
            weights[name] *= 1 - rate * DECAY
            weights[name] -= rate * unbiased * mean / (np.sqrt(square) + 1e-8)
