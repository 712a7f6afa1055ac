"""The model that users hold: from images to classes."""

import os
from dataclasses import dataclass

import numpy as np

from villi.arrays import Array, Matrix, Vector
from villi.data.collection import Images, as_sources
from villi.data.outputs import output_file
from villi.data.sources import Readable
from villi.descriptors.measure import measure, or_raise
from villi.errors import VilliError
from villi.model.file import read_model, write_model
from villi.model.fitted import Fitted
from villi.model.judging import judge
from villi.model.resolution import TissueOf


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Fitted):
    """What `villi.load` gives. Images are arrays or file names, as for the estimators."""

    def predict_proba(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Matrix:
        """Images × classes. A frame's come from its map."""
        sources = as_sources(images, masks)
        rows = np.array([or_raise(each).probabilities for each in judge(self, sources, jobs=jobs)])
        for place in np.flatnonzero(np.isnan(rows).any(axis=1)):
            raise VilliError(f"{sources[place]}: it shows too little usable tissue to judge")
        return rows

    def predict(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Array:
        """The likeliest class of each image, however unlike the training images it is: see `assessed`."""
        return self.classes_[self.predict_proba(images, masks, jobs=jobs).argmax(axis=1)]

    def assessed(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Array:
        """False for each image that has too little usable tissue, or is unlike anything in training."""
        return np.array([or_raise(each).assessed for each in judge(self, as_sources(images, masks), jobs=jobs)])

    def magnification(self, images: Images, masks: Images | None = None, *, jobs: int | None = None) -> Vector:
        """How much larger each image shows the tissue than the training patches did. It needs `ladder`."""
        members = self.predictor.ensemble.members if self.predictor else ()
        for extractor, member in zip(self.extractors, members, strict=False):
            if hasattr(member, "magnification"):
                sources = [self.framed(source) for source in as_sources(images, masks)]
                return member.magnification(extractor.method, measure([extractor], sources, jobs=jobs)[0])
        kind = "patches" if self.predictor else "frames"
        raise VilliError(
            f"only ladder, with its own classifier of patches, tells magnification; this is {self.name}, of {kind}"
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model file. To replace anything but an unchanged model that was saved there, give `overwrite`."""
        with output_file(path, "train", overwrite=overwrite) as output:
            write_model(self, output.draft)

    def framed(self, source: Readable) -> Readable:
        """The source as one patch: of a frame, its usable tissue at the model's resolution."""
        return TissueOf(source, self.field_size) if self.frames and self.field_size else source


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model that `villi train` or `save` wrote."""
    return read_model(path, Model)
