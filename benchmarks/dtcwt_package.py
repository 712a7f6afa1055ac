"""The `dtcwt` package as a peer."""

import logging
import warnings
from collections.abc import Sequence
from unittest.mock import patch

import numpy as np


def measure(images: Sequence[np.ndarray], precision: type = np.float64) -> np.ndarray:
    """The package's features of uint8 RGB images, in the order of villi's."""
    import dtcwt

    transform = dtcwt.Transform2d("near_sym_b", "qshift_b")

    def statistics(plane: np.ndarray) -> list[np.ndarray]:
        levels = map(np.abs, transform.forward(plane / precision(255), nlevels=6).highpasses)
        return [np.stack([level.mean(axis=(0, 1)), level.std(axis=(0, 1))], axis=1) for level in levels]

    with (
        warnings.catch_warnings(action="ignore", category=DeprecationWarning),
        patch.multiple(np, create=True, asfarray=np.asarray, issubsctype=np.issubdtype),  # which NumPy 2 removed
        patch.multiple(logging, warn=lambda _: None, warning=lambda _: None),  # it warns of every odd size
    ):
        return np.array([np.ravel([statistics(plane) for plane in np.moveaxis(image, 2, 0)]) for image in images])
