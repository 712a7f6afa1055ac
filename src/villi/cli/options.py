"""The arguments that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from villi.cli.layout import layout

Data = Annotated[Path, Argument(metavar="DATA", help="A folder of images or videos, or a table of them.")]
Methods = Annotated[
    list[str] | None,
    Option(
        "--method",
        "-m",
        metavar="NAME",
        help="A method, as in lbp:radius=2 or ladder+dinov2, or the group paper or all. Repeats.",
    ),
]
Out = Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Write report.html and its data here.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace an output that was changed, or that this command did not write.")
]
Json = Annotated[bool, Option("--json", help="Print one JSON object.")]
Jobs = Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Threads to use.  [default: all cores]")]
Seed = Annotated[int, Option(metavar="N", help="The seed of all that is random.")]
Seeds = Annotated[int, Option(metavar="N", help="Runs of each method that uses k-means.")]
Anonymous = Annotated[bool, Option("--anonymous", help="Replace the names of files and patients in the results.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Measure on this Dask cluster.")]
Ignore = Annotated[
    Path | None, Option(metavar="MASK", help="A picture that is white over what to leave out of every frame.")
]


def settings(
    classifier: Annotated[
        str | None, Option(metavar="knn|svm|logistic", help="Tuned by inner folds.  [default: each method's own]")
    ] = None,
    leave_one_patient_out: Annotated[
        bool, Option("--leave-one-patient-out", help="Test each patient in turn, instead of five folds.")
    ] = False,
    independent_images: Annotated[
        bool, Option("--independent-images", help="Vouch that no two images share a patient.")
    ] = False,
    ignore: Ignore = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Leave out unreadable images, instead of stopping.")] = False,
    anonymous: Anonymous = False,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> dict[str, Any]:
    return dict(locals())


def maps(
    outside: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="The class of the tissue around masks and boxes.  [default: healthy, around one class]",
        ),
    ] = None,
    sensitivity: Annotated[
        float | None, Option(metavar="SHARE", help="Set the threshold to find this share of the diseased, as in 0.9.")
    ] = None,
    false_alarms: Annotated[
        float | None, Option(metavar="SHARE", help="Or set it to call this share of the healthy diseased.")
    ] = None,
) -> dict[str, Any]:
    return dict(locals())


GROUPS: dict[str, Callable[..., Any]] = {"layout": layout, "maps": maps, "settings": settings}
