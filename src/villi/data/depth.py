"""Find how many bits a camera really filled, where it wrote 8, 10 or 12 of them into 16 and did not say so."""

import numpy as np

from villi.arrays import Image
from villi.data.display import full_range

DEPTHS = (8, 10, 12, 16)  # 14 bits are left as they are: they look like a dim picture, not a black one
WIDENED = 257  # 8 bits that were spread over all 16 are multiples of this
LEAST_CLIPPED = 16  # samples at a depth's white, which chance does not put there


def filled_bits(samples: Image) -> int:
    """The least depth that holds these samples, or 0 if they say nothing of a camera's."""
    if samples.dtype != np.uint16 or not any((part % WIDENED).any() for part in (samples[::8], samples)):
        return 0
    brightest = int(samples.max())
    return next(bits for bits in DEPTHS if brightest < 2**bits)


def stretched(image: Image, shared: int = 0) -> Image:
    """Over all 16 bits. Alone, a dark picture of many bits looks like a bright one of few.

    So the `shared` depth of its set holds, unless its highlights are clipped at a depth of its own.
    """
    if image.ndim == 3 and image.shape[2] in (2, 4) and image.dtype == np.uint16:
        return np.dstack([stretched(image[..., :-1], shared), stretched(image[..., -1:])])
    bits = filled_bits(image)
    if 0 < bits < shared:
        brightest = image.max()
        if brightest < 255 << (bits - 8) or np.count_nonzero(image == brightest) < LEAST_CLIPPED:
            bits = shared
    if bits in (0, 16):
        return image
    return image * np.uint16(WIDENED) if bits == 8 else full_range(image, bits)
