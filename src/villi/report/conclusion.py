"""What a comparison comes to, in words. Every figure has its interval, and every task is held to the same tests."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from villi.report.summary import percent, with_interval
from villi.study.comparison import Comparison, Score
from villi.study.intervals import Estimate
from villi.study.significance import LEVELS
from villi.words import counted, listed

MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class Conclusion:
    comparison: Comparison
    leader: Score  # the best at the first task, whatever its rank at this one
    threshold: str  # as in "at a threshold of 50%"

    def of_first_task(self, unit: str) -> Iterator[str]:
        """Paragraphs. `unit` is what the test between methods pairs."""
        comparison, found, cases = self.comparison, self.leader.headline, self.comparison.headline
        if not cases.mixed:
            right = with_interval(found["accuracy"], level=True)
            yield f"The {cases.noun}s are all of one class, and {self.leader.name} names it for {right} of them."
            yield from self._indeterminate("accuracy")
            return
        verb = "leads with" if len(comparison.methods) > 1 else "reaches"
        yield (
            f"{self.leader.name} {verb} a balanced accuracy by {cases.noun} of "
            f"{with_interval(found['balanced_accuracy'], level=True)}, "
            f"where chance is {percent(cases.majority['balanced_accuracy'])}."
        )
        yield " ".join([*self._worth(), *self._other_level()])
        yield from self._screening()
        yield from self._indeterminate("balanced_accuracy")
        if comparison.nested:
            yield self._rivals(unit, comparison.nested)

    def of_second_task(self, how: str) -> Iterator[str]:
        """`how` says where the verdicts on two classes come from."""
        if self.comparison.headline.mixed:
            found = with_interval(self.leader.headline["balanced_accuracy"])
            opening = f"For {self.comparison.task.title}, {how}, {self.leader.name} has a balanced accuracy of {found}."
            yield " ".join([opening, *self._worth()])
            yield from self._screening()

    def _worth(self) -> Iterator[str]:
        comparison, found = self.comparison, self.leader.headline
        own = found["balanced_accuracy"]
        if own.low <= comparison.headline.majority["balanced_accuracy"]:
            yield "That is not clearly better than chance."
        for baseline in comparison.baselines:
            level, p_value = baseline.headline["balanced_accuracy"], comparison.p_value(self.leader, baseline)
            ahead = p_value < LEVELS[0] and level.value < own.value
            yield (
                f"It is {'not ' * (not ahead)}clearly ahead of a baseline that sees only image size and mean colour, "
                f"which reaches {with_interval(level)}; {_p(p_value)}."
            )
        kappa = found.figures.get("kappa")
        graded = f", and its weighted κ {with_interval(kappa, '.2f')}" if kappa and _defined(kappa) else ""
        yield f"The AUC of {self.leader.name} is {with_interval(found['auc'], '.3f')}{graded}."

    def _other_level(self) -> Iterator[str]:
        comparison, leader = self.comparison, self.leader
        images, patients = comparison.images, comparison.patients
        if patients and leader.patients and patients.mixed and len(patients) < len(images):
            cases, found = (images, leader.images) if comparison.by_patient else (patients, leader.patients)
            blank = f", with {found.indeterminate:,} not assessed and counted as wrong" * bool(found.indeterminate)
            yield f"By {cases.noun}, its balanced accuracy is {with_interval(found['balanced_accuracy'])}{blank}."

    def _screening(self) -> Iterator[str]:
        task, cases, found = self.comparison.task, self.comparison.headline, self.leader.headline
        if task.healthy is None or not task.screens:
            return
        rates = (
            f"With {task.classes[task.healthy]} as the healthy class, {self.threshold}, its sensitivity is "
            f"{with_interval(found['sensitivity'])} and its specificity {with_interval(found['specificity'])}."
        )
        prevalence = (
            f"a prevalence of {percent(cases.prevalence)}"
            if cases.stated_prevalence
            else f"the prevalence here, {cases.diseased:,} of {counted(len(cases), cases.noun)}"
        )
        values = [
            f"the {kind} predictive value is {with_interval(found[key])}"
            for kind, key in (("positive", "ppv"), ("negative", "npv"))
            if _defined(found[key])
        ]
        yield f"{rates} At {prevalence}, {' and '.join(values)}." if values else rates

    def _indeterminate(self, figure: str) -> Iterator[str]:
        cases, found = self.comparison.headline, self.leader.headline
        if count := found.indeterminate:
            rest = found.determinate.get(figure)
            without = f" Among the others, the {figure.replace('_', ' ')} is {with_interval(rest)}." if rest else ""
            yield (
                f"{count:,} of the {counted(len(cases), cases.noun)} could not be assessed. "
                f"An indeterminate result stays in the counts, as a wrong one.{without}"
            )

    def _rivals(self, unit: str, nested: Score) -> str:
        comparison, leader = self.comparison, self.leader
        close = [each.name for each in comparison.methods[1:] if comparison.p_value(leader, each) >= LEVELS[0]]
        verdict = (
            f"these data cannot tell {leader.name} from {listed(close, MOST_NAMED)}"
            if close
            else f"{leader.name} is ahead of every other method (p < {LEVELS[0]})"
        )
        return (
            f"By a paired test by {unit} with Holm's correction, {verdict}. Picking the best of several flatters it; "
            f"picking within each training set gives {with_interval(nested.headline['balanced_accuracy'])}."
        )


def _defined(found: Estimate) -> bool:
    return math.isfinite(found.low)


def _p(value: float) -> str:
    return f"p < {LEVELS[-1]}" if value < LEVELS[-1] else f"p = {value:.2g}"
