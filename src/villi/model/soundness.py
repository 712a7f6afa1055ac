"""Check that the parts of a loaded model fit together. Kernels check no bounds, so this comes before any use."""

from collections.abc import Mapping

import numpy as np

from villi.arrays import Array, Matrix
from villi.data.pixels import SMALLEST_SIDE, as_pixels
from villi.descriptors.extractor import Extractor
from villi.descriptors.method import Method, TextonMethod
from villi.descriptors.sample import Sample
from villi.model.classifier import Classifier
from villi.model.familiarity import Familiarity
from villi.model.fitted import Fitted
from villi.model.heads import HeadMapper
from villi.model.joint import Joint
from villi.model.knn import LARGEST_K, Knn
from villi.model.logistic import Logistic
from villi.model.predictor import Predictor
from villi.model.resolution import FIELD_SIZES
from villi.model.rungs import Rungs
from villi.model.svm import Svm
from villi.model.views import Views
from villi.model.windows import WindowMapper

LARGEST = 1e6  # of any weight or threshold
TUNED = {"centre": "linear", "weights": "linear"}
RUNGS = {"centre": "point", "axes": "point place", "landmarks": "examples place"}
VIEWS = {"slopes": "view classes", "offsets": "classes"}
SHAPES: dict[type, Mapping[str, str]] = {  # each array's axes, by name; a name has one length throughout
    Knn: {"references": "examples warped", "weights": "warped", "labels": "examples"},
    Logistic: TUNED | {"slopes": "linear classes", "offsets": "classes"},
    Svm: TUNED | {"supports": "examples linear", "duals": "examples pairs", "offsets": "pairs"},
    Rungs: RUNGS,
    Views: VIEWS,
    Joint: RUNGS | VIEWS,
    Familiarity: TUNED | {"landmarks": "examples linear"},
}


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def check_model(model: Fitted) -> None:
    classes, (smallest, largest) = len(model.classes_), FIELD_SIZES
    require(len(set(model.labels)) == classes > 1, "it has no two distinct classes")
    require(model.healthy is None or 0 <= model.healthy < classes, "its healthy class is none of its classes")
    require(model.field_size is None or smallest <= model.field_size <= largest, "its field size is out of range")
    require(model.field_size or not model.frames, "it has no field size")
    require(model.patient is None or model.predictor is None, "it pools patches as frames")
    predictors = {model.predictor}
    with np.errstate(over="raise", invalid="raise", divide="raise"):
        if isinstance(model.mapper, WindowMapper):
            _check_windows(model.mapper, classes)
            predictors.add(model.mapper.predictor)
        elif isinstance(model.mapper, HeadMapper):
            _check_heads(model.mapper, classes)
            for pooling in filter(None, [model.mapper.frame, model.patient]):
                sound = 0 <= pooling.share <= 1 and 0 < pooling.sharpness < LARGEST > abs(pooling.threshold)
                require(sound, "its pooling is out of range")
        for predictor in filter(None, predictors):
            _check_predictor(predictor, classes)


def _check_windows(mapper: WindowMapper, classes: int) -> None:
    blending = mapper.blending
    require(SMALLEST_SIDE <= mapper.window <= FIELD_SIZES[1], "its window is out of range")
    _check_shapes(blending, {"offsets": "classes", "thresholds": "classes"}, {"classes": classes})
    terms = blending.sharpness, blending.contrast, *blending.offsets
    require(max(map(abs, terms)) < LARGEST, "its calibration is out of range")
    require(0 <= blending.thresholds.min() <= blending.thresholds.max() <= 1, "a threshold is out of range")


def _check_heads(mapper: HeadMapper, classes: int) -> None:
    """Heads run in NumPy, which checks bounds, so they need only agree with each other."""
    methods, blend = len(mapper.extractors), mapper.blend or [1.0] * len(mapper.extractors)
    require(len(mapper.heads) == len(blend) == methods and all(mapper.heads), "a method has no head")
    require(0 <= min(blend) <= max(blend) <= 1 and any(blend), "its blend is out of range")
    for extractor in mapper.extractors:
        _probe(extractor)
    widths = [own[0].weights["unit"].size for own in mapper.heads]
    for own, width in zip(mapper.heads, widths, strict=True):
        require(len(set(map(type, own))) == 1, "its heads are of different kinds")
        for head in own:
            weights = head.weights
            shapes = {name: value.shape for name, value in weights.items()}
            require(shapes == head.shapes(width, classes), "a head has the wrong shape")
            largest = max(np.abs(value).max() for value in weights.values())
            require(largest < LARGEST and weights["unit"].min() > 0, "a head is out of range")
    if familiarity := mapper.familiarity:
        _check_shapes(familiarity, SHAPES[Familiarity], {})
        require(familiarity.limit > 0 and len(familiarity.centre) in widths, "it has no limit of novelty")


def _check_predictor(predictor: Predictor, classes: int) -> None:
    order = predictor.ensemble.order
    require(order.ndim == 1 and len(order) > 1, "it tells no classes apart")
    require(_counts_up_to(order, classes) and len(set(order)) == len(order), "its classes are misnumbered")
    probes = [_probe(extractor) for extractor in predictor.extractors]
    parts = zip(predictor.extractors, predictor.ensemble.members, predictor.familiarities, probes, strict=True)
    for extractor, classifier, familiarity, probe in parts:
        _check_member(extractor.method, classifier, familiarity, probe, len(order))
    probabilities = predictor.judge(probes).probabilities
    require(probabilities.min() >= 0 and abs(probabilities.sum() - 1) < 1e-3, "it gives no probabilities")


def _check_member(
    method: Method, classifier: Classifier, familiarity: Familiarity | None, probe: Matrix, classes: int
) -> None:
    warped = method.distance.warp(probe)
    lengths = {"warped": warped.shape[1], "linear": method.distance.linearise(warped).shape[1]}
    lengths |= {"classes": classes, "pairs": classes * (classes - 1) // 2}
    for part in classifier, familiarity:
        _check_shapes(part, SHAPES.get(type(part), {}), lengths)
    require(classifier.tells_novelty if familiarity is None else familiarity.limit > 0, "it has no limit of novelty")
    if isinstance(classifier, Knn):
        labels = classifier.labels
        require(_counts_up_to(labels, classes) and labels.max() == classes - 1, "its labels are misnumbered")
        require(1 <= classifier.k <= min(LARGEST_K, len(labels)), "its k is out of range")


def _probe(extractor: Extractor) -> Matrix:
    """One row of made-up features, of the length that the extractor gives."""
    method, books = extractor.method, extractor.textons
    require(len(books) == isinstance(method, TextonMethod), "its textons do not go with its method")
    if isinstance(method, TextonMethod):
        noise = np.random.default_rng(0).integers(256, size=(2 * SMALLEST_SIDE,) * 2, dtype=np.uint8)
        dimensions = next(iter(method.local_features(Sample(as_pixels(noise))))).shape[1]
        require(books[0].shape[1:] == (dimensions,) and len(books[0]), "its textons have the wrong shape")
    return np.ones((1, len(extractor.feature_names())), np.float32)


def _check_shapes(record: object, shapes: Mapping[str, str], known: Mapping[str, int]) -> None:
    lengths = dict(known)
    for name, axes in shapes.items():
        shape, names = getattr(record, name).shape, axes.split()
        expected = tuple(lengths.setdefault(axis, length) for axis, length in zip(names, shape, strict=False))
        require(len(shape) == len(names) and shape == expected and all(shape), f"its {name} have the shape {shape}")


def _counts_up_to(numbers: Array, count: int) -> bool:
    return numbers.dtype.kind == "i" and numbers.min() >= 0 and numbers.max() < count
