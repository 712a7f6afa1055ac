from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from benchmarks.contest import Contest, Job, descriptor, grey
from villi.arrays import Array, Image
from villi.descriptors.pulses import Icm, Scm, binary_entropy
from villi.transforms.pulses import Network

LINKS = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]], np.float32)


def numpy_with_opencv(network: Network, patches: Sequence[Image]) -> Job:
    images = grey(patches)

    def entropies(image: Image) -> Array:
        stimulus = image / np.float32(255)
        stimulus = (stimulus + (0.5 - stimulus.mean())).clip(0, 1)
        state, threshold, fired = np.zeros_like(stimulus), np.ones_like(stimulus), np.zeros_like(stimulus)
        counts = []
        for _ in range(37):
            link = cv2.filter2D(fired, -1, LINKS, borderType=cv2.BORDER_CONSTANT)
            if network.modulated:
                link *= stimulus
            state = cv2.scaleAdd(state, network.state_decay, stimulus + link)
            threshold = cv2.addWeighted(threshold, network.threshold_decay, fired, network.threshold_jump, 0)
            fired = (state > threshold).astype(np.float32)
            counts.append(cv2.countNonZero(fired))
        return binary_entropy(np.array(counts) / image.size)

    return lambda: [entropies(image) for image in images]


CONTESTS = [
    Contest(
        method.name,
        descriptor(method.name, grey),
        {"OpenCV, float32": partial(numpy_with_opencv, method.network)},
        target=5,
    )
    for method in (Icm, Scm)
]
