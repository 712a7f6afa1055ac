"""Learn maps from frames and videos, and test them on patients that they have not seen."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from villi.arrays import Array, Indices, Vector
from villi.data.dataset import Row
from villi.descriptors.registry import Recipe, recipe_name
from villi.errors import VilliError
from villi.grids.encoder import Encoder, Grid
from villi.grids.view import PLANE
from villi.jobs import run
from villi.model.classifier import balanced_accuracy
from villi.model.evidence import Evidence
from villi.model.fitting import AnyHead, Fitting, fit_head, teach_a_network
from villi.model.folds import deal_folds
from villi.model.heads import OUTLINE, HeadMapper, familiarity_of
from villi.model.judging import Judgement
from villi.model.model import Model
from villi.model.resolution import LARGEST_WORKING_SIZE
from villi.scanning.maps import HeatMap
from villi.study.cohort import Cohort
from villi.study.heldout import Outcome
from villi.study.key_frames import IN_A_STUDY, PicturedFrame, key_frame_maps, key_frames
from villi.study.lesions import MapScore, Tally
from villi.study.operating import SHARES, HeldOut, OperatingPoint, blends, operating_point
from villi.study.recordings import Recording, encode, examples
from villi.study.settings import Settings
from villi.study.splits import FOLDS, Fold, Splits, partition

MOST_FAMILIAR = 600  # frames that tell what is familiar

type Heads = Sequence[Sequence[AnyHead]]  # for each method, one or more


@dataclass(frozen=True, eq=False)
class Tested:
    """One fold: a model that has not seen its recordings, and what it makes of them."""

    name: str
    model: Model
    point: OperatingPoint
    results: Mapping[Recording, HeldOut]
    others: Mapping[Recording, HeldOut]  # which set the operating point


class FrameStudy:
    """Each fold is read at the operating point of the other folds. A model is the heads of all, at that of all."""

    def __init__(self, cohort: Cohort, splits: Splits, recipe: Recipe, settings: Settings) -> None:
        self.cohort, self.settings, self.encoder = cohort, settings, Encoder.of(recipe)
        self.learned = splits.learned
        self.recordings = encode(cohort, self.encoder, self.learned, settings)
        self.regions = all((row.mask or row.box) and not row.annotation for row in cohort.rows)
        self.by_masks = (
            not self.regions
            and cohort.healthy is not None
            and all(
                each.truth is not None
                or (cohort.labels[each.row] == cohort.healthy and not cohort.rows[each.row].video)
                for each in self.recordings
            )
        )
        # The same kind for every fold, since their heads are averaged.
        taught = examples(cohort, self._of(self.learned))
        self.convolutional = teach_a_network(taught, None if self.regions else cohort.healthy)
        self._blends = blends(len(recipe), self.by_masks)
        runs = [self._run(folds, settings.seed + repeat) for repeat, folds in enumerate(splits.partitions)]
        self.runs = [tested for tested, _ in runs]
        self._heads, self._results = runs[0][1]

    @cached_property
    def tested(self) -> Indices:
        """The rows that have a verdict of their own: one for each picture, or every region."""
        return np.sort([row for fold in self.runs[0] for each in fold.results for row in self._judged(each)]).astype(
            np.intp
        )

    def model(self) -> Model:
        """Nothing in it rests on rows whose split is test."""
        model = self._model(self._heads, operating_point(self.cohort, self._results, self.settings))
        shown = [(frame, each.row) for each in self._of(self.learned) for frame in each.frames]
        frames, rows = zip(
            *(shown[each] for each in np.random.default_rng(0).permutation(len(shown))[:MOST_FAMILIAR]), strict=True
        )
        familiarity = familiarity_of(self._heads, (frame[0] for frame in frames), self.cohort.groups[list(rows)])
        return replace(model, mapper=replace(model.mapper, familiarity=familiarity))  # type: ignore[type-var]

    def outcome(self) -> Outcome:
        runs = [{row: found for fold in folds for row, found in self._verdicts(fold).items()} for folds in self.runs]
        own, patients, names = (
            np.array([[each[row][part] for row in self.tested] for each in runs]) for part in range(3)
        )
        merits = [{fold.name: self._validation(fold) for fold in folds} for folds in self.runs]
        return Outcome(
            recipe_name(self.encoder.recipe),
            own,
            own,
            names,
            np.array([list(map(merit.get, folds)) for merit, folds in zip(merits, names, strict=True)]),
            patients=np.nan_to_num(patients, nan=1 / own.shape[2]) if self.cohort.has_patients else None,
            assessed=np.isfinite(own).all(axis=2),
        )

    def map_score(self) -> MapScore | None:
        """Of the first run, where lesions are marked."""
        found = [
            (result.tallies[fold.point.blend], fold.point.frame.threshold, self.cohort.groups[each.row])
            for fold in self.runs[0]
            for each, result in fold.results.items()
            if result.tallies
        ]
        if not found:
            return None
        tallies, thresholds, patients = zip(*found, strict=True)
        return MapScore(recipe_name(self.encoder.recipe), tallies, thresholds, np.array(patients))

    def key_frames(self) -> list[PicturedFrame]:
        """Of the first run: each patient's most suspicious frame, as the model of their fold maps it."""
        found: list[PicturedFrame] = []
        for fold in self.runs[0]:
            of_patient: defaultdict[int, list[tuple[Row, Judgement]]] = defaultdict(list)
            for each, result in fold.results.items():
                parts = fold.point.wholes(result)
                judgement = Judgement(parts[:0], parts[:0], parts, result.times)
                of_patient[self.cohort.groups[each.row]].append((self.cohort.rows[each.row], judgement))
            frames = [frame for own in of_patient.values() for frame in key_frames(fold.model, own, 1)]
            share = frames[: -(-IN_A_STUDY // len(self.runs[0]))] if len(found) < IN_A_STUDY else []
            found += key_frame_maps(fold.model, share, self.cohort.ignore, self.settings.jobs)
        return found

    def _run(self, folds: Sequence[Fold], seed: int) -> tuple[list[Tested], tuple[Heads, dict[Recording, HeldOut]]]:
        """A given split's test rows set nothing: its training rows are dealt into folds of their own."""
        cohort, inner = self.cohort, folds
        if len(folds) == 1:
            train = folds[0].train
            dealt = partition(deal_folds(cohort.labels[train], cohort.tuning_groups[train], FOLDS, seed))
            inner = [Fold(each.name, train[each.train], train[each.test]) for each in dealt if len(each.train)]
            inner = inner if inner and len(folds[0].test) else [Fold("all", train, train[:0])]
        heads = self._fit(inner, seed)
        results = [self._hold_out([[head] for head in own], fold.test) for own, fold in zip(heads, inner, strict=True)]
        every, joined = (
            {key: value for own in results for key, value in own.items()},
            list(zip(*heads[:FOLDS], strict=True)),
        )
        if len(folds) == 1:
            point = operating_point(cohort, every, self.settings)
            return [Tested("test", self._model(joined, point), point, self._hold_out(joined, folds[0].test), every)], (
                joined,
                every,
            )
        tested = []
        for fold, own, result in zip(folds, heads, results, strict=True):
            others = {key: every[key] for key in every if key not in result}
            point = operating_point(cohort, others, self.settings)
            tested.append(Tested(fold.name, self._model([[head] for head in own], point), point, result, others))
        return tested, (joined, every)

    def _fit(self, folds: Sequence[Fold], seed: int) -> list[list[AnyHead]]:
        """For each fold, a head for each method."""
        cohort, layers = self.cohort, range(len(self.encoder.extractors))
        shown = [examples(cohort, self._of(fold.train)) for fold in folds]
        if not all(shown):
            raise VilliError(f"{cohort.dataset.path}: too few frames show usable tissue to learn from and to test")
        fitting = Fitting(
            classes=len(cohort.dataset.classes),
            healthy=None if self.regions else cohort.healthy,
            network=self.convolutional,
        )

        def fit(job: tuple[int, int]) -> AnyHead:
            return fit_head(shown[job[0]], job[1], replace(fitting, seed=seed * len(folds) + job[0]))

        work = [(fold, layer) for layer in reversed(layers) for fold in range(len(folds))]
        heads = dict(
            zip(work, run(fit, work, jobs=self.settings.jobs, title=self.settings.title("Learning")), strict=True)
        )
        return [[heads[fold, layer] for layer in layers] for fold in range(len(folds))]

    def _hold_out(self, heads: Heads, rows: Indices) -> dict[Recording, HeldOut]:
        mapper, healthy = HeadMapper(self.encoder, heads), self.cohort.healthy
        drawing = Model(classes_=np.array(self.cohort.dataset.classes), mapper=mapper, healthy=healthy)

        def held_out(recording: Recording) -> HeldOut:
            frames = recording.frames if recording.still is None else [recording.still]
            maps = [self._evidence(mapper, frame[0]) for frame in frames]
            wholes = [
                [[each.whole(healthy, share) for share in SHARES] for each in own] for own in maps if own[0].assessed
            ]
            shape = len(wholes), len(self._blends), len(SHARES), len(drawing.classes_)
            times = [
                (frame.moment.index, frame.moment.seconds)
                for frame, own in zip(frames, maps, strict=True)
                if own[0].assessed
            ]
            result = HeldOut(np.moveaxis(np.reshape(wholes, shape), 0, 2), times)
            if self.regions:
                marks = [self.cohort.rows[row].marked(maps[0][0].placement.shape) for row in recording.rows]
                return replace(result, regions=np.array([[each.within(mark) for mark in marks] for each in maps[0]]))
            if self.by_masks:
                truth = np.full((PLANE, PLANE), healthy) if recording.truth is None else recording.truth
                return replace(result, tallies=[Tally.of(HeatMap(each, drawing), truth) for each in maps[0]])
            return result

        recordings = [each for each in self._of(rows) if each.trusted]
        return dict(zip(recordings, run(held_out, recordings, jobs=self.settings.jobs), strict=True))

    def _evidence(self, mapper: HeadMapper, grid: Grid) -> list[Evidence]:
        by_method = mapper.by_method(grid)
        return [
            Evidence(np.tensordot(np.array(blend, np.float32), by_method, 1), grid.placement) for blend in self._blends
        ]

    def _verdicts(self, fold: Tested) -> dict[int, tuple[Vector, Vector, str]]:
        """For each tested row: its probabilities, its patient's, and the fold. They are NaN without any tissue."""
        model, point, rows = fold.model, fold.point, self.cohort.rows
        parts: dict[int, Array] = {}
        for each, result in fold.results.items():
            found = [point.wholes(result)] if result.regions is None else result.regions[point.blend, :, None]
            parts |= zip(self._judged(each), found, strict=True)
        of_patient: defaultdict[str | None, list[Array]] = defaultdict(list)
        for row, own in parts.items():
            of_patient[rows[row].patient].append(own)
        patients = {name: model.patient_probabilities(np.vstack(own)) for name, own in of_patient.items()}

        def alone(row: int, own: Array) -> Vector:
            if rows[row].video or not len(own):
                return model.patient_probabilities(own)
            return model.region_probabilities(own[0]) if self.regions else model.frame_probabilities(own[0])

        return {row: (alone(row, own), patients[rows[row].patient], fold.name) for row, own in parts.items()}

    def _validation(self, fold: Tested) -> float:
        """The balanced accuracy on the recordings that set the fold's operating point."""
        verdicts = self._verdicts(replace(fold, results=fold.others))
        predicted = np.array([np.argmax(own) for own, _, _ in verdicts.values()])
        return balanced_accuracy(self.cohort.labels[list(verdicts)], predicted) if verdicts else np.nan

    def _model(self, heads: Heads, point: OperatingPoint) -> Model:
        data = self.cohort.dataset
        outline = OUTLINE if self.convolutional and not self.regions else point.frame.threshold
        return Model(
            classes_=np.array(data.classes),
            mapper=HeadMapper(self.encoder, heads, self._blends[point.blend], point.frame, outline),
            patient=point.patient,
            healthy=self.cohort.healthy,
            graded=data.graded,
            frames=True,
            regions=self.regions,
            field_size=self.cohort.field_size or float(LARGEST_WORKING_SIZE),
            synthetic=data.synthetic,
        )

    def _judged(self, recording: Recording) -> Sequence[int]:
        return recording.rows if self.regions else recording.rows[:1]

    def _of(self, rows: Indices) -> list[Recording]:
        wanted = set(rows.tolist())
        return [each for each in self.recordings if each.row in wanted]
