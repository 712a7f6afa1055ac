"""An opened folder: its files, its labels, and the model that is learning from them. It knows nothing of the web."""

import dataclasses
import getpass
import uuid
from collections.abc import Mapping
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import platformdirs

from villi.app.folder import Folder, Item, read_folder
from villi.app.guide import SHEET_SUFFIXES, UPLOADS, usual_healthy
from villi.app.learner import Learner, methods
from villi.app.pictures import Pictures, Place
from villi.app.store import Key, Setup, Store, atomic, inside
from villi.app.table import training_set, write_table
from villi.arrays import Image, Region
from villi.data import names
from villi.data.dataset import Dataset
from villi.data.folders import APP_FOLDER
from villi.data.truth import truth_of
from villi.errors import VilliError, located
from villi.words import listed

if TYPE_CHECKING:
    from villi.scanning.maps import HeatMap

FIRST_DISEASE = "lesion"  # offered until the user or a sheet names another
READ_ONLY = (
    "This folder is read-only. You can look, but to label, copy it to a place that you may write to, and open that."
)


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.store, self.pictures = Store(folder.resolve()), Pictures()
        self.learner = Learner()
        self.run = uuid.uuid4().hex  # tells a page that its server is a new one
        self.folder, self.folder_revision, self.fault = Folder(), 0, ""
        self.items: Mapping[str, Item] = {}
        self._setup: Setup | None = None
        self._kept: dict[str, str] = {}
        self._taught = -1
        self._author_file = platformdirs.user_config_path("villi") / "author.txt"
        self.author = self._author_file.read_text("utf-8") if self._author_file.exists() else getpass.getuser()
        self.refresh()

    def close(self) -> None:
        self.learner.close()
        self.store.close()

    def refresh(self, *, fully: bool = False) -> None:
        """Catch up with the stored files, whoever changed them; `fully`, with the user's files and sheet too."""
        with self.store.reading():
            study = self.store.study
            setup = study.setup or Setup()
            if fully or setup != self._setup:
                try:
                    self.folder, self.fault = read_folder(self.store.root, setup), ""
                except VilliError as error:
                    self.folder, self.fault = Folder(), str(error)
            if fully or (setup, study.kept) != (self._setup, self._kept):
                kept = {f"{APP_FOLDER}/{name}": patient for name, patient in study.kept.items()}
                found = [Item(name, self.store.root / name, patient=patient) for name, patient in kept.items()]
                self.items = {**self.folder.items, **{item.name: item for item in found if item.path.exists()}}
                self._setup, self._kept, self.folder_revision = setup, study.kept, self.folder_revision + 1
            if fully or self._taught != self.store.revision:
                self.publish()

    def publish(self) -> Dataset:
        """Hand the labels to the learner, and write them as the table that `villi train` reads."""
        dataset = training_set(self.items, self.store, self.classes)
        if self.store.started and self.store.writable and not self.fault:
            write_table(dataset.path, dataset.rows, synthetic=self.folder.synthetic)
        self.learner.teach(
            dataclasses.replace(dataset, classes=tuple(self.classes)), self.items, self.store.study.method
        )
        self._taught = self.store.revision
        return dataset

    @property
    def notice(self) -> str:
        if self.fault and self.store.study.setup:
            return f"{self.fault}\nMend that, or choose again under Patients and sheet."
        present = {*self.items, *(item.patient for item in self.items.values())}
        if gone := {label.image or label.patient for label in self.store.labels.values()} - present:
            return f"These are no longer in the folder, so their labels are kept but not used: {listed(sorted(gone))}"
        return "" if self.store.writable else READ_ONLY

    @property
    def classes(self) -> list[str]:
        """The healthy one is first."""
        study = self.store.study
        named = [*self.folder.classes, *study.classes]
        healthy = (study.setup and study.setup.healthy) or usual_healthy(named)
        return [healthy, *(dict.fromkeys(name for name in named if name != healthy) or [FIRST_DISEASE])]

    def class_named(self, typed: str) -> str:
        """An existing class in any of its spellings, or a new one as villi's tables would read it."""
        if not (name := " ".join(names.tidy(typed).split())):
            raise VilliError("a class needs a name")
        return names.as_class(name, self.classes)

    def add_class(self, typed: str) -> str:
        with self.store.changing():
            self.store.number(name := self.class_named(typed))
        return name

    def removable_classes(self) -> set[str]:
        used = {name for label in self.store.labels.values() for name in label.classes}
        return self.store.study.classes.keys() - {*used, *self.folder.classes, self.classes[0]}

    def remove_class(self, name: str) -> None:
        with self.store.changing():
            if name not in self.removable_classes():
                raise VilliError(f"the class {name} is in use")
            self.store.remove_class(name)

    def set_up(self, setup: Setup, author: str) -> None:
        """What was labelled healthy before the sheet gave that class its name is labelled so still."""
        given = read_folder(self.store.root, setup).classes
        if (author := " ".join(names.tidy(author).replace(";", ",").split())) and author != self.author:
            self._author_file.parent.mkdir(parents=True, exist_ok=True)
            self._author_file.write_text(author, "utf-8")
            self.author = author
        with self.store.changing():
            old, new, numbers = self.classes[0], setup.healthy, self.store.study.classes
            if new and old == usual_healthy(()) and old in numbers and old not in given and new not in numbers:
                self.store.rename_class(old, new)
            self.store.save_study(setup=setup)
        self.refresh(fully=True)

    def add_sheet(self, name: str, content: bytes) -> str:
        """Keep a copy of a sheet that lies elsewhere."""
        name = Path(name).name
        if not name.lower().endswith(SHEET_SUFFIXES):
            raise VilliError(f"{name} is no sheet that villi reads; save it as xlsx or CSV")
        with self.store.changing(), atomic(self.store.path(f"sheets/{name}")) as draft:
            draft.write_bytes(content)
        return f"{UPLOADS}/{name}"

    def keep(self, image: Image, patient: str | None) -> str:
        """Save a live frame, blanked, as a file to label. With no patient, a day's frames count as one patient's."""
        from villi.tissue import blanked

        name = f"kept/{datetime.now():%Y-%m-%d-%H%M%S-%f}.png"
        png = cv2.imencode(".png", cv2.cvtColor(blanked(image), cv2.COLOR_RGB2BGR))[1]
        with self.store.changing():
            with atomic(self.store.path(name)) as draft:
                draft.write_bytes(png.tobytes())
            self.store.save_study(
                kept=self.store.study.kept | {name: names.tidy(patient or "") or f"live {date.today()}"}
            )
        return f"{APP_FOLDER}/{name}"

    def item(self, name: str) -> Item:
        """Requests name files only through this, and so reach nothing but the folder's own pictures."""
        if name not in self.items:
            raise VilliError(f"{name} is not among this folder's pictures")
        inside(self.store.root, self.items[name].path)
        return self.items[name]

    def locate(self, place: Place) -> tuple[Place, tuple[int, int]]:
        """The frame that is on the screen there, and its shape."""
        frame = self.pictures.frame(self.item(place.name), place.seconds)
        return Place(place.name, frame.seconds), (frame.image.shape[0], frame.image.shape[1])

    def painted(self, place: Place) -> dict[str, Region]:
        """Each class's pixels in a frame: the user's paint, or else the masks and boxes that came with it."""
        if label := self.store.labels.get(Key.of_paint(*place)):
            plane = self.store.read_mask(label.mask)
            return {name: plane == self.store.study.classes[name] for name in label.classes}
        item = self.item(place.name)
        rows = [
            row
            for row in item.rows
            if (row.mask or row.box) and self.locate(Place(item.name, row.start or 0))[0] == place
        ]
        if not rows:
            return {}
        truth = truth_of(rows, self.classes, self.classes[0], self.locate(place)[1])
        return {name: truth == number for number, name in enumerate(self.classes)}

    def heat_map(self, place: Place, *, wait: bool = True) -> HeatMap | None:
        """The draft's map. With `wait`, once it has learned from the last edit."""
        frame = self.pictures.frame(self.item(place.name), place.seconds)
        with located(place.name):
            return self.learner.heat_map(Place(place.name, frame.seconds), frame.image, wait=wait)

    def outlined(self, place: Place) -> dict[str, Region]:
        """Each class's pixels as the model has them: its lesions, and healthy wherever else it could judge."""
        found = self.heat_map(place, wait=False)
        if found is None or not found.evidence.assessed:
            raise VilliError("the model has no outline of this frame")
        regions = {found.classes[0]: found.assessed & ~found.lesions}
        for lesion in found.regions:
            regions[lesion.label] = lesion.mask(found.lesions.shape) | regions.get(lesion.label, False)
        return regions

    @property
    def method(self) -> str:
        return self.store.study.method or methods()[0]

    def choose_method(self, name: str) -> None:
        if name not in methods():
            raise VilliError(f"the app learns with {' or '.join(methods())}")
        with self.store.changing():
            self.store.save_study(method=name)
