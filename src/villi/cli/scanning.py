"""The command that scans."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import villi
from villi.cli.app import command, show
from villi.cli.layout import Layout
from villi.cli.modelling import ModelFile
from villi.cli.options import Anonymous, Ignore, Jobs, Json, Overwrite, Scheduler


@command
def scan(
    *,
    model: ModelFile,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Frames, videos, folders or tables.")],
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Write the maps and report.html here.")],
    overwrite: Overwrite = False,
    ignore: Ignore = None,
    overlay_video: Annotated[
        bool, Option("--overlay-video", help="Also write each video with its lesions outlined.")
    ] = False,
    anonymous: Anonymous = False,
    layout: Layout,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Outline lesions and pick biopsy targets, in frames and video."""
    result = villi.scan(
        model,
        inputs,
        out,
        overwrite=overwrite,
        ignore=ignore,
        overlay_video=overlay_video,
        anonymous=anonymous,
        layout=layout,
        jobs=jobs,
        scheduler=scheduler,
    )
    show(result, as_json, out)
