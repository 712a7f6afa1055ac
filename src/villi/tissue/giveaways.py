"""Find overlays that go with a class. Left out of one class alone, even their gap would give that class away."""

from collections import Counter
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

SAMPLED = 24  # pictures of each class
CELLS = 64  # along each side of a frame, whatever its size
GAP = 0.4  # between two classes, in the share of pictures that have the overlay


@dataclass(frozen=True, eq=False)
class Giveaway:
    """One overlay. Its `str` is a caution for the user."""

    what: str
    cells: (
        Region | None
    )  # CELLS × CELLS over the frame; None if it leaves no gap in the scene, or none at a fixed place
    counts: dict[str, tuple[int, int]]  # for each class, the pictures that have it, and those sampled

    def __str__(self) -> str:
        seen = ", ".join(f"{label} {having} of {sampled}" for label, (having, sampled) in self.counts.items())
        return (
            f"{self.what} goes with the class (in a sample of the frames: {seen}), "
            "so the classes may come from different devices or sittings, which a method can learn in place of tissue"
        )


def find_giveaways(rows: Sequence[Row], ignore: Region | None = None, jobs: int | None = None) -> list[Giveaway]:
    """Compare an even sample of each class's frames.

    Patches, unreadable files and frames of several classes are passed over.
    """
    labels = sorted({row.label for row in rows if row.label is not None})
    if len(labels) < 2:
        return []
    marks, classes = {}, Counter(picture for picture, _ in {((row.path, row.start), row.label) for row in rows})
    for label in labels:
        own = {
            (row.path, row.start or 0): row for row in rows if row.label == label and classes[row.path, row.start] == 1
        }
        keys, count = sorted(own), min(len(own), SAMPLED)
        sample = [own[keys[place * len(keys) // count]] for place in range(count)]
        if found := [each for each in run(partial(_marks, ignore), sample, jobs=jobs) if each is not None]:
            marks[label] = np.array(found)
    fields = [found[:, 2] for found in marks.values()]
    return [
        giveaway
        for number, kind in enumerate(("text", "an inset or banner") if marks else ())
        for giveaway in _compared(kind, {label: found[:, number] for label, found in marks.items()}, fields)
    ]


def with_giveaways(ignore: Region | None, giveaways: Sequence[Giveaway], shape: tuple[int, ...]) -> Region | None:
    """What to ignore in a frame of this shape, so that every class has the same gaps."""
    places = [giveaway.cells for giveaway in giveaways if giveaway.cells is not None]
    return unwanted(ignore, ~regridded(np.any(places, axis=0), shape), shape) if places else ignore


def _marks(ignore: Region | None, row: Row) -> Array | None:
    """3 × CELLS × CELLS: text, insets, and the field of view. Text beside it tells of the device too."""
    try:
        rgb = halved_to(as_rgb(row.picture())[0], WORKING_SIDE)
        ignored = unwanted(ignore, None, rgb.shape)
    except VilliError:
        return None
    screen = find_screen(rgb)
    if is_patch(rgb, screen):
        return None
    where = np.ones(rgb.shape[:2], np.bool_) if ignored is None else ~ignored
    field = Screen(screen.outline, screen.insets[:0]).scene(rgb.shape)
    backdrop = ~field & (brightest(rgb) <= LIGHTEST_BACKDROP)
    insets = ~Screen(None, screen.insets).scene(rgb.shape) & ~backdrop
    text = covered(quick_search(rgb, suspects(rgb, where)), rgb.shape) & ~insets
    text, insets = (
        cv2.resize((found & where).astype(np.float32), (CELLS, CELLS), interpolation=cv2.INTER_AREA)
        for found in (text, insets)
    )
    return np.array([text > 0, insets > 0.9, regridded(field, text.shape)])


def _compared(kind: str, marks: dict[str, Array], fields: list[Array]) -> list[Giveaway]:
    """From each class's pictures × CELLS × CELLS."""

    def tells(having: list[Array]) -> Array:
        shares = [each.sum(axis=0) / (len(each) + 2) for each in having]  # so that one or two pictures prove little
        return np.ptp(shares, axis=0) >= GAP

    def counts(cells: Region) -> dict[str, tuple[int, int]]:
        return {label: (int((own & cells).any(axis=(1, 2)).sum()), len(own)) for label, own in marks.items()}

    telling = tells(list(marks.values()))
    if not telling.any():
        anywhere = tells([own.any(axis=(1, 2)) for own in marks.values()])
        return [Giveaway(f"{kind} in varying places", None, counts(~telling))] if anywhere else []
    # Other frames may hold longer words than the sample does, so the place is as large as any has been, and more.
    every = np.concatenate(list(marks.values()))
    near = grown(telling, CELLS // 4, 5)
    parts = cv2.connectedComponents(grown(every.any(axis=0) & near, 5, 3).view(np.uint8))[1]
    gaps = grown((every & np.concatenate(fields)).any(axis=0) & near, 5, 3)
    found = []
    for part in (parts == number for number in np.unique(parts[telling])):
        row, column = (3 * np.argwhere(part).mean(axis=0) // CELLS).astype(int)
        place = f"{('top', '', 'bottom')[row]} {('left', '', 'right')[column]}".strip() or "centre"
        found.append(
            Giveaway(f"{kind} at the {place}", part & gaps if gaps[part].any() else None, counts(telling & part))
        )
    return found
