"""A comparison as tables, and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from villi.arrays import Matrix
from villi.model.patients import RULE
from villi.report.tables import Cell, Column, Table
from villi.study.comparison import Comparison, Figures, Score

FIGURES = {
    "balanced_accuracy": Column("Balanced accuracy", "percent"),
    "accuracy": Column("Accuracy", "percent"),
    "auc": Column("AUC", ".3f"),
    "sensitivity": Column("Sensitivity", "percent"),
    "specificity": Column("Specificity", "percent"),
    "kappa": Column("Weighted κ", ".2f"),
}
METHOD = Column("Method")


def ranking_table(comparison: Comparison, prefix: str, unit: str, kind: str) -> Table:
    keys, scores = _keys(comparison.ranked[0].images), comparison.scores
    rows: list[list[Cell]] = [
        [
            _titled(score),
            *(score.images[key] for key in keys),
            score.images["balanced_accuracy"].spread,
            score.outcome.seconds and 1000 * score.outcome.seconds,
        ]
        for score in scores
    ]
    rows.append(["majority class (baseline)", *(comparison.majority.get(key) for key in keys), None, None])
    return Table(
        f"{prefix}ranking",
        f"{kind} results by image, {comparison.task.title}",
        [METHOD, *(FIGURES[key] for key in keys), Column("Spread", "percent"), Column("ms/image", ".2f")],
        rows,
        f"Rates are in per cent, with 95% intervals from resampling {unit}s. Where folds or k-means seeds are "
        "repeated, figures are means, and the spread is the standard deviation of the balanced accuracy.",
    ).without_empty_columns()


def patient_table(comparison: Comparison, prefix: str, kind: str) -> Table:
    keys = _keys(comparison.ranked[0].patients)
    rows: list[list[Cell]] = [[_titled(score), *(score.patients[key] for key in keys)] for score in comparison.scores]
    title = f"{kind} results by patient, {comparison.task.title}"
    return Table(f"{prefix}patients", title, [METHOD, *(FIGURES[key] for key in keys)], rows, RULE)


def subset_table(comparison: Comparison, prefix: str, column: str) -> Table:
    keys = _keys(comparison.ranked[0].images)
    rows: list[list[Cell]] = [
        [_titled(score), value, comparison.subset_sizes[value], *(found[key] for key in keys)]
        for score in comparison.ranked
        for value, found in score.subsets.items()
    ]
    columns = [METHOD, Column(column), Column("Images", "d"), *(FIGURES[key] for key in keys)]
    note = "Balanced accuracy and AUC are over the classes that occur in each part."
    return Table(f"{prefix}breakdown", f"Results by {column}, {comparison.task.title}", columns, rows, note)


def recall_table(comparison: Comparison, prefix: str) -> Table:
    columns = [METHOD, *(Column(label, "percent") for label in comparison.task.classes)]
    rows = [[_titled(score), *score.recall] for score in comparison.ranked]
    return Table(f"{prefix}recall", "Recall of each class, %", columns, rows)


def confusion_tables(comparison: Comparison, prefix: str) -> list[Table]:
    classes = comparison.task.classes
    columns = [Column("True \\ predicted"), *(Column(label, ".0f") for label in classes), Column("Recall", "percent")]
    return [
        Table(
            f"{prefix}confusion-{rank}",
            f"Confusion matrix of {score.name}",
            columns,
            [
                [label, *counts, recall]
                for label, counts, recall in zip(classes, score.confusion, score.recall, strict=True)
            ],
            shaded=len(classes),
            folded=True,
        )
        for rank, score in enumerate(comparison.methods, 1)
    ]


def p_value_table(values: Matrix, names: Sequence[str], name: str, title: str) -> Table:
    rows = [[method, *row] for method, row in zip(names, values, strict=True)]
    return Table(name, title, [METHOD, *(Column(method, ".2g") for method in names)], rows, folded=True)


def comparison_facts(comparison: Comparison) -> dict[str, Any]:
    classes = comparison.task.classes

    def facts(score: Score) -> dict[str, Any]:
        return _figure_facts(score.images) | {
            "recall": dict(zip(classes, score.recall.tolist(), strict=True)),
            "confusion": score.confusion.tolist(),
            "per_patient": _figure_facts(score.patients) if score.patients else None,
            "by": {value: _figure_facts(found) for value, found in score.subsets.items()},
            "runs": len(score.outcome.folds),
            "seconds_per_image": score.outcome.seconds,
        }

    baselines = {score.name: facts(score) for score in comparison.ranked if score.outcome.role == "baseline"}
    nested = comparison.nested
    return {
        "classes": list(classes),
        "methods": {score.name: facts(score) for score in comparison.methods},
        "baselines": baselines | {"majority": comparison.majority},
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
