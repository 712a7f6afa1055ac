"""A model's judgement of each patch, frame or video."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np

from villi.arrays import Image, Matrix, Region, Vector
from villi.data.dataset import Row
from villi.data.pixels import WHITE, Pixels, as_levels, as_pixels
from villi.data.sources import Readable
from villi.descriptors.extractor import LARGEST_BATCH, extract_all
from villi.errors import VilliError, located
from villi.grids.frames import chosen_frames, encoded
from villi.jobs import run_batches
from villi.model.evidence import Evidence
from villi.model.fitted import Fitted
from villi.model.heads import HeadMapper
from villi.model.resolution import TissueOf
from villi.model.windows import WindowMapper
from villi.tissue import find_tissue, is_frame
from villi.tissue.planes import LARGEST_PATCH

BATCH = 512  # patches classified at a time


@dataclass(frozen=True, eq=False)
class Judgement:
    probabilities: Vector  # NaN with too little usable tissue
    scores: Vector  # what a ROC curve ranks by
    parts: Matrix  # assessed frames × classes, from which a patient is pooled; none if it was not assessed
    times: Sequence[tuple[int, float | None]] = ((0, None),)  # each part's frame, and its seconds into a video
    unusual: bool = False  # it was judged, though it is far from the training frames
    usable_seconds: float | None = None  # of a video
    coverage: float | None = None  # the share of the field of view that is usable tissue, in the assessed frames

    @property
    def assessed(self) -> bool:
        return bool(len(self.parts))

    def to_bytes(self) -> bytes:
        return json.dumps(vars(self), default=lambda array: array.tolist()).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> Judgement:
        values = json.loads(content)
        arrays = {name: np.array(values[name]) for name in ("probabilities", "scores")}
        return cls(**values | arrays | {"parts": np.reshape(values["parts"], (-1, len(values["scores"])))})

    @property
    def is_guess(self) -> bool:
        """Whether it is of a patch that is unlike those in training."""
        return not self.assessed and self.coverage is None and self.usable_seconds is None


def judge(
    model: Fitted,
    sources: Sequence[Readable],
    *,
    ignore: Region | None = None,
    jobs: int | None,
    title: str | None = None,
) -> Iterator[Judgement | VilliError]:
    """Frames are judged where they are measured. Patches come back as features, to be classified many at a time."""
    task = partial(_measured, model, ignore)
    for batch in batched(
        run_batches(task, sources, LARGEST_BATCH, jobs=jobs, title=title, portable=True), BATCH, strict=False
    ):
        patches = _of_patches(model, [each for each in batch if isinstance(each, list)])
        yield from (next(patches) if isinstance(each, list) else each for each in batch)


def of_frame(model: Fitted, evidence: Evidence, region: Region | None = None) -> Judgement:
    """With a `region`, it is that which is classified."""
    if region is None:
        scores = model.frame_scores(evidence)
        probabilities = model.frame_probabilities(scores) if evidence.counted.any() else scores
    else:
        scores = evidence.within(region)
        probabilities = model.region_probabilities(scores)
    parts = (scores if model.patient else probabilities)[None][: int(evidence.assessed)]
    coverage = evidence.placement.coverage
    return Judgement(probabilities, probabilities, parts, unusual=evidence.unusual, coverage=coverage)


def of_video(
    model: Fitted, frames: Sequence[Judgement], times: Sequence[tuple[int, float | None]], usable_seconds: float | None
) -> Judgement:
    """A video is assessed if any of its frames is."""
    kept = [place for place, each in enumerate(frames) if each.assessed]
    if not kept:
        guesses = [each.probabilities for each in frames if np.isfinite(each.probabilities).all()]
        guess = np.mean(guesses, axis=0) if guesses else np.full(len(model.classes_), np.nan)
        return Judgement(guess, guess, np.zeros((0, len(guess))), (), usable_seconds=usable_seconds)
    parts = np.vstack([frames[place].parts for place in kept])
    probabilities = model.patient_probabilities(parts)
    unusual, coverage = np.mean([(frames[place].unusual, frames[place].coverage) for place in kept], axis=0).tolist()
    own_times = [times[place] for place in kept]
    return Judgement(probabilities, probabilities, parts, own_times, unusual > 0.5, usable_seconds, coverage)


def patient_judgements(model: Fitted, patients: Sequence[str], judgements: Sequence[Judgement]) -> dict[str, Vector]:
    """Each patient's probabilities, from all their assessed images and frames. NaN if there are none."""
    parts: defaultdict[str, list[Matrix]] = defaultdict(list)
    for patient, judgement in zip(patients, judgements, strict=True):
        parts[patient].append(judgement.parts)
    return {patient: model.patient_probabilities(np.vstack(own)) for patient, own in parts.items()}


def evidence_of(model: Fitted, image: Image, ignore: Region | None) -> Evidence:
    """Of a whole frame, whose grid may be kept already."""
    if isinstance(model.mapper, HeadMapper):
        return model.mapper.of_grid(model.mapper.encoder.grid(image, ignore))
    return model.scanner.evidence(image, find_tissue(image, ignore, whole=True))


def _of_patches(model: Fitted, measured: list[list[Vector]]) -> Iterator[Judgement]:
    assert model.predictor is not None
    verdict = model.predictor.judge([np.stack(own) for own in zip(*measured, strict=True)])
    for probabilities, scores, novelty in zip(verdict.probabilities, verdict.scores, verdict.novelty, strict=True):
        yield Judgement(probabilities, scores, probabilities[None][: int(novelty <= 1)])


def _measured(
    model: Fitted, ignore: Region | None, sources: list[Readable]
) -> list[list[Vector] | Judgement | VilliError]:
    def opened(source: Readable) -> Pixels | Judgement | VilliError:
        try:
            with located(source):
                return _of_row(model, source, ignore) if isinstance(source, Row) else _of_image(model, source, ignore)
        except VilliError as error:
            return error.detached()

    return list(extract_all(model.extractors if model.predictor else (), map(opened, sources)))


def _of_row(model: Fitted, row: Row, ignore: Region | None) -> Pixels | Judgement:
    """A table's masks say where lesions are, which only a model of regions or patches may know."""
    if isinstance(mapper := model.mapper, HeadMapper):
        footage, grids = encoded(mapper.encoder, row, ignore)
        if row.video:
            times = [(each.index, each.seconds) for each in footage.moments]
            return of_video(
                model, [of_frame(model, mapper.of_grid(each)) for each in grids], times, footage.usable_seconds
            )
        is_region = not row.annotation and (row.box or (row.mask and model.regions))
        return of_frame(model, mapper.of_grid(grids[0]), row.marked(grids[0].placement.shape) if is_region else None)
    if row.video:
        chosen = chosen_frames(row)
        frames = [_mapped(model, frame.image, ignore) for frame in chosen.frames]
        return of_video(model, frames, [(frame.index, frame.seconds) for frame in chosen.frames], chosen.usable_seconds)
    return _of_image(model, row, ignore)


def _of_image(model: Fitted, source: Readable, ignore: Region | None) -> Pixels | Judgement:
    if model.mapper is None and model.frames and model.field_size:
        return as_pixels(TissueOf(source, model.field_size, ignore).read())
    image = source.read()
    inside = _mask_of(image)
    if model.predictor is None:
        return (
            _mapped(model, image[..., :-1], ignore, inside)
            if model.regions and inside is not None
            else _mapped(model, image, ignore)
        )
    return _mapped(model, image, ignore) if inside is None and _is_frame(model, image) else as_pixels(image)


def _mapped(model: Fitted, image: Image, ignore: Region | None, region: Region | None = None) -> Judgement:
    return of_frame(model, model.scanner.evidence(image, find_tissue(image, ignore, whole=True)), region)


def _is_frame(model: Fitted, image: Image) -> bool:
    """Before a model of patches. An image no larger than its patches is not searched for a field of view."""
    if not isinstance(model.mapper, WindowMapper):
        return False
    side = max(image.shape[:2], default=0)
    return side > LARGEST_PATCH or (model.field_size is not None and side > model.mapper.window and is_frame(image))


def _mask_of(image: Image) -> Region | None:
    """What the user has marked to measure, unless that is everything."""
    if image.ndim != 3 or image.shape[2] not in (2, 4):
        return None
    inside = as_levels(image[..., -1]) > WHITE // 2
    return None if inside.all() else inside
