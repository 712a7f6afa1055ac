"""The report of a study whose verdicts come from maps."""

from collections.abc import Sequence
from dataclasses import dataclass

from villi.descriptors.registry import Recipe
from villi.report.evaluation import EvaluationReport
from villi.report.map_figures import MapFigures
from villi.study.running import Study
from villi.study.settings import Settings


@dataclass(frozen=True, eq=False)
class FramesReport(EvaluationReport):
    two_classes = "counting any other class as diseased"
    threshold = "at the threshold set on the other folds (50% on the reported probability)"


def study_report(
    study: Study, recipes: Sequence[Recipe], settings: Settings, by: str | None = None
) -> EvaluationReport:
    cohort, maps = study.cohort, study.maps
    if not study.mapped:
        return EvaluationReport(cohort, study.splits.description, recipes, settings, study.comparisons, by)
    figures = MapFigures(maps, cohort.dataset.synthetic) if maps else None
    learning = _learning(study, len(recipes) > len(study.mapped), settings)
    return FramesReport(
        cohort,
        study.splits.description,
        recipes,
        settings,
        study.comparisons,
        by,
        figures,
        learning,
        study.mapped[0].key_frames,
    )


def _learning(study: Study, others: bool, settings: Settings) -> str:
    first = study.mapped[0]
    head = "linear head was trained on whole labels, by multiple-instance learning"
    if first.convolutional:
        head = "convolutional head was trained on the masks or boxes, and on healthy frames"
    aim = "the least log loss with classes weighted equally"
    if settings.sensitivity or settings.false_alarms:
        aim = (
            f"a sensitivity of {settings.sensitivity:.0%}"
            if settings.sensitivity
            else f"{settings.false_alarms:.0%} false alarms"
        )
    elif first.by_masks:
        aim = "even odds, or more where over 10% of healthy frames would get a target"
    said = [
        "From each video, up to 32 sharp and unlike frames were chosen." * any(row.video for row in study.cohort.rows),
        "Each frame's field of view was encoded as a grid of fixed features, and for each feature extractor a small "
        f"{head}. Every verdict was derived from the resulting map.",
        "The blend of extractors, the pooling over places and frames, and the threshold were set on held-out patients "
        f"other than those being tested, for {aim}.",
        "Methods without such a grid measured each frame's usable tissue whole, with their own classifier." * others,
    ]
    return " ".join(filter(None, said))
