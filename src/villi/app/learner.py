"""Keep a draft of the model in step with the labels, and encode the folder, on two threads in the background.

After an edit comes a quick fit, for which all else waits. Then the draft settles and is tested, unless another edit
comes first. The model's libraries are imported on these threads, and only once the first picture is out.
"""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from threading import Condition, Thread
from typing import TYPE_CHECKING, Any

from villi.app.folder import Item
from villi.app.pictures import POOL, Place
from villi.app.table import is_own
from villi.arrays import Image
from villi.data.dataset import Dataset
from villi.errors import VilliError
from villi.jobs.blas import blas
from villi.words import counted

if TYPE_CHECKING:
    from villi.app.draft import Accuracy, Draft
    from villi.app.sample import Sample
    from villi.model.model import Model
    from villi.scanning.maps import HeatMap

PAUSE_SECONDS = 1.0  # slow work waits this long after an edit, or after a frame of a film
PATIENCE_SECONDS = 3.0  # that a request for a map waits for the quick fit
RELEARN_AT = (12, 50, POOL)  # frames in the pool, as it fills with ones whose labels were given
TOO_FEW = "Draw healthy tissue and disease on two patients or more."


class _Superseded(Exception):
    """There are newer labels to learn from, or the app is closing."""


@cache
def methods() -> list[str]:
    """Those on offer, the best first. With neither the weights nor a network there is only `ladder`."""
    from villi.descriptors.weights import DINOV2, find_weights
    from villi.grids.encoder import FOR_FRAMES

    with suppress(VilliError):
        find_weights(DINOV2)
        return [FOR_FRAMES, "ladder"]
    return ["ladder"]


class Learner:
    def __init__(self) -> None:
        self.model: Model | None = None
        self.sample: Sample | None = None
        self.settled = False  # nothing is left to learn from the labels as they are
        self._taught: tuple[Dataset, Mapping[str, Item], str | None]
        self._draft: Draft | None = None
        self._accuracy: Accuracy | str = TOO_FEW
        self._state, self._message, self._version = "starting", "Starting…", 0
        self._asked = self._answered = 0  # count the changes of the labels
        self._resting_until, self._closed, self._proposed = 0.0, False, set[Place]()
        self._news = Condition()
        self._threads: list[Thread] = []

    def teach(self, dataset: Dataset, items: Mapping[str, Item], method: str | None) -> None:
        """The dataset's first class is the healthy one."""
        with self._news:
            self._taught, self._asked, self.settled = (dataset, items, method), self._asked + 1, False
            self._news.notify_all()

    def rest(self) -> None:
        """Leave the cores to something that the user is waiting for."""
        self._resting_until = time.monotonic() + PAUSE_SECONDS

    def start(self) -> None:
        with self._news:
            if not self._threads:
                self._threads = [Thread(target=work, daemon=True) for work in (self._learn, self._encode)]
                for thread in self._threads:
                    thread.start()

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()
        for thread in self._threads:
            thread.join(PATIENCE_SECONDS)

    def status(self) -> dict[str, Any]:
        sample = self.sample
        return {
            "state": self._state,
            "message": self._message,
            "version": self._version,
            "encoded": len(sample.done) if sample else 0,
            "pictures": len(sample.done) + len(sample.due) if sample else 0,
            "method": sample.method if sample else "",
            "methods": list(dict.fromkeys([*methods(), sample.method])) if sample else [],
            "accuracy": self._accuracy,
        }

    def heat_map(self, place: Place, image: Image, *, wait: bool) -> HeatMap | None:
        """The frame is encoded even while there is no model, so that the first stroke on it is quick."""
        self.start()
        if (sample := self.sample) is None:
            return None
        from villi.app.draft import heat_map

        self.rest()
        grid = sample.meet(place, image)
        with self._news:
            self._news.wait_for(lambda: self._answered == self._asked, PATIENCE_SECONDS * wait)
            model = self.model if self.sample is sample else None
        return heat_map(model, grid) if model else None

    def proposal(self) -> Place | None:
        """A frame that the user passes over is not proposed again until all have been."""
        from villi.app.proposals import propose

        if not (draft := self._draft):
            return None
        self.rest()
        if (place := propose(draft, self._proposed)) is None:
            self._proposed.clear()
            place = propose(draft, ())
        if place:
            self._proposed.add(place)
        return place

    def _learn(self) -> None:
        while self._wait_until(lambda: self._answered != self._asked):
            asked = self._asked
            try:
                with blas.one_thread():
                    self._learn_once(asked)
            except _Superseded:
                pass
            except Exception as error:  # the page must say so, and the next edit tries again
                if not isinstance(error, VilliError):
                    logging.getLogger("villi").exception("Learning failed.")
                self._publish(asked, None, "failed", f"Learning failed: {error}")

    def _learn_once(self, asked: int) -> None:
        from villi.app.draft import Draft
        from villi.app.sample import Sample

        dataset, items, method = self._taught
        if self.sample is None:
            self._message = "Loading the model. The first time, this fetches its weights…"
        method, sample = method or methods()[0], self.sample
        if sample is None or sample.method != method:
            sample = Sample(method)
            sample.cover(items)
            with self._news:
                self.model, self.sample = None, sample
        sample.cover(items)
        self._state, self._message = "learning", "Learning…"
        draft = self._draft = Draft(sample, dataset, partial(self._check, asked), self._draft)
        if missing := draft.missing():
            self._accuracy = TOO_FEW
            self._publish(asked, None, "waiting", f"Paint some {missing}.")
        else:
            draft.fit_quickly()
            self._publish(asked, draft.model(), "learning", "Refining…")
            self.rest()
            draft.settle()
            self._publish(asked, draft.model(), "ready", f"Learned from {counted(draft.frames, 'frame')}.")
            self._accuracy = draft.accuracy() or TOO_FEW
        with self._news:
            self.settled = asked == self._asked

    def _publish(self, asked: int, model: Model | None, state: str, message: str) -> None:
        with self._news:
            self.model, self._state, self._message = model, state, message
            self._answered, self._version = asked, self._version + 1
            self._news.notify_all()

    def _check(self, asked: int) -> None:
        """A quick fit is always finished, so that the map moves however fast the strokes come."""
        if asked == self._answered:
            self._pause(lambda: asked != self._asked)
        if self._closed or self._answered == asked != self._asked:
            raise _Superseded

    def _encode(self) -> None:
        while self._wait_until(lambda: self.sample and self.sample.due and self._answered == self._asked):
            self._pause(lambda: False)
            if (sample := self.sample) and sample.due and not self._closed:
                grown = sample.encode_next() and len(sample.pool) in RELEARN_AT
                ended = not sample.due and len(sample.pool) < RELEARN_AT[-1]
                with self._news:
                    if (grown or ended) and not all(map(is_own, self._taught[0].rows)):
                        self.teach(*self._taught)

    def _pause(self, until: Callable[[], bool]) -> None:
        while (left := self._resting_until - time.monotonic()) > 0:
            with self._news:
                if self._news.wait_for(lambda: self._closed or until(), left):
                    return

    def _wait_until(self, due: Callable[[], object]) -> bool:
        with self._news:
            self._news.wait_for(lambda: self._closed or due())
            return not self._closed
