"""The files of a scan beside its report: maps, timelines, and lesions as a data set with masks and in COCO's form."""

import io
import json
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np

from villi.arrays import Array, Image
from villi.data.legends import NAME_LISTS
from villi.data.outputs import write_csv
from villi.model.fitted import Fitted
from villi.report.overlay import captioned
from villi.report.scanned import MappedFrame, Scanned
from villi.report.thumbnails import png
from villi.scanning.maps import HeatMap
from villi.scanning.timeline import Timeline

LESIONS = "lesions"  # the folder of the data set
BAND = 64  # rows
STEPS = 1024  # of a saved probability; the digits past these mean nothing, and would not compress


def frame_files(picture: Image, found: HeatMap, stem: str) -> dict[str, tuple[str, bytes]]:
    """The name and content of each file of a blanked frame, by its key in results.json."""
    files = {"overlay": (f"{stem}.png", png(captioned(picture, found))), "map": (f"{stem}.npz", _npz(found))}
    if found.coverage and found.model.healthy is not None:
        numbers, mask = mask_numbers(found.model), np.zeros(picture.shape[:2], np.uint8)
        for lesion in found.regions:
            mask[lesion.mask(mask.shape)] = numbers[lesion.label]
        files["image"] = f"{LESIONS}/images/{stem}.png", png(picture)
        files["mask"] = f"{LESIONS}/masks/{stem}.png", cv2.imencode(".png", mask)[1].tobytes()
    return files


def mask_numbers(model: Fitted) -> dict[str, int]:
    diseases = (label for place, label in enumerate(model.labels) if place != model.healthy)
    return {label: number for number, label in enumerate(diseases, 1)}


def write_lesions(folder: Path, inputs: Sequence[Scanned], model: Fitted) -> None:
    """The table and lists that go with the images and masks of `frame_files`."""
    frames = [(each, frame) for each in inputs for frame in each.key_frames if "mask" in frame.files]
    if not frames or model.healthy is None:
        return
    folder, numbers, mark = folder / LESIONS, mask_numbers(model), ["yes"] * model.synthetic
    rows = []
    for each, frame in frames:
        image, mask = (_within(frame.files[kind]) for kind in ("image", "mask"))
        marked = [
            (label, mask, str(numbers[label])) for label in dict.fromkeys(lesion.label for lesion in frame.lesions)
        ]
        for cells in marked or [(model.labels[model.healthy], "", "")]:
            rows.append([image, *cells, each.patient or each.name, "model", *mark])
    header = ["image", "label", "mask", "mask_value", "patient", "origin", *["synthetic"] * model.synthetic]
    write_csv(folder / "labels.csv", header, rows)
    (folder / NAME_LISTS[0]).write_text("\n".join(["_background_", *numbers, ""]), encoding="utf-8")
    (folder / "coco.json").write_text(json.dumps(_coco([frame for _, frame in frames], model)), encoding="utf-8")


def write_timeline(path: Path, timeline: Timeline, synthetic: bool) -> None:
    """One row a frame. The scores of a frame that was not assessed are empty."""
    columns, mark = (timeline.seconds, timeline.scores, timeline.smoothed, timeline.coverage), ["yes"] * synthetic
    rows = (
        [index, *(None if np.isnan(value) else round(float(value), 5) for value in values), int(unusual), *mark]
        for index, unusual, *values in zip(timeline.frames, timeline.unusual, *columns, strict=True)
    )
    write_csv(path, ["frame", "seconds", "score", "smoothed", "assessed", "unusual", *["synthetic"] * synthetic], rows)


def _coco(frames: Sequence[MappedFrame], model: Fitted) -> dict[str, Any]:
    numbers = mask_numbers(model)
    images = [
        {"id": number, "file_name": _within(frame.files["image"]), "height": frame.shape[0], "width": frame.shape[1]}
        for number, frame in enumerate(frames, 1)
    ]
    annotations: list[dict[str, Any]] = []
    for number, frame in enumerate(frames, 1):
        for lesion in frame.lesions:
            outline = lesion.outline + 0.5  # COCO counts from the corner of the first pixel, and not its middle
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": numbers[lesion.label],
                    "segmentation": [np.resize(outline, (max(3, len(outline)), 2)).round(1).ravel().tolist()],
                    "area": round(lesion.area),
                    "bbox": np.append(outline.min(axis=0), np.ptp(outline, axis=0)).round(1).tolist(),
                    "iscrowd": 0,
                    "score": lesion.target.probability,
                    "target": [lesion.target.x, lesion.target.y],
                }
            )
    return {
        "info": {"description": f"Outlines by a villi model of {model.name}", "synthetic": model.synthetic},
        "images": images,
        "annotations": annotations,
        "categories": [{"id": number, "name": label} for label, number in numbers.items()],
    }


def _within(name: str) -> str:
    return str(PurePosixPath(name).relative_to(LESIONS))


def _npz(found: HeatMap) -> bytes:
    """As `np.savez_compressed` would write it, but at the quickest level, and with no whole map in memory."""
    healthy, shape, content = found.model.healthy, found.evidence.placement.shape, io.BytesIO()
    maps = {"probabilities": (found.plane, "<f2")}
    maps |= {} if healthy is None else {"suspicion": (1 - found.plane[..., healthy], "<f4")}
    others = {"assessed": found.assessed, "classes": found.classes, "synthetic": found.model.synthetic}
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, (plane, kind) in maps.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                header = {"descr": kind, "fortran_order": False, "shape": shape + plane.shape[2:]}
                np.lib.format.write_array_header_1_0(file, header)
                file.writelines(band.astype(kind).tobytes() for band in _bands(found, plane))
        for name, value in others.items():
            with archive.open(f"{name}.npy", "w") as file:
                np.save(file, np.asarray(value))
    return content.getvalue()


def _bands(found: HeatMap, plane: Array) -> Iterator[Array]:
    """A plane over the placement's box, in the frame's own pixels, a few rows at a time."""
    box, layers = found.evidence.placement.box, cv2.split(plane * np.float32(STEPS))
    step = np.divide(box[2:], len(plane))
    for top in range(0, len(found.assessed), BAND):
        assessed = found.assessed[top : top + BAND]
        matrix = np.column_stack([np.diag(step), step / 2 - 0.5 + (box.x, box.y - top)])
        size = assessed.shape[::-1]
        bands = [np.rint(cv2.warpAffine(each, matrix, size, borderMode=cv2.BORDER_REPLICATE)) for each in layers]
        yield cv2.merge([np.where(assessed, band / STEPS, np.nan) for band in bands])
