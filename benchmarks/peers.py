"""Each method beside its peers."""

import math
import pkgutil
import sys
from collections.abc import Sequence
from importlib import import_module

from benchmarks import contests
from benchmarks.contest import Contest, Unavailable
from benchmarks.images import Images
from benchmarks.markdown import figure, table
from benchmarks.timing import best_times
from villi.arrays import Image

PATCHES = 32


def section(images: Images, only: str = "") -> str:
    modules = [import_module(f"{contests.__name__}.{each.name}") for each in pkgutil.iter_modules(contests.__path__)]
    chosen = [contest for module in modules for contest in module.CONTESTS if only in contest.name]
    rows = [_row(contest, images.patches(PATCHES)) for contest in chosen]
    return (
        "## Against peers\n\nMilliseconds for a 128×128 patch on one thread, beside the fastest form of the fastest "
        "peer. villi computes in float32 or integers. `paper` is all 24 methods together. "
        "Affine regions are compared region for region.\n\n" + table(["villi", "ms", "Peer", "ms", "Ratio"], rows)
    )


def _row(contest: Contest, patches: Sequence[Image]) -> list[str]:
    """The slower peers' times go to stderr."""
    jobs, absent = {}, []
    for name, entrant in contest.peers.items():
        try:
            jobs[name] = entrant(patches)
        except Unavailable as reason:
            absent.append(f"; not timed: {name}")
            print(f"{name}: {reason}", file=sys.stderr)
    ours, *theirs = (1000 * each / len(patches) for each in best_times([contest.villi(patches), *jobs.values()]))
    for name, time in zip(jobs, theirs, strict=True):
        print(f"{contest.name}, {figure(ours)} ms; {name}, {figure(time)} ms", file=sys.stderr)
    time, name = min(zip(theirs, jobs, strict=True), default=(math.nan, "none"))
    missed = f" (aim {contest.target:g}×)" * (time / ours < contest.target)
    return [contest.name, figure(ours), name + "".join(absent), figure(time), f"{figure(time / ours)}×{missed}"]
