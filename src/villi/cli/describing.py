"""The commands that describe methods, images and data sets."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import villi
from villi.cli.app import command, show
from villi.cli.layout import Layout
from villi.cli.options import Data, Ignore, Jobs, Json, Methods, Overwrite, Scheduler, Seed
from villi.errors import VilliError


@command
def demo(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where to write.")] = Path("villi-demo"),
    overwrite: Overwrite = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Run the whole pipeline on a small synthetic study."""
    show(villi.demo(out, overwrite=overwrite, seed=seed, jobs=jobs), as_json)


@command
def methods(as_json: Json = False) -> None:
    """List the texture methods; with --json, their parameters too."""
    show(villi.methods(), as_json)


@command
def explain(
    *,
    image: Annotated[Path, Argument(metavar="IMAGE")],
    method: Annotated[list[str] | None, Option("--method", "-m", metavar="NAME", help="One method.")] = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")],
    overwrite: Overwrite = False,
) -> None:
    """Draw what a method sees in an image."""
    if method and len(method) > 1:
        raise VilliError("explain draws one method at a time")
    villi.explain(image, *method or (), out=out, overwrite=overwrite)
    print(f"The picture is in {out}")


@command
def check(
    *,
    data: Data,
    outside: Annotated[str | None, Option(metavar="LABEL", help="The class of the tissue outside the masks.")] = None,
    layout: Layout,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Say what villi sees in a data set, and what is wrong with it."""
    result = villi.check(data, outside=outside, layout=layout, jobs=jobs)
    show(result, as_json)
    if result.problems:
        raise Exit(2)


@command
def extract(
    *,
    data: Data,
    method: Methods = None,
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .csv, .parquet or .npz file.")],
    overwrite: Overwrite = False,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Use this saved model's methods and textons.")
    ] = None,
    layout: Layout,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Write the features of every image, with named columns."""
    result = villi.extract(
        data,
        method,
        out=out,
        overwrite=overwrite,
        model=model,
        layout=layout,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    show(result, as_json)


@command
def patches(
    *,
    data: Data,
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Write the patches and labels.csv here.")],
    overwrite: Overwrite = False,
    size: Annotated[int, Option(metavar="PIXELS", help="The side of a patch.")] = 128,
    outside: Annotated[str | None, Option(metavar="LABEL", help="Label the tissue outside the masks.")] = None,
    coverage: Annotated[float, Option(metavar="SHARE", help="How much of a lesion's patch is lesion.")] = 0.7,
    ignore: Ignore = None,
    layout: Layout,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Cut usable patches from whole frames."""
    result = villi.patches(
        data,
        out,
        overwrite=overwrite,
        size=size,
        outside=outside,
        coverage=coverage,
        ignore=ignore,
        layout=layout,
        jobs=jobs,
    )
    show(result, as_json)
