"""The report of a comparison of methods: the conclusion first, then the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from villi.data.dataset import Box
from villi.data.outputs import write_csv
from villi.descriptors.registry import Recipe
from villi.report import comparison_tables as tables
from villi.report.document import Document, Section, Thumbnail
from villi.report.summary import Summary, describe, percent, provenance, sentence, study_facts
from villi.report.thumbnails import thumbnail
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, Score
from villi.study.settings import Settings
from villi.study.significance import LEVELS
from villi.words import listed

PREFIXES = ("", "healthy-")  # of the files of the first and the second comparison
MOST_MISTAKES = 12
MOST_MATRICES = 3  # on a terminal
MOST_NAMED = 5


@dataclass(frozen=True, eq=False)
class EvaluationReport:
    kind = "Held-out"  # starts its titles
    two_classes = "learned afresh against the rest"

    cohort: Cohort
    splits: str
    recipes: Sequence[Recipe]
    settings: Settings
    comparisons: Sequence[Comparison]  # all classes; then the healthy one against the rest, if that differs
    by: str | None = None

    @property
    def unit(self) -> str:
        return "patient" if self.cohort.has_patients else "frame" if self.cohort.rows[0].frame else "image"

    def facts(self) -> dict[str, Any]:
        first, *second = map(tables.comparison_facts, self.comparisons)
        general = study_facts(self.cohort, self.splits, self.recipes, self.settings)
        words = {"conclusion": self.summary.conclusion, "notes": self.summary.notes}
        return first | {"healthy_against_rest": second[0] if second else None} | words | general

    @cached_property
    def summary(self) -> Summary:
        first = self.comparisons[0]
        shown = [tables.ranking_table(each, prefix, self.unit, self.kind) for each, prefix in self._prefixed()]
        if self.cohort.has_patients and len(first.methods) <= MOST_MATRICES:
            shown.append(tables.patient_table(first, "", self.kind))
        if self.by is not None:
            shown.append(tables.subset_table(first, "", self.by))
        shown += tables.confusion_tables(first, "")[: MOST_MATRICES if len(first.methods) <= MOST_MATRICES else 1]
        notes = self.cohort.notes()
        if not self.cohort.has_patients:
            notes.append(
                f"intervals and tests count each {self.unit} as independent, and are too sure if some share a patient"
            )
        return Summary(describe(self.cohort, self.splits), list(self._conclusion()), list(map(sentence, notes)), shown)

    def write(self, folder: Path) -> None:
        sections = [section for each, prefix in self._prefixed() for section in self._sections(each, prefix)]
        summary, synthetic = self.summary, self.cohort.dataset.synthetic
        made = provenance(study_facts(self.cohort, self.splits, self.recipes, self.settings))
        Document(
            f"{self.kind} accuracy", summary.subtitle, summary.conclusion, summary.notes, sections, made, synthetic
        ).write(folder)
        for comparison, prefix in self._prefixed():
            write_csv(folder / f"{prefix}predictions.csv", *self.predictions(comparison))

    def predictions(self, comparison: Comparison) -> tuple[list[str], Iterator[list[object]]]:
        """A header, and a row for every method, run and tested image."""
        classes, rows = comparison.task.classes, [self.cohort.rows[row] for row in comparison.tested]
        boxed = any(row.box for row in rows)
        mark = {"synthetic": "yes"} if self.cohort.dataset.synthetic else {}
        order = sorted(range(len(rows)), key=lambda place: (rows[place].line or 0, rows[place].name))
        header = ["method", "run", "fold", "image", *Box._fields * boxed, "patient", "label", "predicted"]

        labels = [classes[label] for label in comparison.labels]
        known = [
            [row.name, *(row.box or [None] * 4 * boxed), row.patient, label]
            for row, label in zip(rows, labels, strict=True)
        ]

        def lines() -> Iterator[list[object]]:
            for outcome in (score.outcome for score in comparison.scores):
                for run, folds in enumerate(outcome.folds.tolist()):
                    figures = np.hstack([outcome.probabilities[run], outcome.scores[run]]).round(6).tolist()
                    for place in order:
                        verdict = classes[outcome.predicted[run, place]], *figures[place], *mark.values()
                        yield [outcome.name, run + 1, folds[place], *known[place], *verdict]

        return [*header, *(f"{kind}({label})" for kind in ("p", "score") for label in classes), *mark], lines()

    def _prefixed(self) -> Iterator[tuple[Comparison, str]]:
        return zip(self.comparisons, PREFIXES, strict=False)

    def _conclusion(self) -> Iterator[str]:
        first = self.comparisons[0]
        best, *others = first.methods
        found = best.images["balanced_accuracy"]
        yield (
            f"{best.name} {'leads with' if others else 'reaches'} a balanced accuracy of {percent(found.value)} "
            f"(95% interval {percent(found.low)} to {percent(found.high)}), "
            f"where chance is {percent(first.majority['balanced_accuracy'])}."
        )
        p_values = dict(zip(first.ranked, first.verdict[first.ranked.index(best)], strict=True))
        close = [score.name for score in others if p_values[score] >= LEVELS[0]]
        test = f"a paired test by {self.unit} with Holm's correction"
        if close:
            yield f"By {test}, these data cannot tell it from {listed(close, MOST_NAMED)}."
        elif others:
            yield f"By {test}, it is ahead of every other method (p < {LEVELS[0]})."
        for baseline in (score for score in first.ranked if score.outcome.role == "baseline"):
            level = baseline.images["balanced_accuracy"].value
            ahead = p_values[baseline] < LEVELS[0] and level < found.value
            verdict = "is clearly ahead of" if ahead else "is not clearly ahead of"
            yield f"It {verdict} a baseline that sees only image size and mean colour ({percent(level)})."
        if first.nested:
            picked = percent(first.nested.images["balanced_accuracy"].value)
            yield f"Picking the best of several flatters it; picking within each training set gives {picked}."
        for comparison in (each for each in self.comparisons if each.task.screens):
            figures = next(score for score in comparison.ranked if score.name == best.name).images
            healthy = comparison.task.classes[comparison.task.healthy or 0]
            how = "" if comparison is first else f", {self.two_classes}"
            yield (
                f"With {healthy} as the healthy class{how}, {best.name} has a sensitivity of "
                f"{percent(figures['sensitivity'].value)} and a specificity of {percent(figures['specificity'].value)}."
            )

    def _sections(self, comparison: Comparison, prefix: str) -> Iterator[Section]:
        from villi.report import study_plots as plots  # Matplotlib is slow to import, and only a page needs it

        task, best, synthetic = comparison.task, comparison.methods[0], self.cohort.dataset.synthetic
        results = [tables.ranking_table(comparison, prefix, self.unit, self.kind)]
        results += [tables.patient_table(comparison, prefix, self.kind)] if self.cohort.has_patients else []
        results += [tables.subset_table(comparison, prefix, self.by)] if self.by else []
        drawn = [plots.roc_plot(comparison, f"{prefix}roc", synthetic)] if len(set(comparison.labels)) > 1 else []
        if not prefix and (timed := [score for score in comparison.methods if score.outcome.seconds]):
            drawn.append(plots.cost_plot(timed, "time", synthetic))
        yield Section(f"Ranking: {task.title}", tables=results, plots=drawn)
        yield Section(
            f"Classes: {task.title}",
            tables=[tables.recall_table(comparison, prefix), *tables.confusion_tables(comparison, prefix)],
            plots=[plots.confusion_plot(best, task.classes, f"{prefix}confusion", synthetic)],
        )
        if len(comparison.ranked) > 1:
            names = [score.name for score in comparison.ranked]
            tests = [
                (comparison.verdict, f"{prefix}significance", f"Paired test by {self.unit}, Holm-corrected"),
                (comparison.mcnemar, f"{prefix}mcnemar", "McNemar's test by image, uncorrected"),
            ]
            yield Section(
                f"Differences: {task.title}",
                "The first matrix is the verdict. The second is the test of Hegenbart et al., on the first run; it "
                "finds more differences than there are, since it counts a patient's images as independent and "
                "makes no allowance for the number of pairs.",
                tables=[
                    tables.p_value_table(values, names, name, f"p-values: {title}") for values, name, title in tests
                ],
                plots=[plots.significance_plot(values, names, title, name, synthetic) for values, name, title in tests],
            )
        if not prefix and (mistakes := list(self._mistakes(comparison, best))):
            text = f"The images whose true class {best.name} thought least likely. Check their labels."
            yield Section("The worst mistakes", text, thumbnails=mistakes)

    def _mistakes(self, comparison: Comparison, score: Score) -> Iterator[Thumbnail]:
        probabilities, labels, classes = (
            score.outcome.probabilities.mean(axis=0),
            comparison.labels,
            comparison.task.classes,
        )
        shortfall = probabilities.max(axis=1) - probabilities[np.arange(len(labels)), labels]
        for place in np.argsort(-shortfall, kind="stable")[: min(MOST_MISTAKES, np.count_nonzero(shortfall))]:
            row, guess = self.cohort.rows[comparison.tested[place]], probabilities[place].argmax()
            verdict = f"{classes[labels[place]]}, taken for {classes[guess]} ({probabilities[place, guess]:.0%})"
            yield Thumbnail(
                thumbnail(row, self.cohort.ignore if self.cohort.field_size else None),
                [verdict, row.name, *filter(None, [row.patient])],
            )
