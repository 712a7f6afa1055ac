"""What the page may ask for, and what it gets. static/types.d.ts has the same shapes from the page's side."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from msgspec import Meta, Struct
from starlette.responses import FileResponse, Response

from villi.app import guide, using
from villi.app.edits import Edit, Editor, Seconds
from villi.app.folder import Item, read_folder
from villi.app.outlines import mapped
from villi.app.painting import colours, paint_layer
from villi.app.pictures import FULL_SIDE, Film, Pictures, Place, jpeg
from villi.app.store import Setup, inside
from villi.app.workspace import Workspace
from villi.errors import VilliError

# A report holds its own scripts and pictures. It gets no way to call the app.
REPORT_POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src 'self' data:; "
    "media-src 'self' data:; form-action 'none'; frame-ancestors 'none'"
)

type Side = Annotated[int, Meta(ge=16, le=FULL_SIDE)]
type Facts = dict[str, Any]


class Named(Struct):
    name: Annotated[str, Meta(max_length=200)]


class Handlers:
    def __init__(self, folder: Path) -> None:
        self.workspace = Workspace(folder)
        self.store, self.editor, self.jobs = self.workspace.store, Editor(self.workspace), using.Jobs(self.workspace)
        self._thumbnails = Pictures()

    def close(self) -> None:
        self.jobs.cancel()
        self.workspace.close()

    def get_status(self) -> Facts:
        self.workspace.refresh()
        if self.jobs.running:
            self.workspace.learner.rest()
        return {
            "run": self.workspace.run,
            "folder": self.workspace.folder_revision,
            "labels": self.store.revision,
            "learning": self.workspace.learner.status(),
            "job": self.jobs.last and self.jobs.last.facts(),
        }

    def get_folder(self) -> Facts:
        return {
            "name": self.store.root.name,
            "path": str(self.store.root),
            "synthetic": self.workspace.folder.synthetic,
            "fresh": self.store.study.setup is None and not self.store.labels and self.store.writable,
            "notice": self.workspace.notice,
            "items": _items(self.workspace.items.values()),
        }

    def get_labels(self) -> Facts:
        removable = self.workspace.removable_classes()
        return {
            "revision": self.store.revision,
            "classes": [
                {"name": name, "colour": colour, "removable": name in removable}
                for name, colour in colours(self.workspace.classes).items()
            ],
            "author": self.workspace.author,
            "labels": list(self.store.labels.values()),
        }

    def get_film(self, name: str) -> Film:
        return self.workspace.pictures.film(self.workspace.item(name))

    def get_picture(self, name: str, seconds: Seconds = 0, side: Side = FULL_SIDE, exact: bool = True) -> Response:
        frame = self.workspace.pictures.frame(self.workspace.item(name), seconds, exact=exact)
        if side < FULL_SIDE:  # it is moving
            self.workspace.learner.rest()
        return Response(jpeg(frame.thumbnail(side)), media_type="image/jpeg", headers={"seconds": repr(frame.seconds)})

    def get_thumbnail(self, name: str, side: Side, seconds: Seconds = 0) -> Response:
        try:
            picture = self._thumbnails.frame(self.workspace.item(name), seconds, exact=False).thumbnail(side)
        except VilliError:  # the cause is shown when the file is opened
            picture = np.zeros((1, 1, 3), np.uint8)
        return Response(jpeg(picture), media_type="image/jpeg")

    def get_paint(self, name: str, seconds: Seconds = 0) -> Response:
        place = Place(name, seconds)
        regions = self.workspace.painted(place)
        if not regions:
            return Response(status_code=204)
        colour_of = colours(self.workspace.classes)
        return Response(
            paint_layer([(region, colour_of[name]) for name, region in regions.items()]), media_type="image/png"
        )

    def get_map(self, name: str, seconds: Seconds = 0) -> Facts | None:
        found = self.workspace.heat_map(Place(name, seconds))
        return mapped(found, colours(self.workspace.classes)) if found else None

    def get_proposal(self) -> Facts | None:
        place = self.workspace.learner.proposal()
        return place and place._asdict()

    def post_edit(self, body: Edit, tab: str = "") -> Facts:
        message = self.editor.apply(body, tab)
        return {"labels": self._changed(), "message": message}

    def post_classes_add(self, body: Named) -> Facts:
        return {"name": self.workspace.add_class(body.name), "labels": self._changed()}

    def post_classes_remove(self, body: Named) -> None:
        self.workspace.remove_class(body.name)

    def post_method(self, body: Named) -> None:
        self.workspace.choose_method(body.name)
        self._changed()

    def get_setup(self) -> guide.Choices:
        files = list(read_folder(self.store.root, Setup()).items)
        return guide.choices(self.store.root, files, self.store.study.setup)

    def post_setup_preview(self, body: Setup) -> Facts:
        seen = guide.preview(self.store.root, body)
        items = list(seen.folder.items.values())
        sample = items[:: max(1, len(items) // guide.PREVIEW_FILES)][: guide.PREVIEW_FILES]
        return vars(seen) | {"folder": None, "items": _items(sample), "usable": bool(items)}

    def post_setup_check(self, body: Setup) -> Facts:
        return using.check(self.workspace, body)

    def post_setup(self, body: Setup, author: str = "") -> None:
        self.workspace.set_up(body, author)

    def post_sheet(self, body: bytes, name: str) -> str:
        return self.workspace.add_sheet(name, body)

    def post_keep(self, body: bytes, patient: str = "", name: str = "", seconds: Seconds = 0) -> str:
        """A camera's frame comes as a PNG file, and a video's by its name and time."""
        if name:
            item = self.workspace.item(name)
            return self.workspace.keep(self.workspace.pictures.frame(item, seconds).image, item.patient)
        image = cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_COLOR_RGB) if body else None
        if image is None:
            raise VilliError("the camera has given no picture yet")
        return self.workspace.keep(image, patient)

    def post_job(self, body: using.Order) -> None:
        self.jobs.start(body)

    def post_job_cancel(self) -> None:
        self.jobs.cancel()

    def get_results(self) -> Facts:
        self.workspace.learner.start()  # for a page that opens on a screen with no picture
        return {"models": self.jobs.models(), "reports": self.jobs.reports()}

    def get_model(self, name: str) -> Response:
        return FileResponse(path := self.jobs.model(name), filename=path.name)

    def report(self, name: str) -> Response:
        reports = self.store.path("reports")
        if "\0" in name or not inside(reports, reports / name).is_file():
            return Response("There is no such report.", 404, media_type="text/plain")
        return FileResponse(reports / name, headers={"content-security-policy": REPORT_POLICY})

    def _changed(self) -> Facts:
        self.workspace.refresh()
        return self.get_labels()


def _items(items: Iterable[Item]) -> list[Facts]:
    return [{"name": item.name, "video": item.video, "patient": item.patient, "label": item.label} for item in items]
