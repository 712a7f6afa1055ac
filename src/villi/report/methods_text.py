"""A draft of a paper's methods. It says only what the run knows, and lists what the authors must add."""

from collections.abc import Iterator, Sequence

from villi import __version__
from villi.descriptors.registry import Recipe, as_classified, recipe_name
from villi.report.flow import Stage
from villi.report.summary import percent
from villi.report.tables import Column, Table
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison
from villi.study.intervals import RESAMPLES
from villi.study.settings import Settings
from villi.words import counted

CLASSIFIERS = {
    "knn": "k nearest neighbours, with no correction for class sizes",
    "svm": "a support vector machine with a Gaussian kernel, with classes weighing equally",
    "logistic": "logistic regression, with classes weighing equally",
    "rungs": "a kernel regression on class and magnification together, with classes weighing equally",
    "views": "ridge regression on three magnifications of each image, with classes weighing equally",
    "joint": "the summed votes of a kernel regression on class and magnification together, which also learned from a "
    "copy of each image in other light and noise, and of ridge regression on four of the network's layers at three "
    "magnifications, with classes weighing equally",
}
# The items are numbered as in STARD 2015 (doi:10.1136/bmj.h5527) and TRIPOD+AI (doi:10.1136/bmj-2023-078378).
TO_ADD = Table(
    "to-add",
    "What villi cannot know, and the authors must add",
    [Column("Item"), Column("STARD 2015"), Column("TRIPOD+AI")],
    [
        ("The intended use, and the study's objectives", "3, 4", "3, 4"),
        ("Design, centres and dates; eligibility, and whether patients were consecutive", "5–9", "5, 6"),
        ("Endoscopes and imaging modes; who chose the images, and what they knew", "10a, 13a", "7, 9"),
        (
            "The reference standard: who read it, blind to what, and how long after imaging",
            "10b, 11, 12b, 13b, 22",
            "8",
        ),
        (
            "How the sample size was reached, and who was left out before villi saw the data",
            "16, 18, 19",
            "10, 11, 20a",
        ),
        ("Whether the methods, threshold and subgroups were fixed before any result was seen", "12a, 17", "12, 15"),
        ("Age, sex, severity and other diagnoses; fairness across groups", "20, 21", "14, 20b, 23a"),
        ("How the tested patients differ from those trained on", "", "16, 20c"),
        ("Adverse events, limitations, and what the results mean for practice", "25–27", "25–27"),
        ("Ethics, registration, protocol, funding, conflicts, patient involvement", "28–30", "17, 18a–d, 19"),
        ("Where the data, the commands and the model can be had", "", "18e, 18f, 22"),
    ],
)


def on_data(cohort: Cohort, stages: Sequence[Stage]) -> str:
    data, (given, *later) = cohort.dataset, stages
    classes = (" < " if data.graded else ", ").join(data.classes)
    said = [
        f"The {'synthetic ' * data.synthetic}data comprised {given.size}.",
        f"Of these, {'; '.join(stage.loss for stage in later)}." if later else "None was left out of the analysis.",
        f"The reference standard was each {'patient' if data.by_patient else given.noun}'s given label ({classes})"
        + f", with {data.healthy} as the healthy class" * (data.healthy is not None)
        + ".",
    ]
    if cohort.field_size is not None:
        said.append(f"Each field of view was resized to {cohort.field_size:.0f} px across, and only tissue was judged.")
    return " ".join(said)


def on_learning(recipes: Sequence[Recipe], settings: Settings) -> str:
    learned: dict[str, list[str]] = {}
    for recipe in recipes:
        methods = as_classified(recipe, settings.classifier)
        names = dict.fromkeys(settings.classifier_of(method) for method in methods)
        learned.setdefault(" and ".join(CLASSIFIERS.get(name, name) for name in names), []).append(recipe_name(recipe))
    ways = (f"Features of {', '.join(names)} were classified by {how}." for how, names in learned.items())
    return f"{' '.join(ways)} All scaling, tuning and calibration saw training data only."


def on_splits(cohort: Cohort, splits: str, settings: Settings) -> str:
    apart = (
        "No patient was on both sides of a split"
        if cohort.has_patients
        else "Patients were not given, so it was not checked that the splits keep them apart"
    )
    return f"Validation was internal: {splits} (seed {settings.seed}). {apart}."


def on_verdicts(comparison: Comparison, threshold: str) -> Iterator[str]:
    task, outcome, noun = comparison.task, comparison.methods[0].outcome, comparison.images.noun
    if (patients := comparison.patients) and patients.mixed:
        if not patients.one_label_each:
            label = "the highest grade" if task.graded else "the most frequent label"
            aside = ", setting the healthy one aside where there was another" * (
                task.healthy is not None and not task.graded
            )
            yield f"A patient's label was {label} of their {noun}s{aside}."
        if outcome.patients is not None:
            yield f"The model pooled the {noun}s of each patient into one probability for each class."
        elif len(patients) < len(comparison.images):
            which = f"their {noun}s" if task.healthy is None else f"the half of their {noun}s that looked least healthy"
            yield f"A patient's probabilities were the mean over {which}."
        if (runs := len(outcome.folds)) > 1:
            yield f"They were averaged over {runs} runs, in each of which the patient was held out."
    yield f"Disease was called {threshold}." if task.screens else "The verdict was the most probable class."
    if any(score.images.indeterminate for score in comparison.methods):
        yield "An indeterminate result counted as wrong, and for the AUC as equal probabilities."


def on_statistics(comparisons: Sequence[Comparison], unit: str) -> Iterator[str]:
    first = comparisons[0]
    yield (
        f"The main figure was the balanced accuracy by {first.headline.noun}, the mean recall of the classes. "
        f"The 95% intervals are Clopper and Pearson's for an effective sample size (Korn and Graubard), "
        f"from {counted(RESAMPLES, 'resample')} of {unit}s within classes."
    )
    if len(first.task.classes) > 2:
        yield "The AUC is the mean of each class against the others" + (
            "; κ has quadratic weights." if first.task.graded else "."
        )
    for comparison in (each for each in comparisons if each.task.screens and each.headline.mixed):
        prevalence = percent(comparison.headline.prevalence)
        yield (
            f"Predictive values are for a stated prevalence of {prevalence}, "
            "with limits recovered from those of sensitivity and specificity (Donner and Zou)."
            if comparison.headline.stated_prevalence
            else f"Predictive values are for the sample's prevalence of {prevalence}."
        )
    if len(first.ranked) > 1:
        baseline = ", and a baseline of image size and mean colour," * bool(first.baselines)
        yield f"Methods{baseline} were compared by two-sided paired t-tests by {unit}, with Holm's correction."
    if first.nested:
        yield "The effect of choosing among methods was measured by choosing within each training set."


def on_software() -> str:
    return f"The analysis was run with villi {__version__}."
