"""`extract`: the features of every image, with named columns."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from villi.api.models import Saved, opened
from villi.arrays import Vector
from villi.cluster import on_cluster
from villi.data.dataset import DEFAULT_LAYOUT, Box, Dataset, Layout, Row
from villi.data.feature_files import SUFFIXES, Batch, write_features
from villi.data.outputs import check_suffix, inputs_of, output_file
from villi.data.reader import read_dataset
from villi.data.survey import Facts, survey
from villi.descriptors.extractor import Extractor
from villi.descriptors.measure import measure_each, prepare
from villi.descriptors.method import Method
from villi.descriptors.registry import Choice, learns_textons, parse_recipes
from villi.errors import VilliError, refuse
from villi.grids.frames import stills_of
from villi.model.ensemble import check_settings

if TYPE_CHECKING:
    import pandas as pd

BATCH_ROWS, BATCH_VALUES = 10_000, 1 << 23  # the most that is held at a time
MOST_TEXTON_IMAGES = 5000  # images that textons are learned from


@dataclass(frozen=True, eq=False, repr=False)
class Extraction:
    out: Path | None
    images: int
    feature_names: Sequence[str]
    failures: Sequence[str]
    synthetic: bool
    batches: Sequence[Batch]  # kept only where there is no file

    def to_dict(self) -> dict[str, Any]:
        counts = {"images": self.images, "features": len(self.feature_names)}
        return {
            "out": self.out and str(self.out),
            **counts,
            "failures": list(self.failures),
            "synthetic": self.synthetic,
        }

    def to_frame(self) -> pd.DataFrame:
        """One row an image: what the data set says of it, then its features."""
        import pandas as pd

        if self.out is not None:
            raise VilliError(f"the features went to {self.out}; read that, or extract without `out`")
        parts = [
            pd.DataFrame(texts).join(pd.DataFrame(values, columns=self.feature_names)) for texts, values in self.batches
        ]
        return pd.concat(parts, ignore_index=True)

    def __repr__(self) -> str:
        images = f"{self.images:,} {'synthetic ' * self.synthetic}images"
        return f"{len(self.feature_names):,} features of {images}" + (f" are in {self.out}" if self.out else "")


def extract(
    data: str | Path,
    methods: Choice | Iterable[Choice] | None = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    model: Saved | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Extraction:
    """Measure a folder, a table or one image, streaming to a .csv, .parquet or .npz file if `out` names one.

    Textons come from the rows whose split is train; without such rows they are learned without labels. With a
    `model`, the methods, the textons and the treatment of whole frames are its own. An image
    that cannot be read is listed in `failures`, and the rest are finished.
    """
    check_settings(None, seed)
    if model is not None and methods:
        raise VilliError("a model brings its own methods; give either --model or -m")
    loaded = None if model is None else opened(model, DEFAULT_LAYOUT)
    chosen = list(dict.fromkeys(method for recipe in parse_recipes(methods) for method in recipe))
    path = None if out is None else Path(out)
    dataset = read_dataset(data, layout, labelled=False)
    dataset = replace(dataset, rows=tuple(stills_of(dataset.rows)))
    if path is not None:
        check_suffix(path, SUFFIXES)
    inputs = inputs_of(dataset.rows, data, layout.patients, model)
    place = nullcontext() if path is None else output_file(path, "extract", inputs, overwrite)
    with place as output, on_cluster(scheduler):
        extractors = loaded.extractors if loaded else _extractors(chosen, dataset, seed, jobs, progress)
        sources = list(map(loaded.framed, dataset.rows)) if loaded else dataset.rows
        names = [name for extractor in extractors for name in extractor.feature_names()]
        failures: list[str] = []
        journal = output.journal if output else None
        results = measure_each(extractors, sources, jobs=jobs, progress=progress, journal=journal)
        batches = _batches(dataset, results, len(names), failures)
        kept = [] if output else list(batches)
        if output:
            write_features(output.draft, _columns(dataset), names, batches)
    return Extraction(path, len(dataset.rows) - len(failures), names, failures, dataset.synthetic, kept)


def _batches(
    dataset: Dataset, results: Iterable[list[Vector] | VilliError], length: int, failures: list[str]
) -> Iterator[Batch]:
    """The rows that could be measured. The others are added to `failures`."""

    def measured() -> Iterator[tuple[Row, Vector]]:
        for row, result in zip(dataset.rows, results, strict=True):
            if isinstance(result, VilliError):
                failures.append(str(result))
            else:
                yield row, np.concatenate(result)

    pairs, columns = measured(), _columns(dataset)
    while batch := list(islice(pairs, min(BATCH_ROWS, 1 + BATCH_VALUES // length))):
        texts = {column: [_cell(row, column) for row, _ in batch] for column in columns}
        yield texts, np.stack([features for _, features in batch])
    if len(failures) == len(dataset.rows):
        refuse(failures)


def _extractors(
    methods: Sequence[Method], dataset: Dataset, seed: int, jobs: int | None, progress: bool
) -> list[Extractor]:
    if not learns_textons(methods):
        return [Extractor(method) for method in methods]
    training = [row for row in dataset.rows if row.split == "train"]
    rows = training or dataset.rows
    surveyed = survey(rows, jobs=jobs, title="Checking images" if progress else None)
    usable = {facts.digest: row for row, facts in zip(rows, surveyed, strict=True) if isinstance(facts, Facts)}
    if not usable:
        refuse(list(map(str, surveyed)))
    sampled = [usable[digest] for digest in sorted(usable)[:MOST_TEXTON_IMAGES]]
    labels = np.array([row.label for row in sampled]) if training and dataset.classes else None
    return prepare(methods, sampled, [(np.arange(len(sampled)), labels, seed)], seed=seed, jobs=jobs, progress=progress)


def _columns(dataset: Dataset) -> list[str]:
    given = [name for name in ("label", "patient", "split", "fold", "scale", "frame") if getattr(dataset.rows[0], name)]
    timed = ["time"] * any(row.start is not None for row in dataset.rows)
    return [
        "image",
        *timed,
        *Box._fields * any(row.box for row in dataset.rows),
        *given,
        *["synthetic"] * dataset.synthetic,
    ]


def _cell(row: Row, column: str) -> str:
    if column == "time":
        return "" if row.start is None else repr(row.start)
    if column in Box._fields:
        return str(getattr(row.box, column, ""))
    return {"image": row.name, "synthetic": "yes"}.get(column) or getattr(row, column) or ""
