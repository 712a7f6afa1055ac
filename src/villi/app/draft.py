"""A quick draft of the model: its examples, its fit, and its held-out accuracy."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from villi.app.pictures import Place
from villi.app.sample import Sample
from villi.app.table import PAST_LAST, is_own
from villi.arrays import Array
from villi.data.dataset import Dataset, Row
from villi.data.truth import UNKNOWN
from villi.errors import VilliError
from villi.grids.encoder import Grid
from villi.grids.view import nearest
from villi.model.fitting import AnyHead, Example, Fitting, fit_head
from villi.model.folds import deal_folds
from villi.model.heads import HeadMapper
from villi.model.model import Model
from villi.model.pooling import Pooling
from villi.scanning.maps import HeatMap
from villi.study.recordings import by_picture, is_trusted, small_truth

QUICK_STEPS = 20  # after a stroke, going on from the last head
SETTLED_STEPS = 150  # from the start, so that the order of the strokes, and those undone, leave no trace
FRESH_SHARE = 1 / 3  # of the quick steps go to what has just changed
OUTLINE = 1.0  # log odds; strokes leave a lesion's edge unlabelled, and a head then draws it a little wide
PER_STRETCH = 4  # frames
FOLDS, FOLD_STEPS = 3, 100


@dataclass(frozen=True, eq=False)
class Labelled:
    """A painted frame, or a bag of frames under one label."""

    places: tuple[Place, ...]
    patient: str
    label: int  # the worst of its classes
    classes: Collection[int]
    truth: Array | None
    trusted: bool


@dataclass(frozen=True)
class Accuracy:
    """Means over the frames, of the shares of their drawn pixels."""

    sensitivity: float
    specificity: float
    patients: int


class Draft:
    """The healthy class is number 0. `check` is called between small pieces of work, and may raise to abandon it."""

    def __init__(
        self, sample: Sample, dataset: Dataset, check: Callable[[], None], earlier: Draft | None = None
    ) -> None:
        self.sample, self.dataset, self._check = sample, dataset, check
        if earlier and (earlier.sample.method, earlier.dataset.classes) != (sample.method, dataset.classes):
            earlier = None
        self.head: AnyHead | None = earlier.head if earlier else None
        self._known: dict[Hashable, Labelled] = earlier.labelled if earlier else {}
        self.labelled: dict[Hashable, Labelled] = _sharpest(dict(self._labelled()))

    @property
    def frames(self) -> int:
        return len({place for one in self.labelled.values() for place in one.places})

    def missing(self) -> str | None:
        """What must be labelled before anything can be learned."""
        shown = {bool(label) for one in self.labelled.values() for label in one.classes}
        if not shown:
            return "healthy tissue, and some disease"
        return "disease too" if True not in shown else "healthy tissue too" if False not in shown else None

    def fit_quickly(self) -> None:
        every = self.labelled.items()
        fresh = [one for key, one in every if key not in self._known]
        rest = [one for key, one in every if key in self._known]
        examples = self._examples([*fresh, *rest])
        copies = int(FRESH_SHARE * len({one.group for one in examples})) if len(fresh) < len(rest) else 0
        again = [replace(one, group=-1 - copy) for one in examples[: len(fresh)] for copy in range(copies)]
        self.head = self._fit(examples + again, QUICK_STEPS, self.head)

    def settle(self) -> None:
        self.head = self._fit(self._examples(list(self.labelled.values())), SETTLED_STEPS)

    def model(self, head: AnyHead | None = None) -> Model:
        head = head or self.head
        assert head is not None
        mapper = HeadMapper(self.sample.encoder, [[head]], frame=Pooling(threshold=OUTLINE), outline=OUTLINE)
        return Model(classes_=np.array(self.dataset.classes), mapper=mapper, healthy=0, frames=True)

    def accuracy(self) -> Accuracy | None:
        """Outlines that came from a model are left out of learning too: that model had seen the tested patients."""
        trusted = [one for one in self.labelled.values() if one.trusted and one.patient]
        drawn = [one for one in trusted if one.truth is not None]
        patients = sorted({one.patient for one in drawn})
        if len(patients) < 2:
            return None
        labels, groups = np.array([(one.label, patients.index(one.patient)) for one in drawn]).T
        folds = deal_folds(labels, groups, FOLDS, seed=0)
        shares = defaultdict[bool, list[float]](list)
        for fold in set(folds):
            tested = {one.patient for one, own in zip(drawn, folds, strict=True) if own == fold}
            examples = self._examples([one for one in trusted if one.patient not in tested])
            model = self.model(self._fit(examples, FOLD_STEPS))
            for one in drawn:
                if one.patient in tested and one.truth is not None:
                    outlined = nearest(heat_map(model, self.sample.grid(one.places[0])).lesions, one.truth.shape)
                    for diseased, region in ((True, one.truth > 0), (False, one.truth == 0)):
                        if region.any():
                            shares[diseased].append(np.mean(outlined[region] == diseased))
        if len(shares) < 2:
            return None
        return Accuracy(float(np.mean(shares[True])), float(np.mean(shares[False])), len(patients))

    def _fit(self, examples: Sequence[Example], steps: int, start: AnyHead | None = None) -> AnyHead:
        return fit_head(examples, 0, Fitting(classes=len(self.dataset.classes), healthy=0, steps=steps), start)

    def _examples(self, labelled: Sequence[Labelled]) -> list[Example]:
        """Together, the bags weigh no more than the painted frames, or a long sheet would drown a few strokes."""
        numbers: dict[Hashable, int] = {}
        groups = [numbers.setdefault(one.patient or one.places[0].name, len(numbers)) for one in labelled]
        painted = len({group for one, group in zip(labelled, groups, strict=True) if one.truth is not None})
        return [
            Example(
                [_Frame(self.sample, place, self._check) for place in one.places],
                one.label,
                len(numbers) + group % painted if painted and one.truth is None else group,
                one.truth,
            )
            for one, group in zip(labelled, groups, strict=True)
        ]

    def _labelled(self) -> Iterator[tuple[Hashable, Labelled]]:
        """All that the user has labelled frame by frame, and of the rest what is in the sample's pool."""
        pool, classes = defaultdict(list), self.dataset.classes
        for place in self.sample.pool:
            pool[place.name].append(place)
        rows = [row for row in self.dataset.rows if row.name in pool or is_own(row)]
        labels = np.array([classes.index(row.label or "") for row in rows])
        bags = defaultdict[Hashable, list[Labelled]](list)
        for numbers in by_picture(rows, labels, 0):
            own = [rows[number] for number in numbers]
            places = _places(own[0], pool[own[0].name])
            key = places, own[0].patient, *((row.label, row.mask, row.box, row.others["origin"]) for row in own)
            self._check()
            with suppress(VilliError):  # the viewer and the check say why
                one = self._known.get(key) or self._read(own, places)
                if one.truth is None and own[0].others.get("scope") == "patient" and len(own) == 1:
                    bags[one.patient, one.label].append(one)
                elif one.places:
                    yield key, one
        for parts in bags.values():
            if places := tuple(place for one in parts for place in one.places):
                yield (places, parts[0].patient, parts[0].label), replace(parts[0], places=places)

    def _read(self, rows: Sequence[Row], places: Sequence[Place]) -> Labelled:
        classes = self.dataset.classes
        shown = tuple(place for place in places if self.sample.grid(place).placement.has_tissue)
        truth = small_truth(rows, classes, classes[0], self.sample.grid(shown[0]).placement.shape) if shown else None
        label = classes.index(rows[0].label or "")
        present = {label} if truth is None else set(np.unique(truth).tolist()) - {UNKNOWN}
        return Labelled(shown, rows[0].patient or "", label, present, truth, is_trusted(rows))


@dataclass(frozen=True)
class _Frame(Sequence[Grid]):
    """A frame's one grid, fetched whenever the fit asks for it. That is also where a fit can be abandoned."""

    sample: Sample
    place: Place
    check: Callable[[], None]

    def __len__(self) -> int:
        return 1

    def __getitem__(self, variant: int) -> Grid:  # type: ignore[override]
        self.check()
        return [self.sample.grid(self.place)][variant]


def heat_map(model: Model, grid: Grid) -> HeatMap:
    assert isinstance(model.mapper, HeadMapper)
    return HeatMap(model.mapper.of_grid(grid), model)


def _sharpest(labelled: dict[Hashable, Labelled]) -> dict[Hashable, Labelled]:
    """Once disease is painted, the diseased bags are dropped, so that the map answers to the strokes."""
    if any(one.truth is not None and any(one.classes) for one in labelled.values()):
        return {key: one for key, one in labelled.items() if one.truth is not None or not one.label}
    return labelled


def _places(row: Row, pool: Sequence[Place]) -> tuple[Place, ...]:
    if not row.video:
        return (Place(row.name, row.start or 0.0),)
    if row.start is not None and row.end is not None:
        return tuple(
            Place(row.name, float(seconds)) for seconds in np.linspace(row.start, row.end - PAST_LAST, PER_STRETCH)
        )
    return tuple(place for place in pool if (row.start or 0) <= place.seconds < (row.end or np.inf))
