"""Whole commands, as a user runs them: their time and their peak memory, on all cores."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.images import Images
from benchmarks.markdown import figure, table
from villi.data.outputs import write_csv
from villi.data.reader import read_dataset
from villi.synthetic import write_study

VIEWS = 4
DISTINCT = 6000  # larger sets for `extract` and `predict` repeat these
COMMANDS = (  # {N} is a table of N synthetic patches of 128×128, in four Marsh grades, with four a patient
    "--help",
    "demo --out first",  # with an empty cache of kernels, as on the first run ever
    "demo --out again",
    "train {612} -o model.villi",
    "predict model.villi {image}",
    "extract {10} -o small.csv",
    "extract {612} -m paper -o paper.npz",
    "evaluate {612} -m paper --out paper",
    "evaluate {612} --out ladder",
    "extract {20000} -o large.parquet",
    "extract {20000} -m fractal-mr8 -m dtcwt -o large.csv",
    "predict model.villi {20000} -o predictions.csv",
    "evaluate {6000} --out ladder",
    "evaluate {6000} -m dense-sift --out sift",
    "evaluate {6000} -m dtcwt --classifier svm --repeats 1",
)


def section(_: Images, only: str = "") -> str:
    chosen = [command for command in COMMANDS if only in command]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sizes = [size for size in (10, 612, 6000, 20000) if any(f"{{{size}}}" in command for command in chosen)]
        rows = read_dataset(
            write_study(folder / "data", patients=min(max(sizes, default=10), DISTINCT) // VIEWS + 1, views=VIEWS)
        ).rows
        places = {"{image}": f"data/{rows[0].name}"} | {f"{{{size}}}": f"data/{size}.csv" for size in sizes}
        for size in sizes:
            cells = [(row.name, row.label, row.patient) for row in (rows * 4)[:size]]
            write_csv(folder / "data" / f"{size}.csv", ["image", "label", "patient"], cells)
        _run(["extract", places["{image}"], "-m", "all", "-o", "warm.npz"], folder)
        found = [
            [
                f"`villi {command.replace('{', '').replace('}', '')}`",
                *_run([places.get(word, word) for word in command.split()], folder),
            ]
            for command in chosen
        ]
    return (
        "## Commands\n\nOn all cores, with default options. A number stands for a table of that many synthetic "
        "patches of 128×128, in four Marsh grades, four a patient. The first demo compiles its kernels afresh.\n\n"
        + table(["Command", "Seconds", "Peak memory, MB"], found)
    )


def _run(arguments: list[str], folder: Path) -> list[str]:
    cold = {"NUMBA_CACHE_DIR": str(folder / "kernels")} if "first" in arguments else {}
    # A child's peak starts at its parent's size, so a small process starts the command and reports on it.
    report = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", report, sys.executable, "-m", "villi", *arguments]
    started = time.perf_counter()
    peak = int(subprocess.check_output(command, cwd=folder, env=os.environ | cold))
    return [figure(time.perf_counter() - started), figure(peak / (2**20 if sys.platform == "darwin" else 2**10))]
