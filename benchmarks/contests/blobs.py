from collections.abc import Sequence

import cv2
import numpy as np

from benchmarks.contest import Contest, Job, descriptor, grey
from villi.arrays import Array, Image
from villi.descriptors.blobs import BIASES, FINEST_SIGMA, SCALES, BlobCount


def opencv(patches: Sequence[Image]) -> Job:
    images, method = grey(patches), BlobCount()
    sigmas, biases = np.geomspace(FINEST_SIGMA, method.sigma, SCALES), (method.bias * BIASES).tolist()

    def counts(image: Image) -> Array:
        plane = ((image - image.mean()) / image.std()).astype(np.float32)
        found = []
        for sigma in sigmas:
            detail = plane - cv2.GaussianBlur(plane, (0, 0), sigma, borderType=cv2.BORDER_REFLECT)
            for bias in biases:
                for side in detail > bias, detail <= bias:
                    found.append(cv2.connectedComponents(side.view(np.uint8), connectivity=4)[0] - 1)
        return np.array(found) / image.size

    return lambda: [counts(image) for image in images]


CONTESTS = [Contest("blob-count", descriptor("blob-count", grey), {"OpenCV, float32": opencv}, target=4)]
