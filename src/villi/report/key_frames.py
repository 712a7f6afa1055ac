"""Key frames, with their lesions outlined."""

from collections.abc import Sequence

from villi.data.times import as_clock
from villi.report.document import Section, Thumbnail
from villi.report.overlay import outlined
from villi.report.thumbnails import jpeg
from villi.study.key_frames import PicturedFrame
from villi.words import counted


def key_frame_section(frames: Sequence[PicturedFrame], text: str = "") -> Section | None:
    def shown(each: PicturedFrame) -> Thumbnail:
        row, seconds, targets = each.frame.row, each.frame.seconds, each.heat_map.targets
        found = f"{counted(len(targets), 'target')}: {targets[0].label}" if targets else "no target"
        who = ", ".join(filter(None, [row.patient, row.label and f"labelled {row.label}"]))
        place = row.name + ("" if seconds is None else f" at {as_clock(seconds)}")
        return Thumbnail(jpeg(outlined(each.picture, each.heat_map)), [*filter(None, [who]), found, place])

    said = text or "Each patient's most suspicious frames, with lesions outlined and biopsy targets numbered."
    return Section("Key frames", said, pictures=list(map(shown, frames))) if frames else None
