"""A map as the page draws it. Places are fractions of the frame's width and height."""

import base64
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from villi.app.painting import layer

if TYPE_CHECKING:
    from villi.scanning.maps import HeatMap

HEAT_SIDE = 384
SMOOTHING = 0.004  # of the field's width: one place of the plane, whose steps would show
SHADES, DEEPEST = 24, 45  # of the tint, and its opacity in 255 where disease is certain


def seen(found: HeatMap) -> dict[str, Any]:
    def fractions(points: ArrayLike) -> Any:
        return (np.add(points, 0.5) / found.evidence.placement.shape[::-1]).round(4).tolist()

    slack = SMOOTHING * found.evidence.placement.box.width
    outlines = [
        {
            "points": fractions(cv2.approxPolyDP(lesion.outline.astype(np.float32), slack, True)[:, 0]),
            "target": fractions([lesion.target.x, lesion.target.y]),
            "label": lesion.label,
        }
        for lesion in found.regions
    ]
    return {"outlines": outlines, "assessed": found.evidence.assessed, "unfamiliar": found.unusual}


def mapped(found: HeatMap, colours: Mapping[str, str]) -> dict[str, Any]:
    """Its tint has the colour of the worst lesion's class, and shows where the model is in doubt."""
    placement = found.evidence.placement
    suspicion = (1 - found.plane[..., 0]) * placement.scene * found.evidence.assessed
    shades = cv2.resize(placement.pasted(np.rint(suspicion * SHADES).astype(np.uint8)), (HEAT_SIDE, HEAT_SIDE))
    colour = colours.get(found.regions[0].label if found.regions else found.classes[1], "#ffffff")
    heat = layer(shades, [f"{colour}{DEEPEST * shade // SHADES:02x}" for shade in range(SHADES + 1)])
    return seen(found) | {"heat": f"data:image/png;base64,{base64.b64encode(heat).decode()}"}
