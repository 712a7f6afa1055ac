"""Run one of villi's commands as a process of its own, which can be watched and stopped."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from threading import Thread
from typing import Literal

PROGRESS_START = '{"title"'


class Command:
    """Its paths start from `folder`. `report` names the folder of its report, if it writes one."""

    def __init__(self, arguments: Sequence[str], folder: Path, report: Path | None = None) -> None:
        self.arguments, self.report = arguments, report
        self.state: Literal["running", "done", "failed", "cancelled"] = "running"
        self.progress: object = None
        self._lines: list[str] = []
        self._cancelled = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "villi", *arguments],  # -P: a file in the folder is never imported
            cwd=folder,
            env=os.environ | {"VILLI_PROGRESS": "json", "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
        self._watcher = Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def cancel(self) -> None:
        self._cancelled = True
        self._process.terminate()
        self._watcher.join()

    def facts(self) -> dict[str, object]:
        written = self.report and self.state != "running" and (self.report / "report.html").exists()
        return {
            "kind": self.arguments[0],
            "state": self.state,
            "progress": self.progress,
            "command": shlex.join(["villi", *self.arguments]),
            "output": "".join(self._lines).strip(),
            "report": self.report.name if self.report and written else None,
        }

    def _watch(self) -> None:
        with self._process as process:
            for line in process.stdout or ():
                if line.startswith(PROGRESS_START):
                    self.progress = json.loads(line)
                else:
                    self._lines.append(line)
        self.state = "done" if process.returncode == 0 else "cancelled" if self._cancelled else "failed"
