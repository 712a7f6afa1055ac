"""`explain`: draw what a method sees."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from villi.data.collection import as_sources
from villi.data.masks import with_mask
from villi.data.outputs import check_suffix, inputs_of, output_file
from villi.data.pixels import as_pixels
from villi.descriptors.method import Panel
from villi.descriptors.registry import DEFAULT, Choice, parse_recipe
from villi.descriptors.sample import Sample, as_colour
from villi.errors import VilliError, located
from villi.report.explanation import SUFFIXES, draw_explanation
from villi.tissue import exportable


def explain(image: Any, method: Choice = DEFAULT, *, out: str | Path | None = None, overwrite: bool = False) -> Figure:
    """A figure of a method's intermediates, for an array or a file. `out` saves it as PNG, SVG or PDF.

    Whatever lies outside the field of view or looks like text is masked first, so that no panel shows it.
    """
    (source,), (chosen, *others) = as_sources([image]), parse_recipe(method)
    if others:
        raise VilliError("explain draws one method at a time")
    if out is not None:
        check_suffix(out, SUFFIXES)
    with located(source):
        array = source.read()
        as_pixels(array)
        sample = Sample(as_pixels(with_mask(array, exportable(array))))
    shown = as_colour(sample.channels) * (1 if sample.inside is None else sample.inside)
    title = f"{chosen}: {(chosen.__doc__ or '').splitlines()[0]}"
    with nullcontext() if out is None else output_file(out, "explain", inputs_of([], image), overwrite) as output:
        panel = Panel("image", shown.transpose(1, 2, 0))
        return draw_explanation(title, panel, chosen.explain(sample), output.draft if output else None)
