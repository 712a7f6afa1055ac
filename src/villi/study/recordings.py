"""A cohort's stills and videos, each encoded once, with the labels that lie on them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Indices
from villi.data.dataset import Row
from villi.data.truth import truth_of
from villi.descriptors.measure import or_raise
from villi.errors import located
from villi.grids.encoder import Encoder
from villi.grids.frames import Variants, encode_rows
from villi.grids.view import PLANE, nearest
from villi.jobs import run
from villi.model.fitting import Example
from villi.study.cohort import Cohort
from villi.study.settings import Settings

GRIDS = 1000  # of annotated frames and their variants, which takes about a minute to encode
MOST_VARIANTS = 12  # of an annotated frame, itself included
MOST_UNMARKED_VARIANTS = 3  # a nearer view may have lost a lesion that is not marked
UNTRUSTED = ("model", "carried")  # origins of outlines that may be learned from, but are no truth to test on


@dataclass(frozen=True, eq=False)
class Recording:
    """A still, or a video or a stretch of one."""

    rows: Sequence[int]  # of the cohort; the first has the worst class, and stands for them all
    frames: Sequence[Variants]  # those that show tissue
    truth: Array | None  # PLANE × PLANE over the whole frame, if parts of it are marked
    trusted: bool
    still: Variants | None  # a still's frame, whether or not it shows any

    @property
    def row(self) -> int:
        return self.rows[0]


def by_picture(rows: Sequence[Row], labels: Indices, healthy: int | None) -> list[list[int]]:
    """The places of each picture's rows, with the worst class first."""
    places: defaultdict[Hashable, list[int]] = defaultdict(list)
    for place, row in enumerate(rows):
        places[row.path, row.video, row.start, row.end].append(place)
    return [sorted(own, key=lambda place: (labels[place] == healthy, -labels[place])) for own in places.values()]


def small_truth(
    rows: Sequence[Row], classes: Sequence[str], outside: str | None, shape: tuple[int, ...]
) -> Array | None:
    """PLANE × PLANE over a whole frame. None where nothing is marked on it."""
    if not any(row.mask or row.box for row in rows):
        return None
    with located(rows[0]):
        return nearest(truth_of(rows, classes, outside, shape), (PLANE, PLANE))


def is_trusted(rows: Sequence[Row]) -> bool:
    return not any(row.others.get("origin", "").casefold() in UNTRUSTED for row in rows)


def encode(cohort: Cohort, encoder: Encoder, learned: Indices, settings: Settings) -> list[Recording]:
    """The rows that may be `learned` from get variants: the fewer they are, the more."""
    rows, data = cohort.rows, cohort.dataset
    pictures = by_picture(rows, cohort.labels, cohort.healthy)
    marked = np.array([any(rows[place].mask or rows[place].box for place in own) for own in pictures])
    varied = np.isin([own[0] for own in pictures], learned) & [not rows[own[0]].video for own in pictures]
    of_marked = np.clip(GRIDS // max(1, np.sum(marked & varied)), 1, MOST_VARIANTS)
    of_others = np.clip(GRIDS // 2 // max(1, np.sum(~marked & varied)), 1, MOST_UNMARKED_VARIANTS)
    counts = np.where(varied, np.where(marked, of_marked, of_others), 1).tolist()
    work = [(rows[own[0]], cohort.ignored(own[0]), count) for own, count in zip(pictures, counts, strict=True)]
    footages = list(
        map(or_raise, encode_rows(encoder, work, jobs=settings.jobs, title=settings.title("Encoding frames")))
    )

    def recording(number: int) -> Recording:
        (row, ignore, count), own = work[number], [rows[place] for place in pictures[number]]
        frames = [Variants(encoder, row, moment, ignore, count) for moment in footages[number].moments]
        placements = [frame[0].placement for frame in frames]
        truth = None if row.video else small_truth(own, data.classes, data.outside, placements[0].shape)
        shown = [frame for frame, placement in zip(frames, placements, strict=True) if placement.has_tissue]
        return Recording(pictures[number], shown, truth, is_trusted(own), None if row.video else frames[0])

    return list(run(recording, range(len(pictures)), jobs=settings.jobs))


def bags(cohort: Cohort, recordings: Sequence[Recording]) -> list[list[Recording]]:
    """What each label lies on: where the labels are the patients', all that is not marked of a patient's."""
    found: defaultdict[Hashable, list[Recording]] = defaultdict(list)
    for each in recordings:
        row = cohort.rows[each.row]
        whole_patient = (cohort.dataset.by_patient or row.others.get("scope") == "patient") and each.truth is None
        found[(row.patient, cohort.labels[each.row]) if whole_patient else each].append(each)
    return list(found.values())


def examples(cohort: Cohort, recordings: Sequence[Recording]) -> list[Example]:
    return [
        Example(frames, int(cohort.labels[bag[0].row]), int(cohort.groups[bag[0].row]), bag[0].truth)
        for bag in bags(cohort, recordings)
        if (frames := [frame for each in bag for frame in each.frames])
    ]
