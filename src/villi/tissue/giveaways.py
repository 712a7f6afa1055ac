"""Find overlays that go with a class. Left out of one class alone, even their gap would give that class away."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from villi.arrays import Array, Region
from villi.data.dataset import Row
from villi.errors import VilliError
from villi.jobs import run
from villi.tissue.field import LIGHTEST_BACKDROP, Screen, find_screen
from villi.tissue.planes import as_rgb, brightest, grown, halved_to, regridded
from villi.tissue.text import covered, quick_search, suspects
from villi.tissue.usable import WORKING_SIDE, is_patch, unwanted

KINDS = "text", "an inset or banner"
SAMPLED = 24  # pictures of each class
CELLS = 64  # along each side of a frame, whatever its size
GAP = 1 / 3  # between two classes, in the share of pictures that have the overlay
FEWEST = 3  # pictures that make it a habit


@dataclass(frozen=True, eq=False)
class Giveaway:
    """One overlay. Its `str` is a caution for the user."""

    kind: str
    cells: Region | None  # CELLS × CELLS over the frame; None if it has no fixed place
    counts: dict[str, tuple[int, int]]  # for each class, the pictures that have it, and those sampled

    def __str__(self) -> str:
        seen = ", ".join(f"{label} {having} of {sampled}" for label, (having, sampled) in self.counts.items())
        return (
            f"{self.kind} {self._place()} goes with the class (in a sample of the frames: {seen}), "
            "so the classes may come from different devices or sittings, which a method can learn in place of tissue"
        )

    def _place(self) -> str:
        if self.cells is None:
            return "in varying places"
        row, column = (3 * np.argwhere(self.cells).mean(axis=0) // CELLS).astype(int)
        return "at the " + (f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip() or "centre")


def find_giveaways(rows: Sequence[Row], ignore: Region | None = None, jobs: int | None = None) -> list[Giveaway]:
    """Compare an even sample of each class's frames. Patches and unreadable files are passed over."""
    labels = sorted({row.label for row in rows if row.label is not None})
    if len(labels) < 2:
        return []
    marks = {}
    for label in labels:
        own = {(row.path, row.start or 0): row for row in rows if row.label == label}
        keys, count = sorted(own), min(len(own), SAMPLED)
        sample = [own[keys[place * len(keys) // count]] for place in range(count)]
        if found := [each for each in run(partial(_marks, ignore), sample, jobs=jobs) if each is not None]:
            marks[label] = np.array(found)
    return [
        giveaway
        for number, kind in enumerate(KINDS * bool(marks))
        for giveaway in _compared(kind, {label: found[:, number] for label, found in marks.items()})
    ]


def with_giveaways(ignore: Region | None, giveaways: Sequence[Giveaway], shape: tuple[int, ...]) -> Region | None:
    """What to ignore in a frame of this shape, so that every class has the same gaps."""
    places = [giveaway.cells for giveaway in giveaways if giveaway.cells is not None]
    return unwanted(ignore, ~regridded(np.any(places, axis=0), shape), shape) if places else ignore


def _marks(ignore: Region | None, row: Row) -> Array | None:
    """KINDS × CELLS × CELLS. Text beside the field of view counts too, since it tells of the device."""
    try:
        rgb = halved_to(as_rgb(row.picture())[0], WORKING_SIDE)
        ignored = unwanted(ignore, None, rgb.shape)
    except VilliError:
        return None
    screen = find_screen(rgb)
    if is_patch(rgb, screen):
        return None
    where = np.ones(rgb.shape[:2], np.bool_) if ignored is None else ~ignored
    backdrop = ~Screen(screen.outline, screen.insets[:0]).scene(rgb.shape) & (brightest(rgb) <= LIGHTEST_BACKDROP)
    insets = ~Screen(None, screen.insets).scene(rgb.shape) & ~backdrop
    text = covered(quick_search(rgb, suspects(rgb, where)), rgb.shape) & ~insets
    text, insets = (
        cv2.resize((found & where).astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for found in (text, insets)
    )
    return np.array([text > 0, insets > 0.9])


def _compared(kind: str, marks: dict[str, Array]) -> list[Giveaway]:
    """From each class's pictures × CELLS × CELLS."""

    def tells(having: list[Array]) -> Array:
        shares = np.array([each.mean(axis=0) for each in having])
        return (np.ptp(shares, axis=0) >= GAP) & (np.concatenate(having).sum(axis=0) >= FEWEST)

    def counts(cells: Region) -> dict[str, tuple[int, int]]:
        return {label: (int((own & cells).any(axis=(1, 2)).sum()), len(own)) for label, own in marks.items()}

    telling = tells(list(marks.values()))
    if not telling.any():
        anywhere = tells([own.any(axis=(1, 2)) for own in marks.values()])
        return [Giveaway(kind, None, counts(~telling))] if anywhere else []
    # Other frames may hold longer words than the sample does, so the place is as large as any has been, and more.
    ever = np.concatenate(list(marks.values())).any(axis=0) & grown(telling, CELLS // 4, 5)
    parts = cv2.connectedComponents(grown(ever, 5, 3).view(np.uint8))[1]
    return [Giveaway(kind, parts == part, counts(telling & (parts == part))) for part in np.unique(parts[telling])]
