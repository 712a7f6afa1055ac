from collections.abc import Callable, Sequence

import numpy as np

from benchmarks import vlfeat
from benchmarks.contest import Contest, Job, Scaled, descriptor, grey, peer
from villi.arrays import Image, Plane
from villi.data.pixels import as_pixels
from villi.descriptors.registry import create
from villi.descriptors.sample import Sample


def planes(patches: Sequence[Image]) -> list[Plane]:
    return [image / np.float32(255) for image in grey(patches)]


def descriptor_count(name: str, images: Sequence[Image]) -> int:
    """Compute all of a method's local features, and count them."""
    method = create(name)
    return sum(len(block) for image in images for block in method.local_features(Sample(as_pixels(image))))


def villi_dense(patches: Sequence[Image]) -> Job:
    images = grey(patches)
    return lambda: descriptor_count("dense-sift", images)


def vlfeat_dense(patches: Sequence[Image]) -> Job:
    images = planes(patches)
    filters = {shape: vlfeat.DenseSift(shape, 3) for shape in {image.shape for image in images}}
    return lambda: [len(filters[image.shape](image)) for image in images]


def for_as_many_regions(patches: Sequence[Image], count_regions: Callable[[], int]) -> Job:
    """A peer's time per region, times the regions that villi describes in these patches.

    The peers run with their thresholds at the lowest, which spreads their fixed costs the thinnest.
    """
    ours = descriptor_count("affine-regions", grey(patches))

    return Scaled(lambda: ours / count_regions())


def vlfeat_covdet(patches: Sequence[Image]) -> Job:
    vlfeat.library()
    images = planes(patches)
    return for_as_many_regions(patches, lambda: sum(len(vlfeat.affine_regions(image)) for image in images))


def hessian_affine(patches: Sequence[Image]) -> Job:
    detect = peer("pyhesaff").detect_feats_in_image

    def count(patch: Image) -> int:
        return len(detect(patch, threshold=0.0, rotation_invariance=True)[0])

    images = [np.ascontiguousarray(patch) for patch in patches]
    return for_as_many_regions(patches, lambda: sum(map(count, images)))


CONTESTS = [
    Contest("dense SIFT", villi_dense, {"VLFeat, float32": vlfeat_dense}, target=4),
    Contest(
        "affine-regions",
        descriptor("affine-regions", grey),
        {"VLFeat, float32": vlfeat_covdet, "pyhesaff, float32": hessian_affine},
    ),
]
