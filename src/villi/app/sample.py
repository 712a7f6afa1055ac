"""The frames that the app encodes, in an order that soon covers every patient, and their grids."""

import random
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import chain, zip_longest

from villi.app.folder import Item
from villi.app.pictures import POOL, Pictures, Place
from villi.arrays import Image
from villi.errors import VilliError
from villi.grids.encoder import Encoder, Grid, frame_digest

PER_VIDEO = 32
GRIDS_HELD = 400  # about 200 MB; the rest come from the cache on disk
GOLDEN = 0.618034  # steps of this share of a video cover it evenly, wherever they stop


class Sample:
    def __init__(self, method: str) -> None:
        """Of several methods joined by +, only the last is encoded: one head is all that fits between two strokes."""
        self.method, self.encoder = method, Encoder.of(method.rpartition("+")[2])
        self.items: Mapping[str, Item] = {}
        self.due = deque[tuple[Item, float]]()
        self.done = set[tuple[str, float]]()
        self.pool: list[Place] = []
        self.grid = lru_cache(GRIDS_HELD)(self._grid)
        self._pictures, self._digests = Pictures(), dict[Place, bytes]()

    def cover(self, items: Mapping[str, Item]) -> None:
        """What was encoded stays so when the folder is set up anew, or gains a kept frame."""
        if items is not self.items:
            self.due = deque((item, share) for item, share in _in_turn(items) if (item.name, share) not in self.done)
            self.items, self.pool = items, [place for place in self.pool if place.name in items]

    def encode_next(self) -> bool:
        """Returns whether the pool has grown."""
        item, share = self.due.popleft()
        self.done.add((item.name, share))
        with suppress(VilliError):  # the viewer and the check say why
            seconds = self._pictures.frame(item, share * self._pictures.film(item).last).seconds if item.video else 0.0
            place, wanted = Place(item.name, seconds), len(self.pool) < POOL
            if (self.grid if wanted else self._grid)(place).placement.has_tissue and wanted and place not in self.pool:
                self.pool = [*self.pool, place]
                return True
        return False

    def meet(self, place: Place, image: Image) -> Grid:
        """The grid of a frame that is at hand, which then need not be decoded again."""
        if place not in self._digests:
            self._digests[place] = self.encoder.grid(image).digest
        return self.grid(place)

    def _grid(self, place: Place) -> Grid:
        def read() -> Image:
            if place.name not in self.items:
                raise VilliError(f"{place.name} is no longer among the folder's pictures")
            return self._pictures.frame(self.items[place.name], place.seconds).image

        if place not in self._digests:
            self._digests[place] = frame_digest(read(), None)
        return self.encoder.grids(self._digests[place], read, None, [0])[0]


def _in_turn(items: Mapping[str, Item]) -> Iterator[tuple[Item, float]]:
    """Each file with how far into it to look: one frame of each patient, then a second of each, and so on."""
    shuffle, of_patient = random.Random(0).sample, defaultdict(list)
    for item in shuffle(list(items.values()), len(items)):
        of_patient[item.patient or item.name].append(
            [(item, (0.5 + step * GOLDEN) % 1) for step in range(PER_VIDEO if item.video else 1)]
        )
    patients = (filter(None, chain(*zip_longest(*files))) for files in of_patient.values())
    return filter(None, chain(*zip_longest(*patients)))
