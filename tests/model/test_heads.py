import numpy as np
import pytest

from villi.data.dataset import Box
from villi.grids.encoder import Cells, Grid
from villi.grids.view import PLANE, Placement
from villi.model import descent
from villi.model.calibration import softmax
from villi.model.fitting import Example, Fitting, fit_head
from villi.model.head import Head
from villi.model.pooling import Pooling, pooled, suspicion

WHOLE = Placement((96, 96), Box(0, 0, 96, 96), np.zeros((PLANE, PLANE), np.uint8))


def grid(seed, lesion=np.s_[:0]):
    features = np.random.default_rng(seed).normal(size=(12, 12, 10))
    features[lesion] += np.eye(10)[3] * 4
    return Grid((Cells.of(features),), WHOLE)


def test_the_slopes_of_the_network_are_those_of_its_scores():
    random, frames = np.random.default_rng(0), [grid(seed).layers[0] for seed in range(2)]
    weights = Head.untrained(frames, 3, random).weights
    weights |= {name: random.normal(0, 0.1, weights[name].shape).astype(np.float32) for name in ("score", "frame")}
    scores, backward = Head(weights).forward(frames)
    wanted = random.normal(size=scores.shape).astype(np.float32)
    for name, slope in backward(wanted.copy()).items():
        step = 1e-3 * slope / np.linalg.norm(slope)
        ahead, behind = (Head(weights | {name: weights[name] + sign * step}).forward(frames)[0] for sign in (1, -1))
        assert np.sum((ahead - behind) * wanted) / 2 == pytest.approx(np.sum(slope * step), rel=0.05), name


def test_the_slopes_of_a_marked_frame_are_those_of_the_log_and_dice_losses():
    truth = np.kron(np.random.default_rng(0).integers(-1, 3, (24, 24)), np.ones((4, 4), int))
    scores, known = np.random.default_rng(1).normal(size=(24, 24, 3)), truth[::4, ::4] >= 0

    def loss(scores):
        found, labels = softmax(scores)[known], truth[::4, ::4][known]
        marked = 1 - found[:, 0]
        overlap = (2 * marked @ (labels > 0) + 1) / (marked.sum() + np.sum(labels > 0) + 1)
        return -np.log(found[np.arange(len(labels)), labels]).mean() - descent.OVERLAP * overlap

    slopes = descent._slopes(scores, Example([], 1, 0, truth), grid(0), 0)
    assert loss(scores + 1e-3 * slopes) - loss(scores) == pytest.approx(1e-3 * np.sum(slopes**2), rel=0.01)


@pytest.mark.parametrize("marked", [0, 1, 8])
def test_a_bags_label_finds_the_frame_and_the_place_that_earned_it(marked):
    place = np.s_[2:6, 6:10]
    examples = [
        Example(
            [[grid(8 * bag + each, place if bag % 2 and not each else np.s_[:0])] for each in range(8)], bag % 2, bag
        )
        for bag in range(12)
    ]
    truth = np.zeros((12, 12), int)
    truth[place] = 1
    examples += [Example([[grid(500 + each, place)]], 1, 99 + each, truth) for each in range(marked)]
    odds = suspicion(fit_head(examples, 0, Fitting(classes=2, healthy=0)).scores(grid(600, place).layers[0]), 0)
    row, column = np.array(np.unravel_index(odds.argmax(), odds.shape)) * 12 // len(odds)
    assert truth[row, column]


def test_pooling_takes_a_share_so_that_length_changes_nothing():
    parts = np.random.default_rng(0).normal(size=(20, 3))
    assert pooled(np.tile(parts, (7, 1)), 0, 0.1) == pytest.approx(pooled(parts, 0, 0.1))
    assert suspicion(pooled(parts, 0, 0.1), 0) == pytest.approx(np.sort(suspicion(parts, 0))[-2:].mean())


def test_a_disease_is_the_likeliest_class_just_over_the_threshold():
    wholes = np.random.default_rng(0).normal(size=(200, 4))
    found = Pooling(sharpness=0.3, threshold=1.2).probabilities(wholes, 2)
    assert np.array_equal(found.argmax(axis=1) != 2, suspicion(wholes, 2) > 1.2)


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    odds = random.normal(0, 2, 20_000)
    labels = (random.random(len(odds)) < 1 / (1 + np.exp(-odds))).astype(int)
    _, found = Pooling.fit(np.column_stack([0 * odds, 4 * odds + 3]), labels, np.ones(len(odds)), 0)
    assert (found.sharpness, found.threshold) == pytest.approx((0.25, 3), rel=0.08)
