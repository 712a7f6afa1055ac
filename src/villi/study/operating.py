"""From held-out maps to how a model is to read them: its blend of methods, its pooling and its threshold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from villi.arrays import Array, Indices, Matrix, Vector
from villi.model.classifier import even_weights
from villi.model.heads import OUTLINE
from villi.model.patients import patient_labels
from villi.model.pooling import FALSE_ALARMS, Pooling, pooled, suspicion
from villi.study.cohort import Cohort
from villi.study.lesions import FALSE, Tally
from villi.study.recordings import Recording, bags
from villi.study.settings import Settings

SHARES = (
    1 / 10,
    1.0,
    1 / 2,
    1 / 4,
    1 / 40,
    0.0,
)  # of cells or of frames; the first wins ties, and the last is the peak
FOCAL, PEAK = 0, len(SHARES) - 1
LEAD = 0.85  # the share of the leading method in a blend
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class HeldOut:
    """What heads that have not seen a recording make of it, under each blend."""

    wholes: Array  # blends × SHARES × assessed frames × classes
    times: Sequence[tuple[int, float | None]]  # of those frames
    regions: Array | None = None  # blends × the recording's rows × classes, where those are regions to classify
    tallies: Sequence[Tally] = ()  # one a blend, where every pixel's class is known or marked as unknown


@dataclass(frozen=True)
class OperatingPoint:
    blend: int
    frame: Pooling
    patient: Pooling

    def wholes(self, result: HeldOut) -> Matrix:
        return result.wholes[self.blend, SHARES.index(self.frame.share)]


def blends(methods: int, by_masks: bool) -> list[tuple[float, ...]]:
    """The methods together, and each alone, so that joining can always do as well as its best part.

    After whole labels they weigh the same. After masks one leads, since an even blend blurs the better outlines.
    """
    alone, lead = np.eye(methods)[::-1], LEAD if by_masks else 1 / methods
    together = lead * alone + (1 - lead) * (1 - alone) / (methods - 1 or 1)
    shares = np.vstack([together / together.sum(axis=1, keepdims=True), alone]).round(6)
    return list(dict.fromkeys(map(tuple, shares.tolist())))


def operating_point(cohort: Cohort, results: Mapping[Recording, HeldOut], settings: Settings) -> OperatingPoint:
    results = {each: result for each, result in results.items() if result.wholes.shape[2] and each.trusted}
    if not results:
        return OperatingPoint(0, Pooling(), Pooling(SHARES[FOCAL]))
    first = next(iter(results.values()))
    if first.regions is not None:
        return _for_regions(cohort, results)
    return (_for_masks if first.tallies else _for_bags)(cohort, results, settings)


def _for_masks(cohort: Cohort, results: Mapping[Recording, HeldOut], settings: Settings) -> OperatingPoint:
    """A frame is judged by its peak. The threshold is even odds, or as much more as keeps healthy frames quiet."""
    dice = np.array([[tally.counts(0)[0] for tally in result.tallies] for result in results.values()])
    blend, rows = int(dice.mean(axis=0).round(6).argmax()), [each.row for each in results]
    wholes = np.array([result.wholes[blend, PEAK, 0] for result in results.values()])
    assert cohort.healthy is not None
    odds, ill = suspicion(wholes, cohort.healthy), cohort.labels[rows] != cohort.healthy
    alarms = odds[~ill]
    if settings.false_alarms and ill.all():
        tallies = (result.tallies[blend] for result in results.values())
        alarms = np.array([tally.peaks[tally.hits == FALSE].max(initial=OUTLINE) for tally in tallies])
    asked = _asked(odds[ill], alarms, settings)
    threshold = max(0, _above(alarms, FALSE_ALARMS)) if asked is None else max(OUTLINE, asked)
    frame = replace(_fit(cohort, rows, wholes, cohort.labels[rows])[1], threshold=threshold)
    point = OperatingPoint(blend, frame, replace(frame, share=SHARES[FOCAL]))
    patient = _for_patients(cohort, results, point, SHARES[:1])
    return replace(point, patient=replace(patient, threshold=max(patient.threshold, threshold)))


def _for_bags(cohort: Cohort, results: Mapping[Recording, HeldOut], settings: Settings) -> OperatingPoint:
    """The blend, the share of cells and the share of frames are chosen in turn, by the surprise at the bags' labels."""
    units = bags(cohort, list(results))
    rows, healthy = [bag[0].row for bag in units], cohort.healthy
    stacks = [np.concatenate([results[each].wholes for each in bag], axis=2) for bag in units]
    several = any(stack.shape[2] > 1 for stack in stacks)

    def wholes(blend: int, cells: int, frames: int) -> Matrix:
        return np.array([pooled(stack[blend, cells], healthy, SHARES[frames]) for stack in stacks])

    def surprise(*choice: int) -> float:
        return _fit(cohort, rows, wholes(*choice), cohort.labels[rows])[0]

    blend = min(range(len(stacks[0])), key=lambda each: surprise(each, FOCAL, FOCAL))
    frames = min(range(PEAK if several else 1), key=lambda each: surprise(blend, FOCAL, each))
    cells = min(range(PEAK), key=lambda each: surprise(blend, each, frames))
    frame = replace(
        _fit(cohort, rows, found := wholes(blend, cells, frames), cohort.labels[rows])[1], share=SHARES[cells]
    )
    frame = _as_asked(frame, found, cohort.labels[rows], healthy, settings)
    point = OperatingPoint(blend, frame, replace(frame, share=SHARES[frames]))
    return point if several else replace(point, patient=_for_patients(cohort, results, point, SHARES[:PEAK], settings))


def _for_regions(cohort: Cohort, results: Mapping[Recording, HeldOut]) -> OperatingPoint:
    rows = [row for each in results for row in each.rows]
    scores = np.concatenate([result.regions for result in results.values()], axis=1)
    weights = even_weights(cohort.labels[rows], cohort.groups[rows])
    fits = [Pooling.fit(each, cohort.labels[rows], weights, None) for each in scores]
    blend = min(range(len(fits)), key=lambda each: fits[each][0])
    frame = replace(fits[blend][1], share=SHARES[FOCAL])
    return OperatingPoint(blend, frame, replace(frame, share=1 / 2))


def _for_patients(
    cohort: Cohort,
    results: Mapping[Recording, HeldOut],
    point: OperatingPoint,
    shares: Sequence[float],
    settings: Settings | None = None,
) -> Pooling:
    """From frames that have labels of their own. Without patients of several classes, the frames' rule stands."""
    rows = np.array([each.row for each in results])
    _, first, patients = np.unique(cohort.numbers("patient")[rows], return_index=True, return_inverse=True)
    labels = patient_labels(cohort.labels[rows], patients, cohort.healthy, cohort.dataset.graded)
    if len(set(labels)) < 2:
        return point.patient
    frames = np.concatenate([point.wholes(result) for result in results.values()])
    wholes = {
        share: np.array([pooled(frames[patients == each], cohort.healthy, share) for each in range(len(first))])
        for share in shares
    }
    fits = {share: _fit(cohort, rows[first].tolist(), wholes[share], labels) for share in shares}
    share = min(shares, key=lambda each: fits[each][0])
    pooling = replace(fits[share][1], share=share)
    return _as_asked(pooling, wholes[share], labels, cohort.healthy, settings) if settings else pooling


def _fit(cohort: Cohort, rows: Sequence[int], wholes: Matrix, labels: Indices) -> tuple[float, Pooling]:
    if len(set(labels)) < 2:
        return 0.0, Pooling()
    return Pooling.fit(wholes, labels, even_weights(labels, cohort.groups[rows]), cohort.healthy)


def _as_asked(pooling: Pooling, wholes: Matrix, labels: Indices, healthy: int | None, settings: Settings) -> Pooling:
    if healthy is None:
        return pooling
    odds = suspicion(wholes, healthy)
    asked = _asked(odds[labels != healthy], odds[labels == healthy], settings)
    return pooling if asked is None else replace(pooling, threshold=asked)


def _asked(diseased: Vector, healthy: Vector, settings: Settings) -> float | None:
    """The threshold that gives the user's sensitivity or false alarms, if they named one."""
    if settings.sensitivity and len(diseased):
        return -_above(-diseased, 1 - settings.sensitivity + ROUNDING) - ROUNDING
    return _above(healthy, settings.false_alarms) if settings.false_alarms and len(healthy) else None


def _above(odds: Vector, share: float) -> float:
    """The lowest threshold that no more than this share of them exceed."""
    return float(np.sort(odds)[::-1][int(share * len(odds))]) if len(odds) else -np.inf
