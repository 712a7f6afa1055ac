import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

import villi
from tests.textures import disc, sample, texture
from villi.data.pixels import as_pixels, stacked
from villi.descriptors.joined import split_joined
from villi.descriptors.registry import as_classified, create, parse_recipe, recipe_name
from villi.descriptors.sample import Sample
from villi.model.classifier import Training, even_weights
from villi.model.views import AREAS, PENALTY, regress_views, view_votes

SMALL = "ladder+dinov2:size=56"
LABELS = np.arange(12) % 2
IMAGES = [texture((64, 64, 3), grain=1 + 3 * label, seed=seed) for seed, label in enumerate(LABELS)]


@pytest.fixture(scope="module")
def joined(require):
    method = create("ladder+dinov2", size=56)
    try:
        method.feature_names()
    except villi.VilliError as error:
        require(False, f"needs DINOv2's weights: {error}")
    return method


@pytest.fixture(scope="module")
def fitted(joined):
    return villi.TextureClassifier(SMALL).fit(IMAGES[:8], LABELS[:8])


@pytest.mark.parametrize(
    ("text", "classifier", "expected"),
    [
        ("ladder+dinov2", None, ["ladder+dinov2"]),
        ("dinov2-layers:size=112+lbp+ladder", None, ["lbp", "ladder+dinov2:size=112"]),
        ("ladder+dinov2", "knn", ["ladder", "dinov2"]),
        ("lbp+dinov2", None, ["lbp", "dinov2"]),
    ],
)
def test_only_ladder_and_dinov2_with_their_own_classifiers_become_one(text, classifier, expected):
    assert list(map(str, as_classified(parse_recipe(text), classifier))) == expected


@pytest.mark.parametrize("images", [5, 40], ids=["fewer views than features", "more"])
def test_the_views_vote_as_a_weighted_ridge_regression_does(images):
    features, labels = np.random.default_rng(0).normal(3, 2, (images, 3 * 20)), np.arange(images) % 3
    training = Training(features.astype(np.float32), labels, np.arange(images))
    views = features.reshape(-1, 20)
    points = views / views.std(axis=0) / np.sqrt(20)
    weights = np.outer(even_weights(labels, training.groups), AREAS).ravel()
    each = Ridge(PENALTY).fit(points, np.eye(3)[labels.repeat(3)], weights).predict(points)
    expected = np.average(each.reshape(images, 3, 3), axis=1, weights=AREAS) - 1 / 3
    found = view_votes(training.features, *regress_views(training, np.arange(images)))
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_the_features_are_those_of_the_parts_and_of_a_copy(joined):
    image = sample(IMAGES[0])
    ladder, copy, layers = split_joined(joined.measure(image)[None])
    np.testing.assert_array_equal(ladder[0], create("ladder").measure(image))
    np.testing.assert_array_equal(layers[0], create("dinov2-layers", size=56).measure(image))
    assert not np.allclose(copy, ladder, atol=0.01)
    assert len(set(joined.feature_names())) == joined.length == 2 * 2153 + 9216


def test_storage_stacking_and_what_lies_outside_a_mask_do_not_matter(joined):
    alone, inside = [joined.measure(sample(image)) for image in IMAGES[:2]], disc()
    np.testing.assert_array_equal(joined.measure(sample(IMAGES[0] / 255)), alone[0])
    together = joined.measure(Sample(stacked([as_pixels(image) for image in IMAGES[:2]])))
    np.testing.assert_allclose(together, alone, atol=1e-3)
    masked = joined.measure(sample(IMAGES[0], inside))
    np.testing.assert_array_equal(joined.measure(sample(IMAGES[0] * inside[..., None], inside)), masked)


@pytest.mark.parametrize("shape", [(32, 32), (33, 700, 3)])
def test_any_shape_gives_finite_features(joined, shape):
    assert np.isfinite(joined.measure(sample(texture(shape)))).all()


@pytest.mark.parametrize("method", [SMALL, "dinov2-layers:size=56"])
@pytest.mark.parametrize("count", [2, 4])
def test_one_or_two_images_a_class_are_enough(joined, method, count):
    assert villi.TextureClassifier(method).fit(IMAGES[:count], LABELS[:count]).score(IMAGES[8:], LABELS[8:]) == 1


def test_the_network_decides_where_the_ladder_cannot(joined):
    """A quarter turn leaves the ladder as it is."""
    stripes = [texture((8, 64), seed=seed).repeat(8, axis=0) for seed in range(12)]
    images = [np.rot90(image, label) for image, label in zip(stripes, LABELS, strict=True)]
    assert villi.TextureClassifier(SMALL).fit(images[:8], LABELS[:8]).score(images[8:], LABELS[8:]) == 1


def test_row_order_and_threads_change_nothing(fitted):
    with threadpool_limits(1):
        other = villi.TextureClassifier(SMALL, n_jobs=1).fit(IMAGES[7::-1], LABELS[7::-1])
    np.testing.assert_allclose(other.predict_proba(IMAGES[8:]), fitted.predict_proba(IMAGES[8:]), atol=1e-6)


def test_a_saved_model_predicts_the_same_without_scikit_learn(fitted, tmp_path):
    fitted.save(tmp_path / "model.villi")
    loaded = villi.load(tmp_path / "model.villi")
    assert loaded.name == recipe_name(parse_recipe(SMALL))
    np.testing.assert_allclose(loaded.predict_proba(IMAGES[8:]), fitted.predict_proba(IMAGES[8:]), atol=1e-6)
    assert np.allclose(loaded.magnification(IMAGES[8:]), 1, atol=0.3)
    code = (
        f"import sys, numpy, villi; villi.load({str(tmp_path / 'model.villi')!r}).predict(numpy.zeros((1, 32, 32)));"
        "print({'sklearn', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
