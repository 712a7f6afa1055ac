"""What results say about the model behind them."""

from collections.abc import Iterator
from typing import Any

from villi.model.model import Model
from villi.report.document import versions
from villi.report.summary import percent

NOT_ASSESSED = "not assessed"
UNUSUAL = "far from the training frames, as through another camera or in another organ, so judge the result with care"
EQUAL_PREVALENCE = "The probabilities assume that the classes are equally common."


def model_facts(model: Model) -> dict[str, Any]:
    return {
        "method": model.name,
        "classes": model.labels,
        "healthy": None if model.healthy is None else model.labels[model.healthy],
        "prevalence": dict(zip(model.labels, model.prevalence.tolist(), strict=True)),
        "synthetic": model.synthetic,
        "frames": model.frames,
        "field_size": model.field_size,
        "window": getattr(model.mapper, "window", None),
        "threshold": model.threshold,
        "performance": model.performance,
    }


def model_provenance(model: Model) -> dict[str, str]:
    window = getattr(model.mapper, "window", None)
    resolution = f", with the field of view resized to {model.field_size:.0f} px" if model.field_size else ""
    return {
        "Model": model.name,
        "Classes": ", ".join(model.labels),
        "Maps": f"from windows of {window} px{resolution}" if window else "from a grid over the whole field of view",
        "Versions": ", ".join(f"{name} {number}" for name, number in versions().items()),
    }


def prevalence_sentence(model: Model) -> str:
    if model.predictor is None and model.healthy is not None and not model.regions:
        return "A frame or a patient reaches the model's threshold where a disease becomes the likeliest class."
    if model.prevalence.max() - model.prevalence.min() < 1e-9:
        return EQUAL_PREVALENCE
    shares = (f"{label} {share:.0%}" for label, share in zip(model.labels, model.prevalence, strict=True))
    return f"The probabilities assume that the classes are as common as this: {', '.join(shares)}."


def held_out_accuracy(model: Model) -> tuple[float, float] | None:
    """The balanced accuracy, and the low end of its interval, if the model records them."""
    match model.performance.get("images"):
        case {"balanced_accuracy": float(value), "interval": {"balanced_accuracy": [float(low), _]}}:
            return value, low
        case {"balanced_accuracy": float(value)}:
            return value, value
    return None


def weakness(model: Model) -> Iterator[str]:
    """A sentence for a model whose results may mean nothing."""
    chance = 1 / len(model.classes_)
    if (found := held_out_accuracy(model)) and found[1] <= chance:
        yield (
            f"Do not rely on this model: on held-out patients its balanced accuracy was "
            f"{percent(found[0])}, which is not clearly better than chance ({percent(chance)})."
        )
