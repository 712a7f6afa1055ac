"""What the commands that use a saved model have in common."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from villi.arrays import Region
from villi.data.dataset import Data, Layout, Row, anonymised
from villi.data.outputs import inputs_of
from villi.data.reader import find_inputs
from villi.errors import VilliError
from villi.grids.encoder import mask_key
from villi.model.file import as_bytes
from villi.model.model import Model, load

type Saved = Model | str | os.PathLike[str]  # a model, or its file
type Inputs = Data | Iterable[Data]  # images, videos, folders and tables


def opened(model: Saved, layout: Layout) -> Model:
    """The model, with the healthy class that the layout names, if it names one."""
    if not isinstance(model, Model | str | os.PathLike):
        raise VilliError("a model is a file, or what `villi.load` gives; a TextureClassifier can `save` such a file")
    if not isinstance(model, Model) and Path(model).is_dir():
        raise VilliError(f"{model} is a folder, not a model file; the model comes first, and then the inputs")
    loaded = model if isinstance(model, Model) else load(model)
    return loaded if layout.healthy is None else replace(loaded, healthy=loaded.class_number(layout.healthy))


def listed(inputs: Inputs, layout: Layout, model: Model) -> tuple[list[Row], list[Path]]:
    """The rows of the inputs, and every file that they rest on."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns") else list(inputs)
    if not given:
        raise VilliError("no inputs were given")
    rows = find_inputs(given, layout, model.labels)
    return rows, [path for path in inputs_of(rows, layout.patients, *given) if not path.is_dir()]


def numbered_inputs(rows: Sequence[Row]) -> list[Row]:
    """For --anonymous."""
    return anonymised([replace(row, line=None) for row in rows], (f"input-{place + 1}" for place in range(len(rows))))


def model_key(model: Model, ignore: Region | None) -> bytes:
    return hashlib.sha256(as_bytes(model) + mask_key(ignore)).digest()
