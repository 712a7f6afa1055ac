"""What a texture method declares, and the two kinds of method."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import Field, dataclass, field, fields
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.descriptors.distance import CHI_SQUARE, STANDARDISED, Distance
from villi.descriptors.sample import Sample
from villi.errors import VilliError

STACK = 1 << 17  # pixels: enough that Python's share of the work is small, and few enough to stay in the cache
LARGE_STACK = 1 << 21  # a full-HD frame's worth, for methods that spend only a few nanoseconds on a pixel

KINDS: dict[type, tuple[type | tuple[type, ...], str]] = {
    bool: ((bool, np.bool_), "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
}


@dataclass(frozen=True)
class Option:
    """A method's parameter: what it means and which values it takes."""

    kind: type
    meaning: str
    within: tuple[float, float] | None
    choices: Sequence[Any] | None

    @property
    def allowed(self) -> str:
        if self.choices:
            return f"one of {', '.join(map(str, self.choices))}"
        limits = f" from {self.within[0]:g} to {self.within[1]:g}" if self.within else ""
        return KINDS[self.kind][1] + limits

    def accepts(self, value: Any) -> bool:
        low, high = self.within or (-math.inf, math.inf)
        right_kind = isinstance(value, KINDS[self.kind][0])
        return (
            right_kind
            and (self.kind in (str, bool) or low <= value <= high)
            and (not self.choices or value in self.choices)
        )


def option[Value: (bool, int, float, str)](
    default: Value, meaning: str, *, within: tuple[float, float] | None = None, choices: Sequence[Value] | None = None
) -> Value:
    """Declare a parameter. Kernels check no bounds, so the limits must exclude all that they cannot take."""
    return field(default=default, metadata={"option": Option(type(default), meaning, within, choices)})


@dataclass(frozen=True, eq=False)
class Panel:
    """One picture of what a method sees."""

    title: str
    picture: Array  # H×W, or H×W×3 in 0..1
    style: Literal["grey", "magnitude", "signed", "labels"] = "magnitude"
    ellipses: Matrix | None = None  # rows of x, y, two semi-axes, and the first one's angle from x towards y


@dataclass(frozen=True)
class Method(ABC):
    """A texture method with its parameters: a frozen dataclass whose fields are declared by `option`.

    The first line of its docstring is shown to users.
    """

    name: ClassVar[str]
    family: ClassVar[str] = "custom"
    source: ClassVar[str] = ""
    distance: ClassVar[Distance] = STANDARDISED
    classifier: ClassVar[str] = "knn"
    stack_pixels: ClassVar[int] = 0  # up to so many, `measure` also takes a stack of images and gives a row for each

    def __post_init__(self) -> None:
        kind = type(self)
        if any(isinstance(value, Field) for value in vars(kind).values()):
            raise VilliError(f"{kind.__name__} has options, so put @dataclass(frozen=True) above it")
        if not hasattr(self, "name"):
            raise VilliError(f'{kind.__name__} needs a name for results to call it by, as in: name = "roughness"')
        for key, declared in self.options().items():
            value = getattr(self, key)
            if not declared.accepts(value):
                raise VilliError(f"{self.name}: {key} must be {declared.allowed}, not {value!r}")
            object.__setattr__(self, key, declared.kind(value))

    @classmethod
    def options(cls) -> dict[str, Option]:
        """A field that `option` did not declare is an option of its default's kind."""
        return {
            each.name: each.metadata.get("option") or Option(type(each.default), "", None, None)
            for each in fields(cls)
            if type(each.default) in KINDS
        }

    def __str__(self) -> str:
        """The method as `-m` takes it, with the parameters that differ from their defaults."""
        changed = [each.name for each in fields(self) if getattr(self, each.name) != each.default]
        settings = ",".join(f"{key}={_spelled(getattr(self, key))}" for key in changed)
        return f"{self.name}:{settings}" if settings else self.name

    @property
    def length(self) -> int | str | None:
        """How many features there are, for a listing. It must be quick to tell."""
        return None

    def explain(self, sample: Sample) -> list[Panel]:
        """Pictures of the intermediates, at most a few dozen."""
        return []


@dataclass(frozen=True)
class DirectMethod(Method):
    """A method whose features follow from one image alone."""

    @property
    def length(self) -> int:
        return len(self.feature_names())

    @abstractmethod
    def feature_names(self) -> list[str]:
        """One name a feature, without the method's own."""

    @abstractmethod
    def measure(self, sample: Sample) -> Vector:
        """Finite features, pooled over `sample.inside`, of the same length for every image."""


@dataclass(frozen=True)
class TextonMethod(Method):
    """A method whose features are the shares of learned textons among an image's local features."""

    distance = CHI_SQUARE

    textons: int = option(10, "k-means centres learned for each class", within=(1, 200))

    @property
    def length(self) -> str:
        return f"{self.textons} a class"

    @abstractmethod
    def local_features(self, sample: Sample) -> Iterator[Matrix]:
        """Float32 blocks of points × dimensions, from inside the mask, with at least one point in all.

        A block may have either memory order. It should be a few megabytes at most, and is not kept.
        """

    def checked_features(self, sample: Sample) -> Iterator[Matrix]:
        for block in self.local_features(sample):
            if np.ndim(block) != 2:
                raise VilliError(
                    f"{self}: `local_features` must yield arrays of points × dimensions, not {np.shape(block)}"
                )
            yield block


def _spelled(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")
