"""Which frame to label next: the one that the draft doubts most, of a patient who has the least paint."""

from collections import Counter
from collections.abc import Collection

import numpy as np

from villi.app.draft import Draft
from villi.app.pictures import Place
from villi.grids.view import nearest
from villi.model.calibration import softmax

SPECK = 20  # places of a map. Doubt counts against the size of what is found, or large lesions would take every turn.


def propose(draft: Draft, passed: Collection[Place]) -> Place | None:
    """With no head yet, the pool's own order serves: it goes from patient to patient."""
    sample, head = draft.sample, draft.head
    painted = {one.places[0]: one.patient for one in draft.labelled.values() if one.truth is not None}
    counts = Counter(patient or place.name for place, patient in painted.items())

    def merit(place: Place) -> float:
        doubt = 1.0
        if head is not None:
            grid = sample.grid(place)
            scores = head.scores(grid.layers[0])
            found = softmax(scores)[nearest(grid.placement.usable, scores.shape)]
            doubt = float(np.sum(1 - found.max(axis=1)) / (np.sum(1 - found[:, 0]) + SPECK))
        return doubt / (1 + counts[sample.items[place.name].patient or place.name])

    return max(
        (place for place in sample.pool if place not in painted and place not in passed), key=merit, default=None
    )
