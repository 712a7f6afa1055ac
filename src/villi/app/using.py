"""Save a model, run a study or a scan, and check the files: each is villi's own command, on a table of the labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from threading import Lock
from typing import Literal

from msgspec import Struct

from villi.app.commands import Command
from villi.app.folder import read_folder
from villi.app.store import Setup, inside
from villi.app.table import columns, training_set, write_table
from villi.app.workspace import Workspace
from villi.data.dataset import Layout, Row
from villi.data.folders import APP_FOLDER
from villi.data.reader import TABLE
from villi.errors import VilliError


class Order(Struct):
    kind: Literal["train", "evaluate", "scan"]
    skip_bad: bool = False
    model: str = ""  # the rest is for a scan
    scope: Literal["file", "patient", "folder", ""] = ""
    name: str = ""


@dataclass(frozen=True)
class Result:
    name: str
    saved: float


class Jobs:
    """One at a time."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.store = workspace, workspace.store
        self.last: Command | None = None
        self._lock = Lock()

    @property
    def running(self) -> bool:
        return self.last is not None and self.last.state == "running"

    def start(self, order: Order) -> None:
        with self._lock:
            if self.running:
                raise VilliError("a job is running; wait for it, or cancel it")
            stamp = f"{datetime.now():%Y-%m-%d-%H%M%S}"
            report = f"reports/{'scan' if order.kind == 'scan' else 'study'}-{stamp}"
            out = f"models/model-{stamp}.villi" if order.kind == "train" else report
            method = self.workspace.method  # before the lock, since it may wait for the weights
            self.workspace.refresh(fully=True)  # the sheet may have been corrected since
            with self.store.changing():
                inputs = (
                    self._to_scan(order)
                    if order.kind == "scan"
                    else self._to_learn(method) + ["--skip-bad"] * order.skip_bad
                )
            arguments = [order.kind, *inputs, "-o", f"{APP_FOLDER}/{out}"]
            self.last = Command(arguments, self.store.root, None if order.kind == "train" else self.store.path(report))

    def cancel(self) -> None:
        if self.last:
            self.last.cancel()

    def models(self) -> list[Result]:
        found = [*self.store.root.glob("*.villi"), *self.store.folder.glob("models/*.villi")]
        return _newest_first((path.relative_to(self.store.root).as_posix(), path) for path in found)

    def model(self, name: str) -> Path:
        if all(one.name != name for one in self.models()):
            raise VilliError(f"there is no model {name!r}; save one first")
        return inside(self.store.root, self.store.root / name)

    def reports(self) -> list[Result]:
        return _newest_first((path.parent.name, path) for path in self.store.folder.glob("reports/*/report.html"))

    def _to_learn(self, method: str) -> list[str]:
        dataset = self.workspace.publish()
        if not dataset.rows:
            raise VilliError("there are no labels yet")
        if not (all(row.patient for row in dataset.rows) or dataset.rows[0].split or dataset.rows[0].fold):
            raise VilliError(
                "villi tests a model on other patients, so first say whose each file is, under Patients and sheet"
            )
        options = {"method": method, "healthy": dataset.healthy, "outside": dataset.outside}
        return [f"{APP_FOLDER}/{TABLE}", *(f"--{name}={value}" for name, value in options.items() if value)]

    def _to_scan(self, order: Order) -> list[str]:
        items = list(self.workspace.items.values())
        if order.scope != "folder":
            chosen = self.workspace.item(order.name)
            items = [item for item in items if item.patient == chosen.patient] if order.scope == "patient" else [chosen]
        named = all(item.patient for item in items)
        rows = [Row(name=item.name, path=item.path, patient=item.patient if named else None) for item in items]
        write_table(self.store.path("scanned.csv"), rows, synthetic=self.workspace.folder.synthetic)
        return [f"./{self.model(order.model).relative_to(self.store.root).as_posix()}", f"{APP_FOLDER}/scanned.csv"]


def check(workspace: Workspace, setup: Setup) -> dict[str, list[str]]:
    """`villi check`'s findings, if the folder were set up so. Files without a label are only read."""
    import pandas as pd

    from villi.api.check import check
    from villi.data.survey import survey

    root = workspace.store.root
    folder = read_folder(root, setup)
    dataset = training_set(folder.items, workspace.store, [setup.healthy or "", *folder.classes])
    labelled = {row.name for row in dataset.rows}
    rest = [
        Row(name=name, path=item.path, video=item.video) for name, item in folder.items.items() if name not in labelled
    ]
    problems = [*folder.problems, *(str(found) for found in survey(rest) if isinstance(found, VilliError))]
    cautions: Sequence[str] = ()
    if dataset.rows:
        table = pd.DataFrame(columns(dataset.rows, Path.as_posix))
        found = check(table, outside=dataset.outside, layout=Layout(healthy=dataset.healthy))
        problems, cautions = [*problems, *found.problems], found.cautions
    row = re.compile(rf"row \d+ \({re.escape(root.as_posix())}/(.*?)\)")  # of a table that the user never sees
    return {
        name: [row.sub(r"\1", one) for one in found]
        for name, found in {"problems": problems, "cautions": cautions}.items()
    }


def _newest_first(named: Iterable[tuple[str, Path]]) -> list[Result]:
    found = [
        Result(name, path.stat().st_mtime) for name, path in named if path.is_file() and not path.name.startswith(".")
    ]
    return sorted(found, key=lambda result: -result.saved)
