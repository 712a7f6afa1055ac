"""How a study is run."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from villi.descriptors.method import Method
from villi.errors import VilliError
from villi.jobs import worker_count
from villi.model.ensemble import check_settings
from villi.study.estimators import is_estimator

MOST_RUNS = 100


@dataclass(frozen=True, kw_only=True)
class Settings:
    classifier: Any = None  # a name or a scikit-learn classifier; by default each method's own
    repeats: int | None = None  # ways to deal the patients into folds
    seeds: int = 10  # runs of a method that uses k-means, as in the paper
    leave_one_patient_out: bool = False
    independent_images: bool = False  # the user vouches that no two images share a patient
    ignore: str | Path | None = None  # a mask of what to leave out of every whole frame
    outside: str | None = None  # the class of the tissue around masks and boxes
    sensitivity: float | None = None  # what the threshold should give on held-out patients
    false_alarms: float | None = None  # or else this share of healthy ones called diseased
    prevalence: float | None = None  # of disease, for predictive values; by default that of the tested patients
    maps: bool = False  # frames are learned as maps whatever the method, as a model needs
    skip_bad: bool = False
    anonymous: bool = False  # results number the files and the patients, instead of naming them
    seed: int = 0
    jobs: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        check_settings(None if is_estimator(self.classifier) and not self.maps else self.classifier, self.seed)
        worker_count(self.jobs)
        for name in ("repeats", "seeds"):
            if getattr(self, name) is not None and not 1 <= getattr(self, name) <= MOST_RUNS:
                raise VilliError(f"{name} must be from 1 to {MOST_RUNS}, not {getattr(self, name)}")
        for name in ("sensitivity", "false_alarms", "prevalence"):
            if (share := getattr(self, name)) is not None and not 0 < share < 1:
                raise VilliError(f"{name.replace('_', ' ')} must be a share between 0 and 1, as in 0.1, not {share:g}")
        if self.sensitivity and self.false_alarms:
            raise VilliError("one threshold sets both the sensitivity and the false alarms; ask for one of them")

    @classmethod
    def of(cls, options: Mapping[str, Any], **fixed: Any) -> Settings:
        """From a caller's keywords. The `fixed` settings are not the caller's to choose."""
        known = [each.name for each in fields(cls) if each.name not in fixed]
        for name in options.keys() - known:
            raise VilliError(
                f"there is no option {name!r}; the options are {', '.join(known)}, "
                "and those on reading data go in layout=villi.Layout(...)"
            )
        return cls(**options, **fixed)

    def classifier_of(self, method: Method) -> str:
        """Its name, for a report."""
        return method.classifier if self.classifier is None else " ".join(str(self.classifier).split())

    def title(self, text: str) -> str | None:
        """The title of a progress bar, if any are shown."""
        return text if self.progress else None
