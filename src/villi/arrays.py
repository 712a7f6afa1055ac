"""Names for the kinds of array that pass between the layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CELLS = 24  # along each side of a frame's grid of features

type Array = NDArray[Any]
type Image = NDArray[Any]  # as users hold it: grey, RGB or RGBA; uint8, uint16, or floats in 0..1
type Levels = NDArray[np.uint16]  # pixels on the 16-bit grid
type Plane = NDArray[np.float32]  # H×W, C-contiguous
type Stack = NDArray[np.float32]  # N×H×W, C-contiguous
type Region = NDArray[np.bool_]  # H×W, true inside
type Vector = NDArray[np.floating[Any]]
type Matrix = NDArray[np.floating[Any]]  # one row an image, or a point
type Indices = NDArray[np.intp]
