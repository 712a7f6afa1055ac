"""What scanning a frame gave, in a form small enough to keep for every frame of a video."""

from dataclasses import dataclass

import numpy as np

from villi.model.predictor import Verdict
from villi.model.windows import Windows


@dataclass(frozen=True, eq=False)
class Reading:
    score: float
    coverage: float
    factor: float  # working pixels to one of the frame's own
    windows: Windows  # from which its map can be drawn again

    def to_bytes(self) -> bytes:
        verdict = self.windows.verdict
        rows = np.column_stack([self.windows.boxes, verdict.familiar, verdict.probabilities])
        return np.append([self.score, self.coverage, self.factor], rows).astype(np.float32).tobytes()

    @classmethod
    def from_bytes(cls, content: bytes, classes: int) -> Reading:
        values = np.frombuffer(content, np.float32)
        boxes, familiar, probabilities = np.split(values[3:].reshape(-1, 5 + classes), [4, 5], axis=1)
        verdict = Verdict(probabilities, probabilities, familiar[:, 0] > 0)
        score, coverage, factor = values[:3].tolist()
        return cls(score, coverage, factor, Windows(boxes.astype(np.intp), verdict))
