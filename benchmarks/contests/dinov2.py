"""DINOv2-small in its two fastest forms, of which the processor decides the better."""

import shutil
from collections.abc import Callable, Sequence
from functools import cache, partial

import cv2
import numpy as np

from benchmarks.contest import Contest, Entrant, Job, Scaled, Unavailable, descriptor, peer
from villi.arrays import Array, Image
from villi.descriptors.deep import DEVIATION, MEAN
from villi.descriptors.vit import VisionTransformer
from villi.descriptors.weights import DINOV2, Weights, find_weights
from villi.errors import VilliError

type Network = Callable[[Array], object]  # of N×H×W×3 standardised images

PATCH = 126  # the multiple of its 14-pixel tiles that is nearest to 128
FRAME = 336
BATCHES = {PATCH: 32, FRAME: 4}  # about 2,500 tokens


@cache
def in_torch() -> Network:
    """Compiled, with its weights frozen, it is a sixth faster than as it comes."""
    torch = peer("torch")
    torch.set_num_threads(1)
    if not shutil.which("g++"):
        raise Unavailable("torch.compile needs g++")
    network = peer("transformers").AutoModel.from_pretrained(_weights().folder).eval().bfloat16()
    compiled = torch.compile(network, dynamic=False, options={"freezing": True})
    return torch.no_grad()(lambda images: compiled(torch.from_numpy(images).permute(0, 3, 1, 2).bfloat16()))


@cache
def in_onnx_runtime() -> Network:
    return VisionTransformer(_weights(), [_weights().config["num_hidden_layers"]], rounded=True)


def forms(side: int) -> dict[str, Entrant]:
    def entrant(load: Callable[[], Network], patches: Sequence[Image]) -> Job:
        network, batch = load(), patches[: BATCHES[side]]

        def job() -> float:
            resized = np.array([cv2.resize(patch, (side, side)) for patch in batch], np.float32)
            network((resized / 255 - MEAN) / DEVIATION)
            return len(patches) / len(batch)

        job()  # which compiles
        return Scaled(job)

    return {
        f"DINOv2-small, {side} px, torch.compile, bfloat16": partial(entrant, in_torch),
        f"DINOv2-small, {side} px, ONNX, int8": partial(entrant, in_onnx_runtime),
    }


def _weights() -> Weights:
    try:
        return find_weights(DINOV2)
    except VilliError as error:
        raise Unavailable(error) from None


CONTESTS = [
    Contest("ladder", descriptor("ladder"), forms(PATCH), target=40),
    *(Contest("paper", descriptor("paper"), forms(side), target=1) for side in (PATCH, FRAME)),
]
