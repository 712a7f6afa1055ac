"""The commands that make and use a model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import villi
from villi.cli.app import command, show
from villi.cli.layout import Layout
from villi.cli.options import Anonymous, Data, Ignore, Jobs, Json, Overwrite, Scheduler
from villi.errors import VilliError

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `villi train` wrote.")]


@command
def train(
    *,
    data: Data,
    method: Annotated[
        list[str] | None, Option("--method", "-m", metavar="NAME", help="A method, or several joined by +.")
    ] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The file to write, as in celiac.villi.")],
    overwrite: Overwrite = False,
    field_size: Annotated[
        float | None,
        Option(metavar="PIXELS", help="For patches cut elsewhere: the diameter of their frames' field of view."),
    ] = None,
    maps: dict[str, Any],
    settings: dict[str, Any],
    layout: Layout,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Fit a model, measure it on held-out patients, and save it."""
    if method and len(method) > 1:
        raise VilliError(f"train makes one model; to join the methods in it, write -m {'+'.join(method)}")
    chosen = method[0] if method else None
    show(
        villi.train(
            data,
            chosen,
            out=out,
            overwrite=overwrite,
            field_size=field_size,
            layout=layout,
            scheduler=scheduler,
            **maps,
            **settings,
        ),
        as_json,
    )


@command
def predict(
    *,
    model: ModelFile,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Images, videos, folders or tables.")],
    out: Annotated[
        Path | None,
        Option("--out", "-o", metavar="FILE", help="A .csv or .json file, or an .html page with key frames."),
    ] = None,
    overwrite: Overwrite = False,
    ignore: Ignore = None,
    anonymous: Anonymous = False,
    layout: Layout,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Classify images and videos, and their patients."""
    show(
        villi.predict(
            model, inputs, out=out, overwrite=overwrite, ignore=ignore, anonymous=anonymous, layout=layout, jobs=jobs
        ),
        as_json,
    )
