"""The scikit-learn estimators: thin wrappers, imported only when they are asked for."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from villi.arrays import Array, Indices, Matrix, Vector
from villi.data.checks import pictures
from villi.data.collection import Images, as_sources, check_length
from villi.data.names import usual_healthy
from villi.data.overlap import sketch
from villi.data.survey import Facts, survey
from villi.descriptors.extractor import Extractor
from villi.descriptors.measure import measure, or_raise, prepare
from villi.descriptors.registry import (
    DEFAULT,
    Choice,
    Recipe,
    as_classified,
    learns_textons,
    parse_recipe,
    with_parameters,
)
from villi.errors import VilliError
from villi.model.classifier import balanced_accuracy
from villi.model.ensemble import check_settings
from villi.model.folds import join_groups
from villi.model.model import Model
from villi.model.predictor import Measured
from villi.training.patch_model import Sizes, blending_of, patch_model


class MethodEstimator(BaseEstimator):
    """An estimator whose parameters take in those of its method, so that a search can vary them."""

    method: Choice
    n_jobs: int | None
    random_state: int
    _parameters: dict[str, Any]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep=False) | self._implied() | self._parameters

    def set_params(self, **params: Any) -> Self:
        own = {key: params.pop(key) for key in self._get_param_names() if key in params}
        implied = self._implied()
        chosen = {key: value for key, value in self._parameters.items() if key not in implied or value != implied[key]}
        if (chosen or params) and (recipe := _parsed(own.get("method", self.method))):
            with_parameters(recipe, chosen | params)
        self._parameters = chosen | params
        self.__dict__.update(own)
        return self

    def _implied(self) -> dict[str, Any]:
        recipe = _parsed(self.method)
        return asdict(recipe[0]) if len(recipe) == 1 else {}

    def _recipe(self) -> Recipe:
        return with_parameters(parse_recipe(self.method), self._parameters)

    def _check_masks(self, masks: Images | None) -> None:
        """scikit-learn's scorers and `cross_val_predict` hand `masks` to `fit` alone."""
        if masks is None and getattr(self, "_fitted_with_masks", False):
            warnings.warn(
                "this was fitted with masks=, but now gets none. In a search or a cross-validation, let each mask "
                "travel with its image instead: villi.with_mask(image, mask)",
                stacklevel=3,
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


class Descriptor(TransformerMixin, MethodEstimator):
    """Images to features. Make one with `villi.descriptor`."""

    __metadata_request__fit: ClassVar = {"masks": True}
    __metadata_request__transform: ClassVar = {"masks": True}

    def __init__(
        self, method: Choice = DEFAULT, *, n_jobs: int | None = None, random_state: int = 0, **parameters: Any
    ) -> None:
        self.method = method
        self.n_jobs = n_jobs
        self.random_state = random_state
        self._parameters = parameters

    def fit(self, X: Images, y: ArrayLike | None = None, masks: Images | None = None) -> Self:
        """Learn textons, where the method has any: for each class of `y`, or without it a fixed number."""
        check_settings(None, self.random_state)
        sources, trainings = as_sources(_images(X), masks), []
        if self._learns():
            order = _by_digest(list(map(or_raise, survey(sources, jobs=self.n_jobs))))
            labels = None if y is None else _numbered(_flat(y), "labels", len(sources))[1]
            trainings = [(order, labels, self.random_state)]
        self.extractors_ = prepare(self._recipe(), sources, trainings, seed=self.random_state, jobs=self.n_jobs)
        self._fitted_with_masks = masks is not None
        return self

    def transform(self, X: Images, masks: Images | None = None) -> Matrix:
        """Images × features, as float32."""
        self._check_masks(masks)
        return np.hstack(measure(self._extractors(), as_sources(_images(X), masks), jobs=self.n_jobs))

    def fit_transform(self, X: Images, y: ArrayLike | None = None, masks: Images | None = None) -> Matrix:
        images = list(X) if isinstance(X, Iterator) else X
        return self.fit(images, y, masks).transform(images, masks)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        return np.array([name for each in self._extractors() for name in each.feature_names()], object)

    def _learns(self) -> bool:
        return learns_textons(self._recipe())

    def _extractors(self) -> list[Extractor]:
        if not learns_textons(recipe := self._recipe()):
            return [Extractor(method) for method in recipe]
        check_is_fitted(self)
        return self.extractors_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "extractors_") or not self._learns()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = learns_textons(_parsed(self.method))
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class TextureClassifier(ClassifierMixin, MethodEstimator):
    """Images to classes, by one method or several joined (`"ladder+dinov2"`).

    `classifier` is `"knn"`, `"svm"` or `"logistic"`; by default each method has its own. Further keywords
    are the method's parameters.
    """

    __metadata_request__fit: ClassVar = {"groups": True, "masks": True}
    __metadata_request__predict: ClassVar = {"masks": True}
    __metadata_request__predict_proba: ClassVar = {"masks": True}
    __metadata_request__score: ClassVar = {"masks": True}
    _cloned = False  # as scikit-learn's searches and cross-validations do before they fit

    def __init__(
        self,
        method: Choice = DEFAULT,
        *,
        classifier: str | None = None,
        n_jobs: int | None = None,
        random_state: int = 0,
        **parameters: Any,
    ) -> None:
        self.method = method
        self.classifier = classifier
        self.n_jobs = n_jobs
        self.random_state = random_state
        self._parameters = parameters

    def fit(self, X: Images, y: ArrayLike, groups: ArrayLike | None = None, masks: Images | None = None) -> Self:
        """`groups` are the patients: whatever is tuned keeps each one's images together.

        Where `X` is a table with the columns `image` and `patient`, they come from there. That takes them through
        any search, cross-validation or pipeline, which would otherwise keep `groups` to itself.
        """
        if y is None:
            raise VilliError("a classifier requires y to be passed, but the target y is None")
        recipe, sources = as_classified(self._recipe(), self.classifier), as_sources(_images(X), masks)
        classes, labels = _numbered(_flat(y), "labels", len(sources))
        groups = _column(X, "patient") if groups is None else groups
        if groups is None and self._cloned and not get_config()["enable_metadata_routing"]:
            warnings.warn(
                "a search or cross-validation keeps `groups` to itself, so this tunes itself by image. To tune by "
                "patient, let X be a DataFrame with the columns image and patient, or turn on metadata routing",
                stacklevel=2,
            )
        if len(classes) < 2:
            raise VilliError(
                f"every image is labelled {classes.item(0)!r}, which is one class; at least two classes are needed"
            )
        facts = list(map(or_raise, survey(sources, jobs=self.n_jobs)))
        order, joined = _by_digest(facts), pictures(facts)
        if groups is not None:
            joined = join_groups(joined, _numbered(_flat(groups), "groups", len(sources))[1])
        check_settings(self.classifier, self.random_state)
        ordered, seed = [sources[row] for row in order], self.random_state
        extractors = prepare(
            recipe, ordered, [(np.arange(len(order)), labels[order], seed)], seed=seed, jobs=self.n_jobs
        )
        features = measure(extractors, ordered, jobs=self.n_jobs)
        self._measured = Measured(
            tuple(extractors), features, labels[order], joined[order], len(classes), self.classifier, seed
        )
        self._sizes, self._sketch = Sizes.of(facts), sketch(facts)
        names = list(map(str, classes.tolist()))
        healthy = usual_healthy(names)
        self.model_ = patch_model(
            classes, None if healthy is None else names.index(healthy), self._measured.predictor(), self._sizes, None
        )
        self.classes_, self._grouped = classes, groups is not None
        self._fitted_with_masks = masks is not None
        return self

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write a model file for `villi.load`, `predict` and `scan`.

        First the groups are held out in turn, which sets the threshold of targets and gives the performance.
        """
        check_is_fitted(self)
        model, predictor = self.model_, self.model_.predictor
        rows, probabilities = self._measured.inner_predictions(self.n_jobs)
        if len(rows) and predictor:
            labels, predicted = self._measured.labels[rows], probabilities.argmax(axis=1)
            figures = {
                "splits": f"stratified folds by {'group' if self._grouped else 'image'}",
                "balanced_accuracy": balanced_accuracy(labels, predicted),
                "accuracy": float(np.mean(labels == predicted)),
            }
            blending = blending_of(self._measured, predictor, rows, probabilities)
            model = patch_model(model.classes_, model.healthy, predictor, self._sizes, blending)
            model = replace(model, performance={"images": figures})
        model = replace(model, sketch=self._sketch)
        model.save(path, overwrite=overwrite)

    def magnification(self, X: Images, masks: Images | None = None) -> Vector:
        """How much larger each image shows the tissue than the training images did. It needs `ladder`."""
        return self._model(masks).magnification(_images(X), masks, jobs=self.n_jobs)

    def assessed(self, X: Images, masks: Images | None = None) -> Array:
        """False for each image that is unlike anything in training, whose class is then a guess."""
        return self._model(masks).assessed(_images(X), masks, jobs=self.n_jobs)

    def predict(self, X: Images, masks: Images | None = None) -> Array:
        return self._model(masks).predict(_images(X), masks, jobs=self.n_jobs)

    def predict_proba(self, X: Images, masks: Images | None = None) -> Matrix:
        return self._model(masks).predict_proba(_images(X), masks, jobs=self.n_jobs)

    def score(
        self, X: Images, y: ArrayLike, sample_weight: ArrayLike | None = None, masks: Images | None = None
    ) -> float:
        """Accuracy. scikit-learn's own refuses classes such as 0.5 and 1.5."""
        predicted = self.predict(X, masks)
        classes, labels = _numbered(_flat(y), "labels", len(predicted))
        if (classes.dtype.kind == "U") != (predicted.dtype.kind == "U"):
            raise VilliError(f"the labels are like {classes.item(0)!r}, but the classes like {predicted.item(0)!r}")
        weights = None if sample_weight is None else _flat(sample_weight)
        return float(np.average(predicted == classes[labels], weights=weights))

    def __sklearn_clone__(self) -> Self:
        copy = super().__sklearn_clone__()
        copy._cloned = True
        return copy

    def _model(self, masks: Images | None) -> Model:
        check_is_fitted(self)
        self._check_masks(masks)
        return self.model_


def _parsed(method: Choice) -> Recipe:
    """Empty for a wrong method, which by scikit-learn's rules is an error only at `fit`."""
    try:
        return parse_recipe(method)
    except VilliError:
        return ()


def _column(X: Any, name: str) -> Any:
    return X[name] if name in getattr(X, "columns", ()) else None


def _images(X: Images) -> Images:
    return X if (images := _column(X, "image")) is None else images


def _flat(values: ArrayLike) -> Array:
    """A column, such as a table's, as a list."""
    array = np.asarray(values)
    return array[:, 0] if array.shape[1:] == (1,) else array


def _by_digest(facts: Sequence[Facts]) -> Indices:
    """An order of the images that depends on their pixels alone."""
    return np.argsort([each.digest.hex() for each in facts], kind="stable")


def _numbered(values: ArrayLike, what: str, images: int) -> tuple[Array, Indices]:
    """The distinct labels or groups, sorted, and each image's place among them."""
    array = np.asarray(values)
    if array.ndim != 1:
        raise VilliError(f"the {what} have shape {array.shape}; give a flat list with one for each image")
    check_length(array, what, images)
    for index, value in enumerate(array.tolist()):
        if not isinstance(value, str | int | float) or value != value:
            raise VilliError(f"the {what} hold {value!r} for image {index}; expected text or a number")
    return np.unique(np.array(array.tolist()), return_inverse=True)


def descriptor(method: Choice = DEFAULT, **parameters: Any) -> Descriptor:
    """A scikit-learn transformer for a method, or for a group with its features side by side.

    Keywords are the method's parameters, which `villi.methods()` lists, `n_jobs` (by default all cores)
    and `random_state`.
    """
    transformer = Descriptor(method, **parameters)
    transformer._recipe()  # a wrong name is an error here, not at the first fit
    return transformer
