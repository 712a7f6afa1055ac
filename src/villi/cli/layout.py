"""The options that say how to read a data set."""

from pathlib import Path
from typing import Annotated

from typer import Option

import villi
from villi.errors import VilliError

type Layout = villi.Layout  # an alias is lazy, so --help loads no library


def layout(
    column: Annotated[
        list[str] | None,
        Option(metavar="NAME=THEIRS", help="Read a column under another name, as in label=Grade. Repeats."),
    ] = None,
    patient_pattern: Annotated[str | None, Option(metavar="REGEX", help="Finds the patient in each file name.")] = None,
    patients: Annotated[Path | None, Option(metavar="SHEET", help="A table with one row a patient, to join.")] = None,
    healthy: Annotated[
        str | None, Option(metavar="LABEL", help="The healthy class.  [default: Marsh 0, or healthy]")
    ] = None,
    order: Annotated[
        str | None, Option(metavar="LABELS", help="The classes from healthy to worst, as in normal,precancer,cancer.")
    ] = None,
    mask_class: Annotated[
        list[str] | None,
        Option(metavar="VALUE=LABEL", help="The class of a number or colour in the masks, as in 2=cancer. Repeats."),
    ] = None,
) -> Layout:
    columns = {name.lower(): theirs for name, theirs in _pairs(column, "--column", "label=Grade").items()}
    return villi.Layout(
        columns=columns,
        patient_pattern=patient_pattern,
        patients=patients,
        healthy=healthy,
        order=order,
        mask_classes=_pairs(mask_class, "--mask-class", "2=cancer"),
    )


def _pairs(given: list[str] | None, option: str, example: str) -> dict[str, str]:
    pairs = {}
    for pair in given or ():
        name, _, meaning = pair.partition("=")
        if not meaning.strip() or (option == "--mask-class" and "=" in meaning):
            raise VilliError(f"cannot read {option} {pair}; write it as in {option} {example}, once for each")
        pairs[name.strip()] = meaning
    return pairs
