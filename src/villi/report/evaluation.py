"""The report of a study: the conclusion first, then the evidence, the flow of the data, and the methods."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from villi.data.outputs import write_csv
from villi.descriptors.registry import Recipe, recipe_name
from villi.report import methods_text
from villi.report.comparison_sections import Evidence
from villi.report.comparison_tables import comparison_facts
from villi.report.conclusion import Conclusion
from villi.report.document import Document, Download, Section
from villi.report.flow import Stage, class_table, flow, flow_table
from villi.report.key_frames import key_frame_section
from villi.report.mistakes import worst_mistakes
from villi.report.prediction_sheets import Sheet, image_sheet, patient_sheet
from villi.report.summary import Summary, describe, provenance, sentence, study_facts
from villi.report.tables import Table
from villi.study.cohort import Cohort
from villi.study.comparison import Comparison, Score, row_noun
from villi.study.key_frames import PicturedFrame
from villi.study.settings import Settings

PREFIXES = ("", "healthy-")  # of the files of the first and the second comparison
KEY_FRAMES = "The most suspicious frame of each of a sample of the patients, mapped by a model that has not seen them."
MOST_MATRICES = 3  # on a terminal


class MapReport(Protocol):
    """How well maps agree with masks."""

    def sentences(self) -> list[str]: ...

    def facts(self) -> dict[str, Any]: ...

    def section(self) -> Section: ...

    def table(self) -> Table: ...

    def methods(self) -> str: ...


@dataclass(frozen=True, eq=False)
class EvaluationReport:
    kind = "Held-out"  # starts its titles
    two_classes = "learned afresh"
    threshold = "at a threshold of 50% on the reported probability"

    cohort: Cohort
    splits: str
    recipes: Sequence[Recipe]
    settings: Settings
    comparisons: Sequence[Comparison]  # all classes; then the healthy one against the rest. None for a single class
    by: str | None = None
    maps: MapReport | None = None
    learning: str = ""  # for the methods: how models were learned, if not by each method's classifier
    key_frames: Callable[[], Sequence[PicturedFrame]] = list  # drawn only for a page

    @property
    def unit(self) -> str:
        """What intervals and tests take as independent."""
        return (
            "patient" if self.cohort.has_patients else "frame" if self.cohort.rows[0].frame else row_noun(self.cohort)
        )

    def facts(self) -> dict[str, Any]:
        tasks = [comparison_facts(each) for each in self.comparisons]
        first: dict[str, Any] = tasks[0] if tasks else {"classes": list(self.cohort.dataset.classes), "methods": {}}
        maps = self.maps and self.maps.facts()
        if maps and len(self.recipes) == 1:
            name = next(iter(first["methods"]), recipe_name(self.recipes[0]))
            figures = {key: value for key, value in maps.items() if isinstance(value, float)}
            first["methods"][name] = figures | first["methods"].get(name, {})
        return first | {
            "healthy_against_rest": tasks[1] if len(tasks) > 1 else None,
            "maps": maps,
            "conclusion": self.summary.conclusion,
            "notes": self.summary.notes,
            "flow": [asdict(stage) for stage in self._flow],
            "methods_text": "\n\n".join(self._methods()),
            **study_facts(self.cohort, self.splits, self.recipes, self.settings),
        }

    @cached_property
    def summary(self) -> Summary:
        shown = [each.results()[0] for each in self._evidence]
        for first in self._evidence[:1]:
            confusions = first.confusions()
            shown += [table for table in first.results()[1:] if not table.folded] + first.breakdown()
            shown += confusions[:1] if len(confusions) > MOST_MATRICES else confusions
        shown = self._in_order(shown, [self.maps.table()] if self.maps else [])
        notes = list(map(sentence, self._notes()))
        return Summary(describe(self.cohort, self.splits), list(self._conclusion()), notes, shown)

    def write(self, folder: Path) -> None:
        headlines = [each.headline(self._write_sheets(folder, each)) for each in self._evidence]
        sections = self._in_order(headlines, [self.maps.section()] if self.maps else [])
        sections += filter(None, [key_frame_section(self.key_frames(), KEY_FRAMES)])
        sections += filter(None, (worst_mistakes(self.cohort, each, self.unit) for each in self.comparisons[:1]))
        sections += [each.details() for each in self._evidence]
        draft = "A draft for a paper, written from this run."
        sections += [self._data(), Section("Methods", draft, [methods_text.TO_ADD], paragraphs=self._methods())]
        summary, synthetic = self.summary, self.cohort.dataset.synthetic
        made = provenance(study_facts(self.cohort, self.splits, self.recipes, self.settings))
        Document(
            f"{self.kind} accuracy", summary.subtitle, summary.conclusion, summary.notes, sections, made, synthetic
        ).write(folder)

    def predictions(self, comparison: Comparison) -> Sheet:
        """A header, and a row for every method, run and tested image."""
        return image_sheet(self.cohort, comparison)

    def patients(self, comparison: Comparison) -> Sheet | None:
        """A header, and a row for every patient, if patients are given."""
        patients = comparison.patients
        return patient_sheet(self.cohort, comparison, patients, self._leader(comparison)) if patients else None

    @cached_property
    def _evidence(self) -> list[Evidence]:
        return [
            Evidence(each, self._leader(each), prefix, self.kind, self.unit, self.by, self.cohort.dataset.synthetic)
            for each, prefix in zip(self.comparisons, PREFIXES, strict=False)
        ]

    @cached_property
    def _flow(self) -> list[Stage]:
        return flow(self.cohort, next(iter(self.comparisons), None))

    def _leader(self, comparison: Comparison) -> Score:
        """One method speaks for every task, so that the report cannot pick the best at each."""
        return comparison.named(self.comparisons[0].methods[0].name)

    def _in_order[Part](self, of_classes: list[Part], of_maps: list[Part]) -> list[Part]:
        """Patients lead where there are some of each class to tell apart; else maps do."""
        patients_lead = any(each.by_patient and each.headline.mixed for each in self.comparisons)
        return of_classes + of_maps if patients_lead else of_maps + of_classes

    def _conclusion(self) -> Iterator[str]:
        said: list[str] = []
        for each in self._evidence:
            words = Conclusion(each.comparison, each.leader, self.threshold)
            said += words.of_second_task(self.two_classes) if each.prefix else words.of_first_task(self.unit)
        yield from self._in_order(said, self.maps.sentences() if self.maps else [])

    def _notes(self) -> Iterator[str]:
        yield from self.cohort.notes()
        if not self.cohort.has_patients:
            yield f"intervals and tests count each {self.unit} as independent, and are too sure if some share a patient"

    def _design(self) -> str:
        learning = self.learning or methods_text.on_learning(self.recipes, self.settings)
        return f"{learning} {methods_text.on_splits(self.cohort, self.splits, self.settings)}"

    def _methods(self) -> list[str]:
        design, statistics = [self._design()], list[str]()
        if self.comparisons:
            design += methods_text.on_verdicts(self.comparisons[0], self.threshold)
            design += [
                f"For {each.task.title}, {self.two_classes}, disease was called {self.threshold}."
                for each in self.comparisons[1:]
            ]
            statistics += methods_text.on_statistics(self.comparisons, self.unit)
        statistics += [*([self.maps.methods()] if self.maps else []), methods_text.on_software()]
        return [methods_text.on_data(self.cohort, self._flow), " ".join(design), " ".join(statistics)]

    def _data(self) -> Section:
        from villi.report.diagnostic_plots import flow_plot  # Matplotlib is slow to import, and only a page needs it

        title, stages = "The data, and what was left out", self._flow
        classes = class_table(self.cohort, next(iter(self.comparisons), None))
        if len(stages) == 1:
            return Section(title, f"Nothing was left out of the {stages[0].size}.", [classes])
        return Section(title, "", [classes, flow_table(stages)], [flow_plot(stages, self.cohort.dataset.synthetic)])

    def _write_sheets(self, folder: Path, evidence: Evidence) -> list[Download]:
        """Returns the one that the page offers."""
        write_csv(folder / f"{evidence.prefix}predictions.csv", *self.predictions(evidence.comparison))
        if (sheet := self.patients(evidence.comparison)) is None:
            return []
        write_csv(path := folder / f"{evidence.prefix}patients.csv", *sheet)
        return [Download(path.name, "one row a patient, with the label, verdict and probabilities", path.read_bytes())]
