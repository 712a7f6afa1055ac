"""Write results so that nothing is lost.

villi replaces only what the same command wrote and nobody has changed, and says so. Anything else needs `overwrite`,
and even then the inputs and the user's other files stay. An output appears whole or not at all, from one run at a time.
"""

import csv
import hashlib
import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from villi.data.dataset import Row
from villi.errors import VilliError
from villi.journal import Journal, journal_at

type Place = str | os.PathLike[str]

HOUSEKEEPING = ".villi"  # in an output folder, or beside an output file: the record, the lock and unfinished work
RECORD = "written.txt"  # a line for each file: the command, and a digest of the file's name and content
DESKTOP_FILES = re.compile(r"\..*|Thumbs\.db|desktop\.ini|~\$.*")  # left by file managers and spreadsheets
FORMULA = re.compile(r"(?![+-][\d.]*\Z)\s*[=+\-@]")  # a sign alone, or before a number, is harmless


@dataclass(frozen=True)
class Output:
    draft: Path  # the file to write, or the empty folder to fill
    journal: Journal  # finished work, which outlives a run that is stopped


def inputs_of(rows: Iterable[Row], *others: object) -> list[Path]:
    """The rows' files, and those of the `others` that are paths, such as a table, a model or a mask."""
    given = (*others, *(path for row in rows for path in (row.path, row.mask)))
    return list(dict.fromkeys(Path(each) for each in given if isinstance(each, str | os.PathLike)))


def check_suffix(out: Place, suffixes: Sequence[str]) -> None:
    if Path(out).suffix.lower() not in suffixes:
        raise VilliError(f"cannot write {out}: the name must end in one of {', '.join(suffixes)}")


@contextmanager
def output_file(out: Place, command: str, inputs: Iterable[Path] = (), overwrite: bool = False) -> Iterator[Output]:
    """Hold a file's place from before the long work. The draft takes it when the block ends."""
    path = Path(out).resolve()
    if path.exists() and not path.is_file():
        raise VilliError(f"{out} is not a file; give the name of a file to write")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise VilliError(f"{out} is one of the inputs; choose another name for the output")
    work = path.parent / HOUSEKEEPING / hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]
    claim = _Claim(Path(out), path.parent, work, command, overwrite)

    def present() -> Iterator[Path]:
        if path.exists() and path.stat().st_size:
            yield path

    with claim.held(present()) as output:
        draft = output.draft / Path(out).name
        yield Output(draft, output.journal)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        claim.publish({path: draft}, present())


@contextmanager
def output_folder(out: Place, command: str, inputs: Iterable[Path] = (), overwrite: bool = False) -> Iterator[Output]:
    """Hold a folder from before the long work. When the block ends, the draft's files replace an earlier output."""
    home = Path(out).resolve()
    if home.exists() and not home.is_dir():
        raise VilliError(f"{out} is a file; give the name of a folder to write")
    for source in inputs if home.exists() else ():
        if source.resolve().is_relative_to(home) or (
            source.is_symlink() and source.parent.resolve().is_relative_to(home)
        ):
            raise VilliError(f"{out} holds the input {source}; choose another folder for the output")
    claim = _Claim(Path(out), home, home / HOUSEKEEPING, command, overwrite)
    with claim.held(_files(home)) as output:
        yield output
        claim.publish({home / file.relative_to(output.draft): file for file in _files(output.draft)}, _files(home))


@dataclass(frozen=True)
class _Claim:
    out: Path  # as the user named it
    home: Path  # the folder that the files go to
    work: Path
    command: str
    overwrite: bool

    @contextmanager
    def held(self, present: Iterable[Path]) -> Iterator[Output]:
        draft = self.work / "draft"
        with self._locked():
            if not self.overwrite:
                record = self._record()
                for file in present:
                    self._check(file, self._writer(file, record))
            shutil.rmtree(draft, ignore_errors=True)  # of a run that was killed
            draft.mkdir()
            try:
                with journal_at(self.work / f"{self.command}.journal") as journal:
                    yield Output(draft, journal)
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def publish(self, drafts: Mapping[Path, Path], present: Iterable[Path]) -> None:
        """Move each draft to its place. What is present is looked at again, since the work may have taken hours."""
        record = self._record()
        writers = {file: self._writer(file, record) for file in present}
        earlier = {file for file, writer in writers.items() if writer is not None or file in drafts}
        for file in () if self.overwrite else sorted(earlier):
            self._check(file, writers[file])
        for place in drafts:
            if place.is_dir() or not writers.keys().isdisjoint(place.parents):
                raise VilliError(f"cannot write {place}: a file, folder or link of yours is in the way; move it away")
        fresh = {self._stamp(place, draft): self.command for place, draft in drafts.items()}
        self._keep(record | fresh)  # first, so that a stop halfway leaves only files that are known
        if earlier:
            logging.getLogger("villi").warning("Replacing the earlier results in %s.", self.out)
        for place, draft in drafts.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(place)
        for file in earlier - drafts.keys():
            file.unlink()
            with suppress(OSError):  # the folder is not empty yet
                os.removedirs(file.parent)
        self._keep(fresh)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The system frees the lock of a run that is killed. A run that keeps nothing leaves no trace."""
        from filelock import FileLock, Timeout

        places = [self.work, *self.work.parents]
        missing = [place for place in places if not place.exists()]
        if not (nearest := places[len(missing)]).is_dir() or not os.access(nearest, os.W_OK):
            raise VilliError(f"cannot write {self.out}: {nearest} is not a folder that you may write to")
        lock = FileLock(self.work / "lock", blocking=False)
        try:
            held = lock.acquire()
        except Timeout:
            raise VilliError(f"another run is writing {self.out}; wait for it, or choose another name") from None
        with held:
            try:
                yield
            finally:
                with suppress(OSError):  # a folder that is not empty stays
                    Path(lock.lock_file).unlink()
                    for place in missing:
                        place.rmdir()

    def _check(self, file: Path, writer: str | None) -> None:
        if writer != self.command:
            what = "is a file" if file == self.out.resolve() else f"holds {file.relative_to(self.home)},"
            why = f"`villi {writer}` wrote" if writer else "villi did not write, or which was changed since"
            raise VilliError(f"{self.out} {what} which {why}; choose another name, or give --overwrite")

    def _writer(self, file: Path, record: Mapping[str, str]) -> str | None:
        """The command that wrote the file as it is now, if any did."""
        return record.get(self._stamp(file, file)) if record and file.is_file() and not file.is_symlink() else None

    def _stamp(self, place: Path, content: Path) -> str:
        named = hashlib.sha256(os.fsencode(place.relative_to(self.home).as_posix()))
        with content.open("rb") as file:
            return hashlib.file_digest(file, lambda: named).hexdigest()[:32]

    def _record(self) -> dict[str, str]:
        lines = record.read_text(errors="replace").splitlines() if (record := self.work / RECORD).exists() else []
        return {stamp: command for command, _, stamp in (line.rpartition(" ") for line in lines)}

    def _keep(self, record: Mapping[str, str]) -> None:
        draft = self.work / "draft" / f".{RECORD}"
        draft.write_text("".join(f"{command} {stamp}\n" for stamp, command in record.items()))
        draft.replace(self.work / RECORD)


def _files(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not DESKTOP_FILES.fullmatch(entry.name):
            yield from _files(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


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
