import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import villi
from tests.studies import grain_images
from tests.textures import disc
from villi.model.knn import Knn

IMAGES, LABELS, PATIENTS = grain_images()


def texton_features(jobs=None):
    return villi.descriptor("fractal-mr8", n_jobs=jobs).fit_transform(IMAGES[:12], LABELS[:12])


def test_a_group_gives_its_features_side_by_side_with_names():
    joined = villi.descriptor("paper").set_output(transform="pandas").fit_transform(IMAGES[:12], LABELS[:12])
    assert joined.columns.is_unique
    np.testing.assert_array_equal(joined.filter(regex="^lbp__"), villi.descriptor("lbp").transform(IMAGES[:12]))
    np.testing.assert_array_equal(joined.filter(regex="^fractal-mr8__"), texton_features())


def test_textons_must_be_fitted_and_their_number_follows_the_labels():
    with pytest.raises(NotFittedError):
        villi.descriptor("fractal-mr8").transform(IMAGES)
    assert texton_features().shape == (12, 30)
    assert villi.descriptor("fractal-mr8").fit_transform(IMAGES[:3]).shape == (3, 40)


@pytest.mark.filterwarnings("ignore:this was fitted with masks")
def test_masks_are_honoured_everywhere():
    masks = [disc((40, 40), 17)] * len(IMAGES)
    spoiled = [image * mask[..., None] for image, mask in zip(IMAGES, masks, strict=True)]
    as_alpha = [np.dstack([image, mask * np.uint8(255)]) for image, mask in zip(IMAGES, masks, strict=True)]
    transformer = villi.descriptor("fractal-mr8")
    np.testing.assert_array_equal(
        transformer.fit_transform(spoiled, LABELS, masks), transformer.fit_transform(as_alpha, LABELS)
    )
    model = villi.TextureClassifier("lbp").fit(spoiled, LABELS, masks=masks)
    np.testing.assert_array_equal(model.predict_proba(spoiled, masks=masks), model.predict_proba(as_alpha))
    assert model.score(spoiled, LABELS, masks=masks) > 0.9


def test_parameters_survive_clone_pickle_and_a_change_of_method():
    original = villi.descriptor("lbp:neighbours=4", radius=2)
    copy = pickle.loads(pickle.dumps(clone(original)))
    assert copy.get_params() == original.get_params()
    assert (copy.get_params()["radius"], copy.get_params()["colour"]) == (2, False)
    assert copy.transform(IMAGES[:1]).shape == (1, 15)
    assert clone(villi.descriptor("lbp")).set_params(method="dtcwt").transform(IMAGES[:1]).shape == (1, 216)
    with pytest.raises(ValueError, match="no parameter 'size'"):
        copy.set_params(size=3)


def test_a_search_varies_a_method_s_parameters_in_a_pipeline():
    pipeline = make_pipeline(villi.descriptor("lbp"), StandardScaler(), LogisticRegression())
    search = GridSearchCV(pipeline, {"descriptor__radius": [1, 15]}, cv=GroupKFold(2)).fit(
        IMAGES, LABELS, groups=PATIENTS
    )
    assert search.best_params_ == {"descriptor__radius": 1}
    assert search.best_score_ > 0.9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("routed", [True, False])
def test_groups_reach_the_inner_folds_of_a_search(monkeypatch, routed):
    sizes, fit = [], Knn.fit

    def spy(method, training):
        sizes.append(set(np.bincount(training.groups)))
        return fit(method, training)

    monkeypatch.setattr(Knn, "fit", spy)
    with sklearn.config_context(enable_metadata_routing=routed):
        search = GridSearchCV(
            villi.TextureClassifier(), {"method": ["lbp", "ltp"]}, cv=GroupKFold(2), error_score="raise"
        )
        table = pd.DataFrame({"image": list(IMAGES), "patient": PATIENTS})
        search.fit(IMAGES if routed else table, LABELS, groups=PATIENTS)
    assert sizes == [{3}] * 5


def test_a_search_that_keeps_the_groups_to_itself_is_named():
    with pytest.warns(UserWarning, match="by image"):
        GridSearchCV(villi.TextureClassifier("lbp"), {}, cv=GroupKFold(2)).fit(IMAGES, LABELS, groups=PATIENTS)


def test_labels_may_be_a_column_but_not_of_another_length_or_kind():
    column = pd.DataFrame({"label": LABELS})
    model = villi.TextureClassifier("lbp").fit(IMAGES, column, groups=np.array(PATIENTS)[:, None])
    assert model.score(IMAGES, column) == model.score(IMAGES, LABELS) > 0.9
    for labels, cause in (LABELS[:1], "but 1 labels"), (range(len(IMAGES)), "the classes like"):
        with pytest.raises(villi.VilliError, match=cause):
            model.score(IMAGES, labels)


@pytest.mark.parametrize("method", ["fractal-mr8", "ladder", "lbp+dtcwt"])
def test_row_order_class_names_and_workers_change_nothing(method):
    order = np.random.default_rng(0).permutation(len(IMAGES))
    renamed = {"coarse": 2, "fine": 1, "medium": 0}
    first = villi.TextureClassifier(method, n_jobs=1).fit(IMAGES, LABELS, groups=PATIENTS)
    second = villi.TextureClassifier(method, n_jobs=4)
    second.fit(
        [IMAGES[i] for i in order], [renamed[LABELS[i]] for i in order], groups=[PATIENTS[i][::-1] for i in order]
    )
    np.testing.assert_allclose(first.predict_proba(IMAGES), second.predict_proba(IMAGES)[:, ::-1], atol=1e-9)
    assert [renamed[label] for label in first.predict(IMAGES)] == second.predict(IMAGES).tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_pools_give_the_same_numbers():
    expected = texton_features()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(texton_features, [2] * 4))
    if "fork" in multiprocessing.get_all_start_methods():
        with multiprocessing.get_context("fork").Pool(2) as pool:
            results += pool.map_async(texton_features, [1, 2]).get(120)
    for result in results:
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["a"] * 3, "at least two classes"),
        (["a", "b"], "3 images but 2 labels"),
        (["a", None, "b"], "None for image 1"),
    ],
)
def test_bad_labels_are_named(labels, message):
    with pytest.raises(villi.VilliError, match=message):
        villi.TextureClassifier("lbp").fit(IMAGES[:3], labels)


def test_masks_that_a_scorer_drops_are_missed_and_those_in_alpha_are_not(recwarn):
    masks = [disc((40, 40), 18)] * len(IMAGES)
    model = villi.TextureClassifier("lbp").fit(IMAGES, LABELS, masks=masks)
    carried = list(map(villi.with_mask, IMAGES, masks, strict=False))
    alike = villi.TextureClassifier("lbp").fit(carried, LABELS).predict_proba(carried)
    np.testing.assert_array_equal(model.predict_proba(IMAGES, masks), alike)
    assert model.assessed(IMAGES, masks).mean() > 0.9
    assert not recwarn
    with pytest.warns(UserWarning, match="with_mask"):
        model.predict(IMAGES)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: villi.check(IMAGES), "or the path of a file"),
        (lambda: villi.predict(villi.TextureClassifier(), "a.png"), "can `save`"),
        (lambda: villi.evaluate("labels.csv", n_jobs=2), "no option 'n_jobs'.* jobs"),
        (lambda: villi.train("labels.csv", repeats=2), "no option 'repeats'"),
    ],
)
def test_an_argument_of_the_wrong_kind_is_named(call, message):
    with pytest.raises(villi.VilliError, match=message):
        call()


def test_classes_may_be_fractions():
    grades = [{"fine": 0.5, "medium": 1.5, "coarse": 2.5}[label] for label in LABELS]
    assert villi.TextureClassifier("lbp").fit(IMAGES, grades).score(IMAGES, grades) > 0.9
