"""A comparison as tables, and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from villi.arrays import Matrix
from villi.report.summary import percent
from villi.report.tables import Cell, Column, Table
from villi.study.comparison import Comparison, Score
from villi.study.readings import Cases, Figures, Reading

FIGURES = {
    "balanced_accuracy": Column("Balanced accuracy", "percent"),
    "accuracy": Column("Accuracy", "percent"),
    "auc": Column("AUC", ".3f"),
    "sensitivity": Column("Sensitivity", "percent"),
    "specificity": Column("Specificity", "percent"),
    "kappa": Column("Weighted κ", ".2f"),
}
METHOD = Column("Method")
INDETERMINATE = "indeterminate"
MAJORITY = "majority class (baseline)"


def ranking_table(comparison: Comparison, prefix: str, unit: str, kind: str) -> Table:
    """By image. `unit` is what the intervals resample."""
    keys, noun = _keys(comparison.ranked[0].images.figures), comparison.images.noun
    rows: list[list[Cell]] = [
        [
            _titled(score),
            *(score.images[key] for key in keys),
            score.images["balanced_accuracy"].spread,
            score.outcome.seconds and 1000 * score.outcome.seconds,
        ]
        for score in comparison.scores
    ]
    rows.append([MAJORITY, *map(comparison.images.majority.get, keys), None, None])
    note = f"Rates are in per cent, with 95% intervals from resampling {unit}s."
    if any(len(score.outcome.folds) > 1 for score in comparison.ranked):
        note += " Figures are means over runs, and the spread is the standard deviation of the balanced accuracy."
    return Table(
        f"{prefix}ranking",
        f"{kind} results by {noun}, {comparison.task.title}",
        [METHOD, *(FIGURES[key] for key in keys), Column("Spread", "percent"), Column(f"ms/{noun}", ".2f")],
        rows,
        note,
    ).without_empty_columns()


def patient_table(comparison: Comparison, patients: Cases, prefix: str, kind: str) -> Table:
    keys = _keys(comparison.ranked[0].images.figures)
    rows: list[list[Cell]] = [
        [_titled(score), *(score.patients[key] for key in keys)] for score in comparison.scores if score.patients
    ]
    rows.append([MAJORITY, *map(patients.majority.get, keys)])
    title = f"{kind} results by patient, {comparison.task.title}"
    note = f"Rates are in per cent of {len(patients):,} patients, with 95% intervals."
    return Table(f"{prefix}patients", title, [METHOD, *(FIGURES[key] for key in keys)], rows, note)


def diagnostic_table(comparison: Comparison, leader: Score, prefix: str) -> Table:
    """Of a task that screens."""
    cases, found, disease = comparison.headline, leader.headline, comparison.task.disease
    right, sizes, at = found.confusion.diagonal(), found.confusion.sum(axis=1), percent(cases.prevalence)

    def calls(label: int) -> list[Cell]:
        return (
            [None, None]
            if cases.stated_prevalence
            else [right[label], float(cases.calls(found.predicted, label).sum())]
        )

    rows: list[list[Cell]] = [
        ["Sensitivity", found["sensitivity"], right[disease], sizes[disease]],
        ["Specificity", found["specificity"], right[1 - disease], sizes[1 - disease]],
        [f"Positive predictive value, at a prevalence of {at}", found["ppv"], *calls(disease)],
        [f"Negative predictive value, at a prevalence of {at}", found["npv"], *calls(1 - disease)],
    ]
    columns = [Column("Figure"), Column("Per cent", "percent"), Column("Right", ".0f"), Column("Of", ".0f")]
    return Table(f"{prefix}diagnostic", f"Diagnostic accuracy of {leader.name} by {cases.noun}", columns, rows)


def grouped_table(comparison: Comparison, leader: Score) -> Table:
    keys = "sensitivity", "specificity", "auc"
    rows: list[list[Cell]] = [
        [_titled(score), cut, *(found[key] for key in keys)]
        for score in [leader, *comparison.baselines]
        for cut, found in score.headline.grouped.items()
    ]
    note = (
        "Each row joins the classes on either side of a cut, in the verdicts on all classes; nothing is learned afresh."
    )
    columns = [METHOD, Column("Positive"), *(FIGURES[key] for key in keys)]
    return Table("grouped", f"Grouped classes, by {comparison.headline.noun}", columns, rows, note)


def subset_table(comparison: Comparison, prefix: str, column: str) -> Table:
    """By image where the column divides a patient's images."""
    keys = _keys(comparison.ranked[0].images.figures)
    cases = comparison.headline if comparison.headline.subsets else comparison.images
    rows: list[list[Cell]] = [
        [_titled(score), value, int(cases.subsets[value].sum()), *(found[key] for key in keys)]
        for score in comparison.ranked
        for value, found in (score.headline.subsets or score.images.subsets).items()
    ]
    columns = [METHOD, Column(column), Column(f"{cases.noun.title()}s", "d"), *(FIGURES[key] for key in keys)]
    note = "Balanced accuracy and AUC are over the classes that occur in each part."
    return Table(f"{prefix}breakdown", f"Results by {column}, {comparison.task.title}", columns, rows, note)


def recall_table(comparison: Comparison, prefix: str) -> Table:
    columns = [METHOD, *(Column(label, "percent") for label in comparison.task.classes)]
    rows = [[_titled(score), *score.images.recall] for score in comparison.ranked]
    return Table(f"{prefix}recall", f"Recall of each class by {comparison.images.noun}, %", columns, rows)


def confusion_counts(comparison: Comparison, reading: Reading) -> tuple[list[str], Matrix]:
    """The matrix and the names of its columns, with one for the indeterminate only if there are any."""
    names = [*comparison.task.classes, *[INDETERMINATE] * bool(reading.indeterminate)]
    return names, reading.confusion[:, : len(names)]


def confusion_tables(comparison: Comparison, prefix: str, cases: Cases) -> list[Table]:
    def table(rank: int, score: Score) -> Table:
        reading = score.images if cases is comparison.images else score.headline
        names, counts = confusion_counts(comparison, reading)
        return Table(
            f"{prefix}{'patient-' * (cases is comparison.patients)}confusion-{rank}",
            f"Confusion matrix of {score.name}, in {cases.noun}s",
            [Column("True \\ predicted"), *(Column(name, ".0f") for name in names), Column("Recall", "percent")],
            [[name, *row, recall] for name, row, recall in zip(names, counts, reading.recall, strict=False)],
            shaded=len(names),
            folded=True,
        )

    return [table(rank, score) for rank, score in enumerate(comparison.methods, 1)]


def p_value_table(values: Matrix, names: Sequence[str], name: str, title: str) -> Table:
    rows = [[method, *row] for method, row in zip(names, values, strict=True)]
    return Table(name, title, [METHOD, *(Column(method, ".2g") for method in names)], rows, folded=True)


def comparison_facts(comparison: Comparison) -> dict[str, Any]:
    classes = comparison.task.classes

    def read(reading: Reading, cases: Cases) -> dict[str, Any]:
        return _figure_facts(reading.figures) | {
            "recall": dict(zip(classes, reading.recall.tolist(), strict=True)),
            "confusion": reading.confusion[:, :-1].tolist(),
            "indeterminate": dict(zip(classes, reading.confusion[:, -1].tolist(), strict=True)),
            "without_indeterminate": _figure_facts(reading.determinate) if reading.determinate else None,
            "prevalence": cases.prevalence if comparison.task.screens else None,
            "by": {value: _figure_facts(found) for value, found in reading.subsets.items()},
            "grouped": {cut: _figure_facts(found) for cut, found in reading.grouped.items()},
        }

    def facts(score: Score) -> dict[str, Any]:
        return read(score.images, comparison.images) | {
            "per_patient": score.patients and comparison.patients and read(score.patients, comparison.patients),
            "runs": len(score.outcome.folds),
            "seconds_per_image": score.outcome.seconds,
        }

    nested = comparison.nested
    return {
        "classes": list(classes),
        "headline": comparison.headline.noun,
        "methods": {score.name: facts(score) for score in comparison.methods},
        "baselines": {score.name: facts(score) for score in comparison.baselines}
        | {"majority": comparison.images.majority},
        "pick_the_best": nested and facts(nested) | {"picks": nested.outcome.picks},
        "significance": {
            "order": [score.name for score in comparison.ranked],
            "by_patient_holm": comparison.verdict.tolist(),
            "mcnemar": comparison.mcnemar.tolist(),
        },
    }


def _figure_facts(found: Figures) -> dict[str, Any]:
    values: dict[str, Any] = {key: each.value for key, each in found.items()}
    return values | {
        "interval": {key: [each.low, each.high] for key, each in found.items()},
        "spread": {key: each.spread for key, each in found.items()},
    }


def _keys(found: Mapping[str, object]) -> list[str]:
    return [key for key in FIGURES if key in found]


def _titled(score: Score) -> str:
    return score.name if score.outcome.role == "method" else f"{score.name} ({score.outcome.role})"
