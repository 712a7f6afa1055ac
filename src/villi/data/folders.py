"""Find the images in a folder, and read classes, patients and masks from where they lie."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

from villi.data.files import VIDEO_SUFFIXES, decoding, is_image
from villi.data.names import PATIENT_NUMBER, find_class, key, natural, plain_patient, usual_healthy
from villi.data.polygons import is_labelme
from villi.data.records import Record
from villi.errors import VilliError, located

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_FOLDERS = {*SPLITS, "val", "valid", "validation"}
APP_FOLDER = "villi-labels"  # where the app keeps its own files, among the user's
LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")  # what systems leave among files


def folder_records(
    folder: Path, *, patients: Collection[str] = (), classes: Collection[str] | None = None
) -> list[Record]:
    """One record a file of `[split/]label/[patient/]image`, or of `patient/…/image` for known `patients`.

    With a model's `classes` the images are new, so folders that are none of those may be patients too.
    """
    names = sorted((path.relative_to(folder).as_posix() for path in _walk(folder, ())), key=natural)
    places = [[part for part in name.split("/")[:-1] if key(part) != "images"] for name in names]
    levels = ["split"] * all(key(place[0]) in SPLIT_FOLDERS for place in places if place)
    pairs = {(*place[len(levels) :], "")[:2] for place in places if len(place) > len(levels)}
    known = any(key(plain_patient(top)) in patients for top, _ in pairs)
    levels += ["patient"] if known or (classes is not None and _patients_lead(pairs, classes)) else ["label", "patient"]
    return [
        Record({"image": name, **dict.fromkeys(levels, ""), **dict(zip(levels, place, strict=False))})
        for name, place in zip(names, places, strict=True)
    ]


def _patients_lead(pairs: Collection[tuple[str, ...]], classes: Collection[str]) -> bool:
    """Whether two levels of folders are as in `Anna/duodenum`, and not as in `celiac/Anna` or `March/P017`."""
    tops, below = {top for top, _ in pairs}, [key(name) for _, name in pairs if name]
    if not below or usual_healthy(tops) or any(find_class(top, classes) for top in tops):
        return False
    if (numbered := _are_patient_numbers(tops)) != _are_patient_numbers(below):
        return numbered
    return len(set(below)) < len(below) or len(below) <= len(tops)  # a site recurs, or the lower level adds nothing


def _are_patient_numbers(names: Collection[str]) -> bool:
    return all(re.match(PATIENT_NUMBER, name) for name in names)


def pair_masks(records: Sequence[Record], root: Path, *, beside: bool) -> None:
    """Give each image under `images/` the mask of the same stem under `masks/`, or the labelme file `beside` it."""

    @cache
    def mask_folder(place: PurePosixPath) -> Path | None:
        for depth, part in enumerate(place.parts):
            if key(part) != "images":
                continue
            with suppress(VilliError, OSError):  # a table may name any folder; the survey reports its images
                for sibling in _entries(root.joinpath(*place.parts[:depth])):
                    if key(sibling.name) == "masks" and sibling.is_dir():
                        mirrored = sibling.joinpath(*place.parts[depth + 1 :])
                        return mirrored if mirrored.is_dir() else sibling
        return None

    @cache
    def by_stem(folder: Path) -> dict[str, list[Path]]:
        masks: dict[str, list[Path]] = {}
        for path in filter(is_image, _entries(folder)):
            masks.setdefault(path.stem, []).append(path)
        for path in filter(is_labelme, _entries(folder)):
            masks.setdefault(path.stem, [path])
        return masks

    searched, used = set(), set()
    for record in records:
        image = PurePosixPath(record.cells["image"])
        if beside and image.name and is_labelme(root / image.with_suffix(".json")):
            record.cells["mask"] = str(image.with_suffix(".json"))
        if (folder := mask_folder(image.parent)) is None or not by_stem(folder):
            continue
        searched.add(folder)
        if masks := by_stem(folder).get(image.stem):
            used.add(folder)
            record.cells["mask"] = os.path.relpath(masks[0], root)
            if len(masks) > 1:
                record.problems.append(f"both {masks[0]} and {masks[1]} could be its mask; remove one")
    if searched and not used:
        raise VilliError(f"{min(searched)}: no mask is named like an image; give each its image's name")


def _entries(folder: Path) -> list[Path]:
    with located(folder), decoding("folder"):
        return sorted(path for path in folder.iterdir() if not path.name.startswith(LITTER))


def _walk(folder: Path, above: tuple[Path, ...]) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    for path in _entries(folder):
        if path.is_dir():
            if key(path.name) not in ("masks", APP_FOLDER):
                yield from _walk(path, (*above, real))
        elif path.suffix.lower() in VIDEO_SUFFIXES or is_image(path):
            yield path
