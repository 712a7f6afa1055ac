"""Bring the document of an earlier model file to the present format."""

from typing import Any


def migrated(document: dict[str, Any]) -> dict[str, Any]:
    return _from_1(document) if document["format"] == 1 else document


def _from_1(old: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had a second classifier to scan with. A model of whole frames now judges them by that one's map."""
    windows, calibration = old["window_predictor"], old["calibration"]
    scans = calibration is not None and old["window"] is not None
    replaces = scans and old["frames"] and windows is not None
    mapper = {"window": old["window"], "blending": calibration, "predictor": None if replaces else windows}
    return old | {
        "format": 2,
        "predictor": windows if replaces else old["predictor"],
        "windows": mapper if scans else None,
        "heads": None,
        "patient": None,
        "graded": False,
        "regions": False,
        "sketch": None,
    }
