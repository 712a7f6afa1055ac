"""What the results of the studies have in common: they show themselves, and can be saved."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from villi.data.dataset import Dataset
from villi.data.outputs import as_json, claim_folder, inputs_of, output_folder
from villi.journal import Journal, journal_at
from villi.report.summary import Summary

if TYPE_CHECKING:
    import pandas as pd


class Brief(Protocol):
    @property
    def summary(self) -> Summary: ...

    def facts(self) -> dict[str, Any]: ...


class Report(Brief, Protocol):
    def write(self, folder: Path) -> None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Result[Shown: Brief]:
    report: Shown

    def to_dict(self) -> dict[str, Any]:
        """Every figure, as `--json` prints it. Rates are fractions."""
        return json.loads(as_json(self.report.facts()))

    def __repr__(self) -> str:
        return self.report.summary.text()

    def _repr_html_(self) -> str:
        return self.report.summary.html()


class StudyResult[Kind: Report](Result[Kind]):
    def to_frame(self) -> pd.DataFrame:
        """One row a method, best first."""
        import pandas as pd

        methods = self.report.facts()["methods"]
        flat = {
            name: {key: each for key, each in facts.items() if not isinstance(each, dict | list | None)}
            for name, facts in methods.items()
        }
        return pd.DataFrame.from_dict(flat, orient="index").rename_axis("method")

    def save(self, out: str | Path) -> Path:
        """Write report.html, with the same facts as JSON, CSV, LaTeX and SVG. Returns the report's path."""
        with output_folder(Path(out)) as draft:
            self.write(draft)
        return Path(out) / "report.html"

    def write(self, draft: Path) -> None:
        """Put those files in a folder that holds none of them yet."""
        write_report(self.report, draft)


def write_report(report: Report, draft: Path) -> None:
    report.write(draft)
    (draft / "results.json").write_text(as_json(report.facts()), encoding="utf-8")


@contextmanager
def working_towards(out: str | Path | None, dataset: Dataset) -> Iterator[Journal | None]:
    """Check the output folder before any long work, and keep finished work in it until the results are there."""
    if out is None:
        yield None
        return
    claim_folder(Path(out), inputs_of(dataset))
    with journal_at(Path(out) / ".journal") as journal:
        yield journal
