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
from villi.descriptors.registry import STORED, create, method_class
from villi.descriptors.weights import public_name, same_weights
from villi.errors import VilliError, located
from villi.grids.encoder import Encoder
from villi.model import archive
from villi.model.ensemble import CLASSIFIERS, Ensemble, classifier_class
from villi.model.evidence import Mapper
from villi.model.familiarity import Familiarity
from villi.model.fitted import Fitted
from villi.model.fitting import AnyHead
from villi.model.head import Head
from villi.model.heads import HeadMapper
from villi.model.linear_head import LinearHead
from villi.model.migration import migrated
from villi.model.pooling import Pooling
from villi.model.predictor import Predictor
from villi.model.soundness import check_model, require
from villi.model.windows import Blending, WindowMapper

FORMAT = 2
FLAGS = ("graded", "frames", "regions", "synthetic")
NEWER = "the model uses a method that this villi does not have; install a newer villi"


def read_model[Kind: Fitted](path: str | os.PathLike[str], kind: type[Kind]) -> Kind:
    with located(os.fspath(path)), decoding("model file"):
        document = archive.unpack(Path(path))
        found = _typed(document["format"], int, "format")
        if found > FORMAT:
            raise VilliError(
                f"the model has format {found}, and this villi reads up to format {FORMAT}; install a newer villi"
            )
        require(found > 0, f"it has format {found}")
        model = kind(**_fields(migrated(document)))
        check_model(model)
    return model


def write_model(model: Fitted, draft: Path) -> None:
    content = as_bytes(model)
    if len(content) > archive.LARGEST_FILE:
        raise VilliError("the model is too large for a file; use --classifier logistic, which keeps no examples")
    draft.write_bytes(content)


def as_bytes(model: Fitted) -> bytes:
    mapper = model.mapper
    return archive.pack(
        {
            "format": FORMAT,
            "villi": __version__,
            "classes": model.classes_.tolist(),
            "healthy": model.healthy,
            "prevalence": model.prevalence.tolist(),
            **{name: getattr(model, name) for name in FLAGS},
            "performance": json.loads(as_json(model.performance)),
            "field_size": model.field_size,
            "sketch": model.sketch,
            "patient": _record_data(model.patient),
            "predictor": model.predictor and _predictor_data(model.predictor),
            "windows": _windows_data(mapper, model.predictor) if isinstance(mapper, WindowMapper) else None,
            "heads": _heads_data(mapper) if isinstance(mapper, HeadMapper) else None,
        }
    )


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    def optional(key: str, kind: type) -> Any:
        return None if document[key] is None else _typed(document[key], kind, key)

    classes = _typed(document["classes"], list, "classes")
    kinds = set(map(type, classes))
    require(len(kinds) == 1 and kinds <= {str, int, float, bool}, "its classes are not names or numbers")
    require(
        len(classes) * max(len(str(label)) for label in classes) <= archive.LARGEST_DOCUMENT, "its classes are too long"
    )
    predictor, field_size = _predictor(optional("predictor", dict), len(classes)), optional("field_size", float)
    mapper: Mapper | None = None
    if (windows := optional("windows", dict)) is not None:
        own, blending = (
            _predictor(windows["predictor"], len(classes)) or predictor,
            _record(Blending, windows["blending"]),
        )
        require(own and blending and predictor, "it has windows but nothing to judge them")
        mapper = WindowMapper(own, _typed(windows["window"], int, "window"), field_size, blending)  # type: ignore[arg-type]
    elif predictor is None:
        mapper = _heads(_typed(document["heads"], dict, "heads"))
    return {name: _typed(document[name], bool, name) for name in FLAGS} | {
        "classes_": np.array(classes),
        "predictor": predictor,
        "mapper": mapper,
        "patient": _record(Pooling, document["patient"]),
        "healthy": optional("healthy", int),
        "field_size": field_size,
        "performance": json.loads(as_json(_typed(document["performance"], dict, "performance"))),
        "sketch": optional("sketch", np.ndarray),
    }


def _windows_data(mapper: WindowMapper, shared: Predictor | None) -> dict[str, Any]:
    own = None if mapper.predictor is shared else _predictor_data(mapper.predictor)
    return {"window": mapper.window, "blending": _record_data(mapper.blending), "predictor": own}


def _heads_data(mapper: HeadMapper) -> dict[str, Any]:
    return {
        "members": list(map(_extractor_data, mapper.extractors)),
        "weights": [[head.weights for head in own] for own in mapper.heads],
        "blend": list(mapper.blend),
        "frame": _record_data(mapper.frame),
        "outline": mapper.outline,
        "familiarity": _record_data(mapper.familiarity),
    }


def _heads(data: dict[str, Any]) -> HeadMapper:
    heads = [list(map(_head, own)) for own in _typed(data["weights"], list, "weights")]
    blend = tuple(_typed(share, float, "blend") for share in data["blend"])
    frame, outline = _record(Pooling, _typed(data["frame"], dict, "pooling")), _typed(data["outline"], float, "outline")
    assert frame is not None
    return HeadMapper(
        Encoder(_extractors(data)), heads, blend, frame, outline, _record(Familiarity, data["familiarity"])
    )


def _head(data: dict[str, Any]) -> AnyHead:
    weights = {name: _typed(value, np.ndarray, name).astype(np.float32) for name, value in data.items()}
    return LinearHead(weights) if "slopes" in weights else Head(weights)


def _predictor_data(predictor: Predictor) -> dict[str, Any]:
    parts = zip(predictor.extractors, predictor.ensemble.members, predictor.familiarities, strict=True)
    members = []
    for extractor, classifier, familiarity in parts:
        place = f"{type(classifier).__module__.rpartition('.')[2]}.{type(classifier).__name__}"
        members.append(
            _extractor_data(extractor)
            | {
                "classifier": next(name for name, listed in CLASSIFIERS.items() if listed == place),
                "fitted": _record_data(classifier),
                "familiarity": _record_data(familiarity),
            }
        )
    return {"order": predictor.ensemble.order, "members": members}


def _predictor(data: dict[str, Any] | None, classes: int) -> Predictor | None:
    if data is None:
        return None
    extractors, members = _extractors(data), data["members"]
    if any(member["classifier"] not in CLASSIFIERS for member in members):
        raise VilliError(NEWER)
    ensemble = Ensemble(
        tuple(extractor.method for extractor in extractors),
        tuple(_record(classifier_class(member["classifier"]), member["fitted"]) for member in members),  # type: ignore[misc]
        _typed(data["order"], np.ndarray, "order"),
        classes,
    )
    return Predictor(extractors, ensemble, tuple(_record(Familiarity, each["familiarity"]) for each in members))


def _extractor_data(extractor: Extractor) -> dict[str, Any]:
    method, parameters = extractor.method, asdict(extractor.method)
    if method.name not in STORED or type(method) is not method_class(method.name):
        raise VilliError(f"{method} is not one of villi's methods, and a model file holds no code")
    data = {"method": method.name, "parameters": parameters, "textons": list(extractor.textons)}
    if hasattr(method, "weights"):
        data["weights"], parameters["model"] = method.weights.digest, public_name(parameters["model"])
    return data


def _extractors(data: dict[str, Any]) -> tuple[Extractor, ...]:
    members = _typed(data["members"], list, "members")
    require(0 < len(members) <= 2 * len(STORED), f"it joins {len(members)} methods")
    return tuple(map(_extractor, members))


def _extractor(data: dict[str, Any]) -> Extractor:
    if data["method"] not in STORED:  # the registry would also take the name of a Python file, and run it
        raise VilliError(NEWER)
    parameters = data["parameters"]
    if "weights" in data:
        parameters = parameters | {"model": same_weights(parameters["model"], _typed(data["weights"], str, "weights"))}
    return Extractor(
        create(data["method"], **parameters), [_typed(book, np.ndarray, "textons") for book in data["textons"]]
    )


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
