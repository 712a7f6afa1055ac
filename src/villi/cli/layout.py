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
) -> Layout:
    columns = {}
    for pair in column or ():
        name, _, theirs = pair.partition("=")
        if not theirs.strip():
            raise VilliError(f"cannot read --column {pair}; write it as in --column label=Grade")
        columns[name.strip().lower()] = theirs
    return villi.Layout(
        columns=columns, patient_pattern=patient_pattern, patients=patients, healthy=healthy, order=order
    )
