"""The evidence for one task, as the sections of a page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from villi.report import comparison_tables as tables
from villi.report.document import Download, Plot, Section
from villi.report.tables import Table
from villi.study.calibration import calibration
from villi.study.comparison import Comparison, Score

FEWEST_TO_PLOT = 3  # methods; a table says all there is to say about two


@dataclass(frozen=True, eq=False)
class Evidence:
    """Matplotlib is slow to import and only a page needs it, so the plots are imported where they are drawn."""

    comparison: Comparison
    leader: Score
    prefix: str  # of its files
    kind: str  # starts its titles
    unit: str  # what is resampled
    by: str | None
    synthetic: bool

    def results(self) -> list[Table]:
        """By patient and by image, the headline first."""
        comparison = self.comparison
        repeats_patients = comparison.by_patient and len(comparison.images) == len(comparison.headline)
        found = [replace(tables.ranking_table(comparison, self.prefix, self.unit, self.kind), folded=repeats_patients)]
        if comparison.patients and (comparison.by_patient or comparison.patients.mixed):
            patients = tables.patient_table(comparison, comparison.patients, self.prefix, self.kind)
            found.insert(not comparison.by_patient, patients.without_empty_columns())
        return found

    def breakdown(self) -> list[Table]:
        grouped = [tables.grouped_table(self.comparison, self.leader)] if self.leader.headline.grouped else []
        return grouped + ([tables.subset_table(self.comparison, self.prefix, self.by)] if self.by else [])

    def confusions(self) -> list[Table]:
        return tables.confusion_tables(self.comparison, self.prefix, self.comparison.headline)

    def headline(self, downloads: Sequence[Download]) -> Section:
        comparison, cases = self.comparison, self.comparison.headline
        shown = self.results()[:1]
        if comparison.task.screens and cases.mixed:
            shown.append(tables.diagnostic_table(comparison, self.leader, self.prefix))
        plots, legends = zip(*self._plots(), strict=True)
        return Section(
            f"By {cases.noun}: {comparison.task.title}",
            tables=[*shown, *self.breakdown(), *self.confusions()],
            plots=plots,
            legend=" ".join(filter(None, legends)),
            downloads=downloads,
        )

    def details(self) -> Section:
        from villi.report.study_plots import cost_plot, significance_plot

        comparison, prefix = self.comparison, self.prefix
        shown = [*self.results()[1:], tables.recall_table(comparison, prefix)]
        shown += tables.confusion_tables(comparison, prefix, comparison.images) * comparison.by_patient
        plots, legend, names = [], "", [score.name for score in comparison.ranked]
        tests = [
            (comparison.verdict, f"{prefix}significance", f"Paired test by {self.unit}, Holm-corrected"),
            (comparison.mcnemar, f"{prefix}mcnemar", f"McNemar's test by {comparison.images.noun}, uncorrected"),
        ]
        if len(comparison.methods) > 1:
            shown += [tables.p_value_table(values, names, name, f"p-values: {title}") for values, name, title in tests]
        if len(comparison.methods) >= FEWEST_TO_PLOT:
            plots += [significance_plot(values, names, title, name, self.synthetic) for values, name, title in tests]
            legend = (
                "The first matrix is the verdict. The second is the test of Hegenbart et al., on the first run; it "
                "finds more differences than there are, since it counts a patient's images as independent and "
                "makes no allowance for the number of pairs."
            )
        timed = [score for score in comparison.methods if score.outcome.seconds]
        if not prefix and len(timed) >= FEWEST_TO_PLOT:
            plots.append(cost_plot(timed, "time", self.synthetic))
        shown = [replace(table, folded=table.folded or bool(prefix)) for table in shown]
        return Section(f"In detail: {comparison.task.title}", tables=shown, plots=plots, legend=legend)

    def _plots(self) -> Iterator[tuple[Plot, str]]:
        """Each with its legend."""
        from villi.report import diagnostic_plots as plots

        comparison, leader, cases, task = self.comparison, self.leader, self.comparison.headline, self.comparison.task
        repeated = len(leader.headline.predicted) > 1
        if cases.mixed:
            dot = f"The dot on the ROC is {leader.name} at its threshold, with 95% intervals."
            yield plots.roc_plot(comparison, leader, f"{self.prefix}roc", self.synthetic), dot * task.screens
        mean = "The matrix is the mean over runs, rounded."
        yield plots.confusion_plot(comparison, leader, f"{self.prefix}confusion", self.synthetic), mean * repeated
        if cases.mixed and (found := calibration(task, leader.headline, cases.groups)):
            disease = task.classes[task.disease] if task.screens else None
            yield (
                plots.calibration_plot(found, cases.noun, disease, f"{self.prefix}calibration", self.synthetic),
                f"For calibration, {cases.noun}s are grouped by the probability that {leader.name} gave them"
                f"{' in the first run' * repeated}; ticks mark each one, at the top if {disease or 'right'}. "
                "Ideal probabilities lie on the diagonal.",
            )
