"""The commands that compare methods."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import villi
from villi.cli.app import command, show
from villi.cli.layout import Layout
from villi.cli.options import Data, Json, Methods, Out, Overwrite, Scheduler, Seeds


@command
def evaluate(
    *,
    data: Data,
    method: Methods = None,
    out: Out = None,
    overwrite: Overwrite = False,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Test this saved model, instead of training any.")
    ] = None,
    features: Annotated[
        list[Path] | None, Option(metavar="TABLE", help="Your own features, to join the comparison. Repeats.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="Break the results down, as by site or scope.")] = None,
    repeats: Annotated[
        int | None, Option(metavar="N", help="Ways to deal the patients into folds.  [default: 5; for frames, 1]")
    ] = None,
    seeds: Seeds = 10,
    prevalence: Annotated[
        float | None, Option(metavar="SHARE", help="Of disease, for predictive values.  [default: the sample's]")
    ] = None,
    maps: dict[str, Any],
    settings: dict[str, Any],
    layout: Layout,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Measure held-out accuracy, and compare methods."""
    result = villi.evaluate(
        data,
        method,
        out=out,
        overwrite=overwrite,
        model=model,
        features=features or (),
        by=by,
        repeats=repeats,
        seeds=seeds,
        layout=layout,
        scheduler=scheduler,
        prevalence=prevalence,
        **maps,
        **settings,
    )
    show(result, as_json, out)


@command
def scale_test(
    *,
    data: Data,
    method: Methods = None,
    out: Out = None,
    overwrite: Overwrite = False,
    train_scale: Annotated[
        str | None, Option(metavar="S", help="Also run the paper's experiment, training on this scale alone.")
    ] = None,
    seeds: Seeds = 10,
    settings: dict[str, Any],
    layout: Layout,
    as_json: Json = False,
) -> None:
    """Measure what a change of scale costs each method."""
    show(
        villi.scale_test(
            data, method, train_scale=train_scale, seeds=seeds, out=out, overwrite=overwrite, layout=layout, **settings
        ),
        as_json,
        out,
    )
