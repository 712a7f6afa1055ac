"""A model as data, and back. Loading runs no code from the file, and trusts nothing in it."""

import json
import math
import os
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from villi import __version__
from villi.data.files import decoding
from villi.data.outputs import as_json
from villi.descriptors.extractor import Extractor
from villi.descriptors.registry import CLASSES, create, method_class
from villi.errors import VilliError, located
from villi.model import archive
from villi.model.ensemble import CLASSIFIERS, Ensemble, classifier_class
from villi.model.familiarity import Familiarity
from villi.model.model import MapCalibration, Model
from villi.model.predictor import Predictor
from villi.model.soundness import check_model, require

FORMAT = 1


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `villi train` or `save` wrote."""
    with located(os.fspath(path)), decoding("model file"):
        document = archive.unpack(Path(path))
        found = _typed(document["format"], int, "format")
        if found > FORMAT:
            raise VilliError(
                f"the model has format {found}, and this villi reads up to format {FORMAT}; install a newer villi"
            )
        require(found == FORMAT, f"it has format {found}")
        model = _model(document)
        check_model(model)
    return model


def write_model(model: Model, draft: Path) -> None:
    content = as_bytes(model)
    if len(content) > archive.LARGEST_FILE:
        raise VilliError("the model is too large for a file; use --classifier logistic, which keeps no examples")
    draft.write_bytes(content)


def as_bytes(model: Model) -> bytes:
    return archive.pack(
        {
            "format": FORMAT,
            "villi": __version__,
            "classes": model.classes_.tolist(),
            "healthy": model.healthy,
            "prevalence": model.prevalence.tolist(),
            "synthetic": model.synthetic,
            "performance": json.loads(as_json(model.performance)),
            "frames": model.frames,
            "field_size": model.field_size,
            "window": model.window,
            "calibration": _record_data(model.calibration),
            "predictor": _predictor_data(model.predictor),
            "window_predictor": model.window_predictor and _predictor_data(model.window_predictor),
        }
    )


def _model(document: dict[str, Any]) -> Model:
    def optional(key: str, kind: type) -> Any:
        return None if document[key] is None else _typed(document[key], kind, key)

    classes = _typed(document["classes"], list, "classes")
    kinds = set(map(type, classes))
    require(len(kinds) == 1 and kinds <= {str, int, float, bool}, "its classes are not names or numbers")
    require(
        len(classes) * max(len(str(label)) for label in classes) <= archive.LARGEST_DOCUMENT, "its classes are too long"
    )
    windows = optional("window_predictor", dict)
    return Model(
        classes_=np.array(classes),
        predictor=_predictor(document["predictor"], len(classes)),
        frames=_typed(document["frames"], bool, "frames"),
        field_size=optional("field_size", float),
        window=optional("window", int),
        window_predictor=None if windows is None else _predictor(windows, len(classes)),
        calibration=_record(MapCalibration, document["calibration"]),
        healthy=optional("healthy", int),
        synthetic=_typed(document["synthetic"], bool, "synthetic"),
        performance=json.loads(as_json(_typed(document["performance"], dict, "performance"))),
    )


def _predictor_data(predictor: Predictor) -> dict[str, Any]:
    parts = zip(predictor.extractors, predictor.ensemble.members, predictor.familiarities, strict=True)
    members = []
    for extractor, classifier, familiarity in parts:
        method = extractor.method
        if method.name not in CLASSES or type(method) is not method_class(method.name):
            raise VilliError(f"{method} is not one of villi's methods, and a model file holds no code")
        place = f"{type(classifier).__module__.rpartition('.')[2]}.{type(classifier).__name__}"
        members.append(
            {
                "method": method.name,
                "parameters": asdict(method),
                "textons": list(extractor.textons),
                "classifier": next(name for name, listed in CLASSIFIERS.items() if listed == place),
                "fitted": _record_data(classifier),
                "familiarity": _record_data(familiarity),
            }
        )
    return {"order": predictor.ensemble.order, "members": members}


def _predictor(data: dict[str, Any], classes: int) -> Predictor:
    members = _typed(data["members"], list, "members")
    require(0 < len(members) <= 2 * len(CLASSES), f"it joins {len(members)} methods")
    for member in members:  # the registry would also take the name of a Python file, and run it
        if member["method"] not in CLASSES or member["classifier"] not in CLASSIFIERS:
            raise VilliError("the model uses a method that this villi does not have; install a newer villi")
    extractors = tuple(
        Extractor(
            create(member["method"], **member["parameters"]),
            [_typed(book, np.ndarray, "textons") for book in member["textons"]],
        )
        for member in members
    )
    ensemble = Ensemble(
        tuple(extractor.method for extractor in extractors),
        tuple(_record(classifier_class(member["classifier"]), member["fitted"]) for member in members),  # type: ignore[misc]
        _typed(data["order"], np.ndarray, "order"),
        classes,
    )
    return Predictor(extractors, ensemble, tuple(_record(Familiarity, each["familiarity"]) for each in members))


def _record_data(record: Any) -> dict[str, Any] | None:
    """The fields of a dataclass of arrays and numbers. JSON has no NaN, so null stands for it."""
    if record is None:
        return None
    values = {each.name: getattr(record, each.name) for each in fields(record)}
    return {key: None if np.isscalar(value) and value != value else value for key, value in values.items()}


def _record[Record](kind: type[Record], data: dict[str, Any] | None) -> Record | None:
    if data is None:
        return None
    values = {}
    hints = get_type_hints(kind)
    for name in (each.name for each in fields(kind)):  # type: ignore[arg-type]
        hint = hints[name]
        undefined = name == "validation" and data[name] is None
        expected = hint if hint in (bool, int, float) else np.ndarray
        values[name] = math.nan if undefined else _typed(data[name], expected, name)
    return kind(**values)


def _typed(value: Any, kind: type, name: str) -> Any:
    if kind is float and type(value) is int:
        value = float(value)
    require(type(value) is kind, f"its {name} is not of the right kind")
    require(kind not in (float, np.ndarray) or np.isfinite(value).all(), f"its {name} is not finite")
    return value
