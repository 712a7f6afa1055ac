import subprocess
import sys
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy import ndimage

import villi
from tests.textures import sample, texture
from villi.descriptors.ladder import Ladder
from villi.model import rung_space
from villi.model.classifier import Training
from villi.model.rungs import Rungs

LADDER = Ladder()
pytestmark = pytest.mark.filterwarnings("error")


def novelty(model, features):
    return model.judge(LADDER, features)[2]


def material(label, seed, zoom=1.0, side=112):
    """Clouds, dark spots or dark winding lines, with the same mean and contrast."""
    noise = ndimage.gaussian_filter(np.random.default_rng([label, seed]).normal(size=(side, side)), 3 * zoom)
    noise /= noise.std()
    shape = [noise, -noise.clip(0.7), np.tanh(2 * abs(noise))][label]
    return np.clip(0.55 + 0.1 * (shape - shape.mean()) / shape.std(), 0, 1)


def measured(images):
    return np.array([LADDER.measure(sample(image)) for image in images])


def materials(count, first_seed=0, **view):
    labels = np.arange(count) % 3
    return measured(material(label, seed, **view) for seed, label in enumerate(labels, first_seed)), labels


def fit(features, labels, groups=None):
    return Rungs.fit(LADDER, Training(features, labels, np.arange(len(labels)) if groups is None else groups))


@pytest.fixture(scope="module")
def model():
    return fit(*materials(45))


@pytest.mark.parametrize("zoom", [0.5, 0.8, 1, 1.4, 2.5])
def test_it_finds_the_class_and_the_magnification(model, zoom):
    features, labels = materials(18, 100, zoom=zoom, side=round(112 * max(zoom, 1)))
    np.testing.assert_array_equal(model.probabilities(LADDER, features).argmax(axis=1), labels)
    assert np.median(model.magnification(LADDER, features)) == pytest.approx(zoom, rel=0.15)
    assert np.median(novelty(model, features)) < 1


def test_what_is_unlike_the_training_set_is_novel(model):
    squares = (np.indices((112, 112)) // 8).sum(axis=0) % 2 * 0.8
    strangers = [squares, np.full((112, 112), 0.55)]
    assert (novelty(model, measured(strangers)) > 1).all()
    assert (novelty(model, materials(30, 100)[0]) < 1).all()


def test_a_model_of_grey_images_ignores_colour(model):
    features = materials(9, 100)[0]
    hues = ["red_green" in name or "green_blue" in name for name in LADDER.feature_names()]
    tinted = np.where(hues, measured([texture((112, 112, 3))]), features)
    np.testing.assert_allclose(model.probabilities(LADDER, tinted), model.probabilities(LADDER, features), atol=1e-5)


def test_turns_and_mirrors_leave_the_probabilities_alone(model):
    image = (material(0, 100) + material(1, 100))[:, :101] / 2
    found = model.probabilities(LADDER, measured([image, np.rot90(image), image[::-1], image.T]))
    assert found.max() < 0.999
    np.testing.assert_allclose(found, found[[0] * 4], atol=1e-4)


def test_absent_rungs_are_never_read(model):
    features, labels = materials(12, 100, side=48)
    names, changed = LADDER.feature_names(), features.copy()
    changed[:, names.index("rung5_fine_gradient_mean") : names.index("red_green_mean")] = 7
    for judge in model.probabilities, model.magnification, lambda _, rows: novelty(model, rows):
        np.testing.assert_allclose(judge(LADDER, changed), judge(LADDER, features), atol=1e-6)
    on_small, on_changed = (fit(each, labels).probabilities(LADDER, features) for each in (features, changed))
    np.testing.assert_allclose(on_changed, on_small, atol=1e-5)


def test_one_rung_is_enough(model):
    speck = np.zeros((112, 112), bool)
    speck[50:60, 50:60] = True
    features = LADDER.measure(sample(material(1, 100), speck))[None]
    assert features[0, -8:].sum() == 1
    assert model.probabilities(LADDER, features).sum() == pytest.approx(1)
    assert np.isfinite(model.magnification(LADDER, features)).all()


def test_probabilities_are_calibrated_under_equal_class_weights(monkeypatch):
    """The classes overlap, and one has three times as many images."""
    monkeypatch.setattr(rung_space, "LANDMARKS", 128)

    def blends(labels, first_seed):
        shares = np.random.default_rng(first_seed).normal(0.4 + 0.2 * labels, 0.15).clip(0, 1)
        return measured(
            share * material(1, seed, 0.5, 40) + (1 - share) * material(2, seed, 0.5, 40)
            for seed, share in enumerate(shares, first_seed)
        )

    labels, tested = (np.arange(400) % 4 == 0).astype(np.intp), np.arange(400) % 2
    found = fit(blends(labels, 0), labels).probabilities(LADDER, blends(tested, 1000))
    right = np.mean(found.argmax(axis=1) == tested)
    assert 0.6 < right < 0.85
    assert found.max(axis=1).mean() == pytest.approx(right, abs=0.07)
    assert found[:, 1].mean() == pytest.approx(0.5, abs=0.1)


def test_labels_that_only_name_the_patient_give_little_confidence():
    patients = np.arange(96) // 4
    features = measured(texture((48, 48), grain=1 + patient % 7, seed=patient) for patient in patients)
    by_patient, by_image = fit(features, patients % 2, patients), fit(features, patients % 2)
    assert by_patient.validation < 0.7
    assert by_image.validation > 0.95
    strangers = measured(texture((48, 48), grain=1 + seed % 7, seed=seed) for seed in range(100, 130))
    assert by_patient.probabilities(LADDER, strangers).max(axis=1).mean() < 0.7


@pytest.mark.parametrize("groups", [[0, 1], [0, 0], [0, 1, 2], [0, 0, 0, 1, 1, 1], [0, 1, 2, 3, 4, 2]])
def test_tiny_training_sets_and_classes_with_one_patient(groups):
    features, labels = materials(len(groups))
    fitted = fit(features, labels, np.array(groups))
    np.testing.assert_array_equal(fitted.probabilities(LADDER, features).argmax(axis=1), labels)
    assert (novelty(fitted, features) < 1).all()


def test_identical_images_give_even_odds():
    features = measured([np.full((40, 40), 0.5)] * 10)
    np.testing.assert_allclose(fit(features, np.arange(10) % 2).probabilities(LADDER, features), 0.5, atol=1e-3)


def test_no_images_give_no_rows(model):
    assert model.probabilities(LADDER, materials(1)[0][:0]).shape == (0, 3)


def test_memory_and_the_model_do_not_grow_with_the_training_set(monkeypatch):
    monkeypatch.setattr(rung_space, "LANDMARKS", 64)
    (features, labels), peaks = materials(30), []
    for copies in 20, 100:
        many = np.tile(features, (copies, 1)), np.tile(labels, copies), np.zeros(30 * copies, np.intp)
        tracemalloc.start()
        assert len(fit(*many).landmarks) == 64
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_it_imports_neither_scikit_learn_nor_pandas():
    code = "import sys, villi.model.rungs; print({'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_real_tissue_at_another_distance(real_data):
    rows = [line.split(",") for line in (real_data / "laryngeal" / "labels.csv").read_text().split()[1::4]]
    names, labels, folds = np.array(rows).T
    images = [villi.read_image(real_data / "laryngeal" / name) for name in names]
    fitted = villi.TextureClassifier("ladder", n_jobs=1).fit(
        [image for image, fold in zip(images, folds, strict=True) if fold == "1"], labels[folds == "1"]
    )
    far = [cv2.resize(image, (71, 71), interpolation=cv2.INTER_AREA) for image in images]
    assert np.mean((fitted.predict(far) == labels)[folds == "2"]) > 0.9


def test_a_magnification_far_outside_the_training_set_is_novel(model):
    assert (novelty(model, materials(18, 100)[0]) < 1).all()
    assert (novelty(model, materials(18, 100, zoom=6, side=672)[0]) > 1).all()
