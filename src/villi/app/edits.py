"""What each of the page's edits does to the labels, and undoing it.

An edit is applied to the labels as they are on disk, never to a tab's copy, so two tabs add to each other's work.
"""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Annotated

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from villi.app.painting import draw_polygon, draw_stroke
from villi.app.pictures import Place
from villi.app.store import UNPAINTED, Key, Label, Origin
from villi.arrays import Array
from villi.errors import VilliError
from villi.words import counted

if TYPE_CHECKING:
    from villi.app.workspace import Workspace

CARRIED_FRAMES = 5  # each way

type Seconds = Annotated[float, Meta(ge=0, le=1e7)]
type Fraction = Annotated[float, Meta(ge=-100, le=100)]  # a stroke may leave the picture
type Changes = dict[Key, Label | None]


class _Edit(Struct, tag=str.lower): ...


class OnFrame(_Edit):
    name: str
    seconds: Seconds


class Polygon(OnFrame):
    label: str | None  # None erases
    points: Annotated[list[tuple[Fraction, Fraction]], Meta(min_length=1)]


class Stroke(Polygon):
    radius: Annotated[float, Meta(gt=0, le=1)]


class Accept(OnFrame): ...


class Carry(OnFrame): ...


class Clear(OnFrame): ...


class Stretch(_Edit):
    name: str
    first: Seconds
    last: Seconds
    label: str | None


class Patient(_Edit):
    patient: str
    label: str | None


class Undo(_Edit): ...


class Redo(_Edit): ...


type Edit = Stroke | Polygon | Accept | Carry | Clear | Stretch | Patient | Undo | Redo


class Editor:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.store = workspace, workspace.store
        # By tab: each change that was made, with the one that takes it back.
        self._done = defaultdict[str, list[tuple[Changes, Changes]]](list)
        self._undone = defaultdict[str, list[tuple[Changes, Changes]]](list)

    def apply(self, edit: Edit, tab: str = "") -> str:
        """Save an edit. Returns what the user should be told, if anything."""
        outlined = self.workspace.outlined(Place(edit.name, edit.seconds)) if isinstance(edit, Accept) else None
        with self.store.changing():
            if isinstance(edit, Undo):
                return self._take_back(self._done[tab], self._undone[tab], "undo")
            if isinstance(edit, Redo):
                return self._take_back(self._undone[tab], self._done[tab], "redo")
            if isinstance(edit, Patient):
                changes = self._patient(edit)
            elif isinstance(edit, Stretch):
                changes = self._stretch(edit)
            else:
                changes = self._on_frame(edit, outlined)
            self._save(changes, self._done[tab])
            self._undone[tab].clear()
        return f"Carried to {counted(len(changes), 'frame')}." if isinstance(edit, Carry) else ""

    def _save(self, changes: Changes, history: list[tuple[Changes, Changes]]) -> None:
        before = {key: self.store.labels.get(key) for key in changes}
        if before != changes:
            self.store.save_labels(changes)
            history.append((changes, before))

    def _take_back(
        self, history: list[tuple[Changes, Changes]], other: list[tuple[Changes, Changes]], verb: str
    ) -> str:
        if not history:
            return f"There is nothing to {verb}."
        made, before = history.pop()
        if any(self.store.labels.get(key) != label for key, label in made.items()):
            raise VilliError(f"cannot {verb} that: another tab has changed the label since")
        for label in filter(None, before.values()):
            if label.mask:  # it must still be there, with its classes under the same numbers
                self._check_numbers(label)
        self._save(before, other)
        return ""

    def _check_numbers(self, label: Label) -> None:
        painted = set(np.unique(self.store.read_mask(label.mask)).tolist()) - {UNPAINTED}
        if painted != {self.store.study.classes.get(name) for name in label.classes}:
            raise VilliError("that paint cannot be brought back: its class has been removed")

    def _label(self, key: Key, classes: Iterable[str], mask: str = "", origin: Origin = "drawn") -> Label:
        earlier = self.store.labels.get(key) if mask else None
        authors = dict.fromkeys([*(earlier.author.split("; ") if earlier else ()), self.workspace.author])
        return Label(
            image=key.image,
            first=key.first,
            last=key.last,
            patient=key.patient,
            classes=tuple(classes),
            mask=mask,
            origin=earlier.origin
            if earlier and origin == "drawn"
            else origin,  # correcting an outline keeps it the model's
            author="; ".join(authors),
            saved=datetime.now().astimezone().isoformat(timespec="seconds"),
        )

    def _class(self, label: str) -> str:
        name = self.workspace.class_named(label)
        self.store.number(name)
        return name

    def _patient(self, edit: Patient) -> Changes:
        if all(item.patient != edit.patient for item in self.workspace.items.values()):
            raise VilliError(f"there is no patient {edit.patient!r}")
        key = Key(patient=edit.patient)
        return {key: None if edit.label is None else self._label(key, [self._class(edit.label)])}

    def _stretch(self, edit: Stretch) -> Changes:
        """It takes its frames out of any stretch that held them."""
        item, pictures = self.workspace.item(edit.name), self.workspace.pictures
        first, last = sorted(pictures.frame(item, seconds).seconds for seconds in (edit.first, edit.last))
        changes: Changes = {}
        for key, old in self.store.labels.items():
            if key.image == item.name and not key.painted and key.first <= last and first <= key.last:
                changes[key] = None
                before = islice(pictures.before(item, first), key.first < first)
                after = islice(pictures.after(item, last), last < key.last)
                rests = [
                    *(replace(old, last=one.seconds) for one in before),
                    *(replace(old, first=one.seconds) for one in after),
                ]
                changes |= {rest.key: rest for rest in rests}
        if edit.label is not None:
            key = Key(item.name, first, last)
            changes[key] = self._label(key, [self._class(edit.label)])
        return changes

    def _on_frame(self, edit: OnFrame, outlined: dict[str, Array] | None) -> Changes:
        place, shape = self.workspace.locate(Place(edit.name, edit.seconds))
        key = Key.of_paint(*place)
        if isinstance(edit, Clear):
            return {key: None}
        if isinstance(edit, Carry):
            return self._carry(place)
        plane = np.full(shape, UNPAINTED, np.uint8)
        for name, region in (outlined or {}).items():
            plane[region] = self.store.number(name)
        for name, region in self.workspace.painted(place).items():
            plane[region] = self.store.number(name)
        if isinstance(edit, Polygon):
            number = UNPAINTED if edit.label is None else self.store.number(self._class(edit.label))
            if isinstance(edit, Stroke):
                draw_stroke(plane, edit.points, edit.radius, number)
            else:
                draw_polygon(plane, edit.points, number)
        return {key: self._paint(key, plane, "model" if outlined else "drawn")}

    def _paint(self, key: Key, plane: Array, origin: Origin) -> Label | None:
        counts = np.bincount(plane.ravel(), minlength=UNPAINTED)
        classes = [name for name, number in self.store.study.classes.items() if counts[number]]
        return self._label(key, classes, self.store.save_mask(plane), origin) if classes else None

    def _carry(self, place: Place) -> Changes:
        """From frame to frame each way, until the motion is lost or a frame has paint already."""
        from villi.scanning.motion import carry

        item, pictures = self.workspace.item(place.name), self.workspace.pictures
        if not item.video or not (source := self.store.labels.get(Key.of_paint(*place))):
            raise VilliError("paint a frame of a video first; then its paint can be carried to its neighbours")
        changes: Changes = {}
        for neighbours in (pictures.before, pictures.after):
            plane, image = self.store.read_mask(source.mask), pictures.frame(item, place.seconds).image
            for frame in islice(neighbours(item, place.seconds), CARRIED_FRAMES):
                key = Key.of_paint(item.name, frame.seconds)
                moved = None if key in self.store.labels else carry(plane, image, frame.image, fill=UNPAINTED)
                if moved is None:
                    break
                plane, image = moved, frame.image
                changes[key] = self._paint(key, plane, "model" if source.origin == "model" else "carried")
        return changes
