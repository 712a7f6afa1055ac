"""Every method by name, and the grammar of `-m`. A method's module is imported when it is first used."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from villi.descriptors.custom import custom_method
from villi.descriptors.method import Method, TextonMethod
from villi.errors import VilliError

PAPER = {  # the 24 of the study
    "fractal-mr8": "fractal_mr8.FractalMr8",
    "multifractal": "multifractal.Multifractal",
    "fractal-orientation": "fractal_orientation.FractalOrientation",
    "dtcwt": "wavelets.Dtcwt",
    "d3tcwt": "wavelets.D3tcwt",
    "dtcwt-dct": "across_scale.DtcwtDct",
    "d3tcwt-dct": "across_scale.D3tcwtDct",
    "d3tcwt-dft": "across_scale.D3tcwtDft",
    "d3tcwt-dct-local": "local_scale.D3tcwtDctLocal",
    "d3tcwt-dft-local": "local_scale.D3tcwtDftLocal",
    "cyclic-shift": "local_scale.CyclicShift",
    "dominant-scale": "dominant_scale.DominantScale",
    "slide-matching": "slide_matching.SlideMatching",
    "slide-matching-oriented": "slide_matching.SlideMatchingOriented",
    "log-polar": "log_polar.LogPolar",
    "dense-sift": "sift.DenseSift",
    "affine-regions": "sift.AffineRegions",
    "icm": "pulses.Icm",
    "scm": "pulses.Scm",
    "blob-count": "blobs.BlobCount",
    "blob-shape": "blobs.BlobShape",
    "affine-ltp": "affine_ltp.AffineLtp",
    "lbp": "patterns.Lbp",
    "wt-lbp": "wavelet_patterns.WtLbp",
}
OTHERS = {
    "ltp": "patterns.Ltp",
    "dtcwt-dft": "across_scale.DtcwtDft",
    "log-polar-packets": "log_polar.LogPolarPackets",
    "dominant-scale-steerable": "dominant_scale.DominantScaleSteerable",
    "slide-matching-gabor": "slide_matching.SlideMatchingGabor",
    "glcm": "glcm.Glcm",
    "ladder": "ladder.Ladder",
}
DEEP = {  # need the `deep` extra and a download, so they are in no group
    "dinov2": "deep.Dinov2",
    "dinov2-layers": "joined.Dinov2Layers",
    "resnet50": "deep.Resnet50",
}
CLASSES = PAPER | OTHERS | DEEP
JOINED = "ladder+dinov2"  # on patches; see `as_classified`
STORED = CLASSES | {JOINED: "joined.LadderDinov2"}  # all that a model file may name
GROUPS = {"paper": tuple(PAPER), "all": (*PAPER, *OTHERS)}
DEFAULT = "ladder"

type Recipe = tuple[Method, ...]  # the methods that one model joins; most often one
type Choice = str | Method


def method_names(group: str | None = None) -> list[str]:
    """The names in the group `paper` or `all`; without a group, every name."""
    if group is not None and group not in GROUPS:
        raise VilliError(f"there is no group {group!r}; the groups are {' and '.join(GROUPS)}")
    return list(CLASSES if group is None else GROUPS[group])


def method_class(name: str) -> type[Method]:
    if name not in STORED:
        close = difflib.get_close_matches(name, [*CLASSES, *GROUPS], n=1)
        hint = f"did you mean {close[0]!r}? " if close else ""
        raise VilliError(f"unknown method {name!r}; {hint}`villi methods` lists them all")
    module, _, attribute = STORED[name].partition(".")
    return getattr(import_module(f"villi.descriptors.{module}"), attribute)


def create(name: str, /, **parameters: Any) -> Method:
    """A method with checked parameters."""
    return with_parameters((method_class(name)(),), parameters)[0]


def with_parameters(recipe: Recipe, parameters: Mapping[str, Any]) -> Recipe:
    if not parameters:
        return recipe
    if len(recipe) > 1:
        raise VilliError("give each joined method its own parameters, as in lbp:radius=2+dtcwt")
    (method,) = recipe
    for key in parameters.keys() - method.options().keys():
        known = ", ".join(method.options()) or "none"
        raise VilliError(f"{method.name} has no parameter {key!r}; it takes {known}")
    return (replace(method, **parameters),)


def parse_recipe(choice: Choice) -> Recipe:
    """Read `lbp:radius=2,neighbours=16`, `ladder+dinov2`, or a group as all its methods joined.

    A name that ends in .py is a file to run, so this is for what a user types, never for what a file says.
    """
    if isinstance(choice, Method):
        return (choice,)
    if not isinstance(choice, str):
        raise VilliError(f"a method is a name such as 'ladder', or an instance such as Roughness(), not {choice!r}")
    parts = [part.strip() for part in choice.split("+")]
    return _distinct(_parse(one) for part in parts for one in GROUPS.get(part.lower(), [part]))


def parse_recipes(choices: Choice | Iterable[Choice] | None) -> list[Recipe]:
    """Read a list of choices, in which a group stands for each of its methods alone."""
    listed = [choices] if isinstance(choices, str | Method | type) else list(choices or [DEFAULT])
    expanded = [one for choice in listed for one in GROUPS.get(str(choice).strip().lower(), [choice])]
    recipes = list(dict.fromkeys(map(parse_recipe, expanded)))
    _distinct(method for recipe in recipes for method in recipe)
    return recipes


def as_classified(recipe: Recipe, classifier: object) -> Recipe:
    """The methods that are measured to classify patches. `ladder` and DINOv2 become one, which has its own classifier.

    With another `classifier`, they stay apart like any other methods.
    """
    ladder = next((method for method in recipe if _is(method, "ladder")), None)
    network = next((method for method in recipe if _is(method, "dinov2", "dinov2-layers")), None)
    if classifier is not None or ladder is None or network is None:
        return recipe
    joined = create(JOINED, **asdict(network))
    return tuple(joined if method is ladder else method for method in recipe if method is not network)


def learns_textons(methods: Iterable[Method]) -> bool:
    """Whether the features depend on training images, and on the seed of k-means."""
    return any(isinstance(method, TextonMethod) for method in methods)


def recipe_name(recipe: Recipe) -> str:
    return "+".join(map(str, recipe))


def _is(method: Method, *names: str) -> bool:
    """A user's own class may have inherited the name."""
    return method.name in names and type(method) is method_class(method.name)


def _distinct(methods: Iterable[Method]) -> Recipe:
    """Results and columns go by name, so two methods under one would hide each other."""
    named: dict[str, Method] = {}
    for method in methods:
        if named.setdefault(str(method), method) != method:
            raise VilliError(f"two different methods are called {method}; give yours a `name` of its own")
    return tuple(named.values())


def _parse(text: str) -> Method:
    if file := re.fullmatch(r"(.+\.py)(?::(.*))?", text):
        method, settings = custom_method(Path(file[1])), file[2] or ""
    else:
        name, _, settings = text.partition(":")
        method = create(name.strip().lower())
    options = method.options()
    parameters = {}
    for setting in filter(None, settings.split(",")):
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise VilliError(f"cannot read {setting!r} in {text!r}; write it as in lbp:radius=2,neighbours=16")
        parameters[key] = _typed(value, options[key].kind if key in options else str)
    return with_parameters((method,), parameters)[0]


def _typed(text: str, kind: type) -> Any:
    """The text as a value of that kind, or unchanged for the method to refuse."""
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except KeyError, ValueError:
        return text
