"""Write results so that nothing is lost: whole or not at all, and never over what villi did not write."""

import csv
import glob
import hashlib
import json
import logging
import mmap
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from villi.data.dataset import Dataset
from villi.errors import VilliError

HOUSEKEEPING = ".villi"  # in an output folder: the record of what villi wrote, and unfinished work
RECORD = "written.txt"
DESKTOP_FILES = re.compile(r"\..*|Thumbs\.db|desktop\.ini|~\$.*")  # left by file managers and spreadsheets
FORMULA = re.compile(r"(?![+-][\d.]*\Z)\s*[=+\-@]")  # a sign alone, or before a number, is harmless


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a file to write, which replaces `path` once it is whole."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    for left in path.parent.glob(f".draft-????????-{glob.escape(path.name)}"):  # by a run that was killed
        left.unlink(missing_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def inputs_of(dataset: Dataset) -> list[Path]:
    return [dataset.path, *(path for row in dataset.rows for path in (row.path, row.mask) if path)]


def claim_file(path: Path, signature: bytes, inputs: Iterable[Path] = ()) -> None:
    """Refuse an input, or a file in which the pattern `signature`, the mark of villi's own, is not found."""
    if not path.exists():
        _check_creatable(path)
        return
    if not path.is_file():
        raise VilliError(f"{path} is not a file; give the name of a file to write")
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise VilliError(f"{path} is one of the inputs; choose another name for the output")
    if path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if not re.search(signature, content):
                raise VilliError(f"{path} holds something that this command did not write; choose another name")


def claim_folder(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder that holds an input, or anything that villi did not write or that was edited since."""
    if not folder.exists():
        _check_creatable(folder)
        return
    if not folder.is_dir():
        raise VilliError(f"{folder} is a file; give the name of a folder to write")
    _check_creatable(folder / HOUSEKEEPING)
    home = folder.resolve()
    for source in inputs:
        if source.resolve().is_relative_to(home):
            raise VilliError(f"{folder} holds the input {source}; choose another folder for the output")
    record = folder / HOUSEKEEPING / RECORD
    written = set(record.read_text().split()) if record.exists() else set()
    for file in _files(folder):
        if not written or _stamp(file, folder) not in written:
            raise VilliError(
                f"{folder} holds {file.relative_to(folder)}, which villi did not write or which was changed "
                "since; move it away, or choose another folder"
            )


@contextmanager
def output_folder(folder: Path, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield an empty folder to fill. Once it is whole, its files replace an earlier run's in `folder`."""
    claim_folder(folder, inputs)
    draft, record = folder / HOUSEKEEPING / "draft", folder / HOUSEKEEPING / RECORD
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        yield draft
        claim_folder(folder)  # again, since the work may have taken hours
        fresh = {file: _stamp(file, draft) for file in _files(draft)}
        with record.open("a") as stamps:  # first, so that a stop halfway leaves only files that are known
            stamps.writelines(f"{stamp}\n" for stamp in fresh.values())
        if stale := set(_files(folder)):
            logging.getLogger("villi").info("Replacing the earlier results in %s.", folder)
        for file in fresh:
            target = folder / file.relative_to(draft)
            target.parent.mkdir(parents=True, exist_ok=True)
            stale.discard(file.replace(target))
        for file in stale:
            file.unlink()
            with suppress(OSError):  # the folder is not empty yet
                os.removedirs(file.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(inert, header))
        writer.writerows(map(inert, row) for row in rows)


def as_json(facts: object) -> str:
    """Strict JSON, in which a figure that is not defined is null."""
    return json.dumps(json.loads(json.dumps(facts), parse_constant=lambda _: None), indent=1)


def inert(cell: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def _check_creatable(path: Path) -> None:
    parent = next(folder for folder in path.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise VilliError(f"cannot write {path}: {parent} is not a folder that you may write to")


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not DESKTOP_FILES.fullmatch(entry.name):
            yield from _files(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


def _stamp(file: Path, folder: Path) -> str:
    named = hashlib.sha256(os.fsencode(file.relative_to(folder).as_posix()))
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: named).hexdigest()[:32]
