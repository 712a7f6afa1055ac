"""A scripted user of the app, who paints from true masks."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tests.app.served import Served
from villi import read_image
from villi.arrays import Region

RADIUS = 0.025  # of the picture's width; a small lesion gets a smaller brush
TURNS = 40  # places that a stroke may head for
LIT = 30  # the grey level above which there is tissue to paint


@dataclass
class Labeller:
    served: Served
    folder: Path
    random: np.random.Generator
    waits: list[float] = field(default_factory=list)  # from each stroke to the map that has learned from it

    def correct(self, name: str, lesion: Region) -> None:
        """Look at the map, and paint one stroke in the lesion and one outside it, where the map is wrong."""
        wrong = self.outlined(name, lesion.shape) != lesion
        lit = read_image(self.folder / name).max(axis=2) > LIT
        for label, region in [("lesion", lesion), ("healthy", lit & ~lesion)]:
            stroke = {"type": "stroke", "name": name, "seconds": 0, "label": label, **self._stroke(region, wrong)}
            started = time.perf_counter()
            self.served.api("edit", stroke)
            self.served.api("map", name=name)
            self.waits.append(time.perf_counter() - started)

    def outlined(self, name: str, shape: tuple[int, ...]) -> Region:
        plane = np.zeros(shape, np.uint8)
        for outline in (self.served.api("map", name=name) or {"outlines": []})["outlines"]:
            cv2.fillPoly(plane, [np.multiply(outline["points"], shape[::-1]).astype(np.int32)], 1)
        return plane.view(np.bool_)

    def _stroke(self, region: Region, wrong: Region) -> dict[str, Any]:
        """A zigzag that stays in the region, and is no longer than the picture is wide."""
        left = width = region.shape[1]
        depth = cv2.distanceTransform(np.pad(region, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
        radius = min(RADIUS * width, float(depth.max()) / 2)
        room = depth > radius
        aims = np.argwhere(room & wrong if np.sum(room & wrong) > radius**2 else room)[:, ::-1]
        path = [self.random.choice(aims)]
        for aim in self.random.choice(aims, TURNS):
            across, down = np.linspace(path[-1], aim).round().astype(int).T
            if (length := np.hypot(*(aim - path[-1]))) <= left and room[down, across].all():
                path.append(aim)
                left -= length
        return {"points": ((np.array(path) + 0.5) / region.shape[::-1]).tolist(), "radius": radius / width}


def wait_for(served: Served, reached: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
    """Until the learning is in some state."""
    served.api("results")  # it starts the learning
    while not reached(status := served.api("status")["learning"]):
        if status["state"] == "failed":
            raise RuntimeError(status["message"])
        time.sleep(0.2)
    return status
