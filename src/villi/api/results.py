"""What the results of the studies have in common: they show themselves, and can be saved."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from villi.data.outputs import as_json, output_folder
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


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult[Kind: Report](Result[Kind]):
    command: str
    inputs: Sequence[Path]  # which saving must spare

    def to_frame(self) -> pd.DataFrame:
        """One row a method, best first."""
        import pandas as pd

        methods = self.report.facts()["methods"]
        flat = {
            name: {key: each for key, each in facts.items() if not isinstance(each, dict | list | None)}
            for name, facts in methods.items()
        }
        return pd.DataFrame.from_dict(flat, orient="index").rename_axis("method")

    def save(self, out: str | Path, *, overwrite: bool = False) -> Path:
        """Write report.html, with the same facts as JSON, CSV, LaTeX and SVG. Returns the report's path."""
        with output_folder(out, self.command, self.inputs, overwrite) as output:
            write_report(self.report, output.draft)
        return Path(out) / "report.html"


def write_report(report: Report, draft: Path) -> None:
    report.write(draft)
    (draft / "results.json").write_text(as_json(report.facts()), encoding="utf-8")
