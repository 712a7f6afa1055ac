"""Whole commands, as a user runs them: their time and their peak memory, on all cores."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from benchmarks.images import Images
from benchmarks.markdown import figure, table
from villi.data.outputs import write_csv
from villi.data.reader import read_dataset
from villi.synthetic import write_study

VIEWS = 4
DISTINCT = 612  # the larger set repeats these
SIZES = DISTINCT, 10000
COMMANDS = (  # {N} is a table of N synthetic patches of 128×128, in four Marsh grades, with four a patient
    "--help",
    "extract {image} -o first.csv",  # with an empty cache of kernels, as on the first run ever
    "train {612} -o model.villi",
    "predict model.villi {image}",
    "predict model.villi {10000}",
    "extract {612} -m paper -o paper.npz",
    "extract {10000} -o large.parquet",
    "evaluate {612} --out results",
)


def section(_: Images, only: str = "") -> str:
    chosen = [command for command in COMMANDS if only in command]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = read_dataset(write_study(folder / "data", patients=DISTINCT // VIEWS, views=VIEWS)).rows
        places = {"{image}": f"data/{rows[0].name}"} | {f"{{{size}}}": f"data/{size}.csv" for size in SIZES}
        for size in SIZES:
            cells = [(row.name, row.label, row.patient) for row in islice(cycle(rows), size)]
            write_csv(folder / "data" / f"{size}.csv", ["image", "label", "patient"], cells)
        _run(["extract", places["{image}"], "-m", "all", "-o", "warm.npz"], folder)
        found = [
            [
                f"`{command.replace('{', '').replace('}', '')}`",
                *_run([places.get(word, word) for word in command.split()], folder),
            ]
            for command in chosen
        ]
    return (
        "## Commands\n\nOn all cores. A number is a table of that many synthetic patches. The first `extract` "
        "compiles its kernels.\n\n" + table(["`villi`", "Seconds", "Peak MB"], found)
    )


def _run(arguments: list[str], folder: Path) -> list[str]:
    cold = {"NUMBA_CACHE_DIR": str(folder / "kernels")} if "first.csv" in arguments else {}
    # A child's peak starts at its parent's size, so a small process starts the command and reports on it.
    report = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", report, sys.executable, "-m", "villi", *arguments]
    started = time.perf_counter()
    peak = int(subprocess.check_output(command, cwd=folder, env=os.environ | cold))
    return [figure(time.perf_counter() - started), figure(peak / (2**20 if sys.platform == "darwin" else 2**10))]
