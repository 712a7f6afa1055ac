"""What a change of scale costs: the paper's experiment (§6.2), and every scale against every other."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Indices, Matrix, Vector
from villi.data import names
from villi.data.sources import Source
from villi.descriptors.registry import Recipe, learns_textons, recipe_name
from villi.errors import VilliError
from villi.journal import Journal
from villi.model.ensemble import Ensemble
from villi.model.knn import Knn
from villi.study.cohort import Cohort
from villi.study.settings import Settings
from villi.study.splits import Fold, can_split, choose_splits
from villi.study.trials import Features, Trial
from villi.study.zoom import Zoomed, possible_zooms

MOST_SCALES = 20
PAPER_K = 20  # the paper's figures are the mean accuracy over k = 1…20
INVARIANT, SENSITIVE = 0.04, 0.14  # relative losses that reproduce the paper's ratings on CUReT
NEAR_CHANCE = 0.3  # of the way from the majority baseline to no mistakes


@dataclass(frozen=True, eq=False)
class ScalePlan:
    """Images with their scales. Resampling makes several of each row of the cohort."""

    sources: Sequence[Source]
    rows: Indices  # each source's row in the cohort
    scale: Indices  # each source's place in `scales`
    scales: tuple[str, ...]
    resampled: bool
    folds: tuple[Fold, ...]  # of the cohort's rows; none where the scales alone divide the images
    description: str
    train_scale: int | None

    @property
    def magnitudes(self) -> Vector | None:
        """The scales as positive numbers, if that is what they are."""
        values = np.array([_number(scale) for scale in self.scales])
        return values if (values > 0).all() else None


@dataclass(frozen=True, eq=False)
class ScaleScore:
    name: str
    matrix: Matrix  # accuracy, training scale × tested scale; NaN where nothing could be tested
    matched: float = math.nan
    mismatched: float = math.nan
    majority: float = math.nan  # of the images that those two were tested on

    @property
    def cross_scale(self) -> float:
        return _mean(self.matrix[~np.eye(len(self.matrix), dtype=bool)])

    @property
    def same_scale(self) -> float:
        return _mean(self.matrix.diagonal())

    @property
    def loss(self) -> float:
        return 1 - self.mismatched / self.matched if self.matched else math.nan

    @property
    def rating(self) -> str:
        if not self.matched - self.majority >= NEAR_CHANCE * (1 - self.majority):
            return "?"
        return "+" if self.loss < INVARIANT else "−" if self.loss > SENSITIVE else "o"

    def by_ratio(self, magnitudes: Vector) -> dict[float, float]:
        """Mean accuracy for each ratio of tested to training scale, with those within a quarter octave as one."""
        octaves = np.log2(magnitudes / magnitudes[:, None])
        steps = np.rint(4 * octaves)
        bins = [steps == step for step in np.unique(steps[np.isfinite(self.matrix)])]
        return {float(f"{2 ** octaves[each].mean():.2g}"): _mean(self.matrix[each]) for each in bins}


def plan_scales(cohort: Cohort, train_scale: str | float | None, settings: Settings) -> ScalePlan:
    count, resampled = len(cohort.rows), cohort.rows[0].scale is None
    sources: Sequence[Source] = cohort.sources
    if resampled:
        zooms = possible_zooms(cohort)
        sources = [Zoomed(source, zoom) for zoom in zooms for source in sources]
        named = [f"{zoom:g}" for zoom in zooms for _ in range(count)]
    else:
        named = [_spelled(scale) for scale in cohort.column("scale")]
    scales = sorted(set(named), key=lambda scale: (np.nan_to_num(_number(scale), nan=math.inf), scale))
    if not 2 <= len(scales) <= MOST_SCALES:
        raise VilliError(
            f"the scale column must hold from 2 to {MOST_SCALES} different scales, not {len(scales)}; "
            "group them, or leave the column out to test resampled zooms"
        )
    if resampled or train_scale is not None or can_split(cohort.dataset, settings):
        splits = choose_splits(cohort, settings)
        folds, description = splits.partitions[0], splits.description
    else:
        folds, description = ((), "the scales alone divide the images, since no patients, split or folds are given")
    if train_scale is not None and _spelled(str(train_scale)) not in scales:
        raise VilliError(f"there is no scale {train_scale!r} to train on; the scales are {', '.join(scales)}")
    return ScalePlan(
        sources,
        rows=np.arange(len(sources)) % count,
        scale=np.array([scales.index(scale) for scale in named]),
        scales=tuple(scales),
        resampled=resampled,
        folds=folds,
        description=description,
        train_scale=None if train_scale is None else scales.index(_spelled(str(train_scale))),
    )


@dataclass(frozen=True, eq=False)
class _Test:
    experiment: int | str  # a training scale, "matched" or "mismatched"
    trial: Trial
    rows: Indices


def run_scales(
    cohort: Cohort, plan: ScalePlan, recipes: Sequence[Recipe], settings: Settings, journal: Journal | None = None
) -> list[ScaleScore]:
    """Each recipe's scores, the most accurate across scales first."""
    labels = cohort.labels[plan.rows]
    tests = _tests(cohort, plan, settings, settings.seeds if any(map(learns_textons, recipes)) else 1)
    features = Features(plan.sources, cohort.tuning_groups[plan.rows], settings, journal=journal)

    def right(recipe: Recipe, trial: Trial, test: _Test) -> Vector:
        fitted, tested = features.fit(recipe, trial), features.of(recipe, trial, test.rows)
        if (
            isinstance(test.experiment, str)
            and len(recipe) == 1
            and isinstance(fitted, Ensemble)
            and isinstance(knn := fitted.members[0], Knn)
        ):
            guesses = fitted.order[np.argmax(knn.votes(recipe[0], tested[0], PAPER_K), axis=2)]
            return (guesses == labels[test.rows]).mean(axis=0)
        return fitted.predict(tested)[0].argmax(axis=1) == labels[test.rows]

    work = [
        (recipe, test.trial, test)
        for test in tests
        for recipe in recipes
        if learns_textons(recipe) or test.trial.seed == settings.seed
    ]
    results: defaultdict[tuple[Recipe, int | str], list[tuple[Indices, Vector]]] = defaultdict(list)
    for (recipe, _, test), found in zip(work, features.run(right, work), strict=True):
        results[recipe, test.experiment].append((test.rows, found))

    def score(recipe: Recipe) -> ScaleScore:
        def pooled(experiment: int | str) -> tuple[Indices, Vector]:
            rows, found = zip(*results[recipe, experiment] or [(np.empty(0, int), np.empty(0))], strict=True)
            return np.concatenate(rows), np.concatenate(found)

        scales = range(len(plan.scales))
        matrix = np.array(
            [[_mean(found[plan.scale[rows] == scale]) for scale in scales] for rows, found in map(pooled, scales)]
        )
        if plan.train_scale is None:
            return ScaleScore(recipe_name(recipe), matrix)
        (rows, matched), (_, mismatched) = pooled("matched"), pooled("mismatched")
        majority = np.bincount(labels[rows]).max() / len(rows)
        return ScaleScore(recipe_name(recipe), matrix, _mean(matched), _mean(mismatched), majority)

    return sorted(map(score, recipes), key=lambda each: -each.cross_scale)


def _tests(cohort: Cohort, plan: ScalePlan, settings: Settings, seeds: int) -> list[_Test]:
    labels, groups = cohort.labels[plan.rows], cohort.groups[plan.rows]
    tests: list[_Test] = []

    def add(experiment: int | str, train: Indices, test: Indices, seeds: int = 1) -> None:
        if len(np.unique(labels[train])) > 1 and len(test):
            tests.extend(_Test(experiment, Trial(train, labels, settings.seed + each), test) for each in range(seeds))
        elif isinstance(experiment, str):
            raise VilliError("fewer than two classes are left to train on at that scale; choose another")

    for scale in range(0 if plan.folds else len(plan.scales)):
        train = np.flatnonzero(plan.scale == scale)
        add(scale, train, np.flatnonzero(~np.isin(groups, groups[train])))
    for fold in plan.folds:
        train, test = (np.flatnonzero(np.isin(plan.rows, rows)) for rows in (fold.train, fold.test))
        for scale in range(len(plan.scales)):
            add(scale, train[plan.scale[train] == scale], test)
        if plan.train_scale is not None:
            runs = 1 if settings.leave_one_patient_out else seeds
            add("matched", train, test, runs)
            add("mismatched", train[plan.scale[train] == plan.train_scale], test, runs)
    if not any((plan.scale[test.rows] != test.experiment).any() for test in tests):
        raise VilliError("no scale has two classes to train on and other images to test; check the scale column")
    return tests


def _number(scale: str) -> float:
    number = names.as_number(scale)
    return math.nan if number is None else number


def _spelled(scale: str) -> str:
    """One spelling for 1, 1.0 and 1.00, and for Far and far."""
    return names.plain_number(names.key(scale))


def _mean(values: Vector) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if len(defined) else math.nan
