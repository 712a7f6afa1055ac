"""Every method's time for a pixel, from small patches to full-HD frames."""

from functools import partial

import numpy as np

import villi
from benchmarks.images import Images
from benchmarks.markdown import figure, table
from benchmarks.timing import best_times

SIZES = {(64, 64): 256, (128, 128): 64, (64, 1024): 16, (1080, 1920): 1}  # and how many of each are timed


def section(images: Images, only: str = "") -> str:
    sets = [images.of_size(*size, count) for size, count in SIZES.items()]
    pixels = np.array([height * width * count for (height, width), count in SIZES.items()])
    rows = []
    for name in (name for name in villi.method_names("all") if only in name):
        fitted = villi.descriptor(name, n_jobs=1).fit(sets[1][:16], np.arange(16) % 4)
        each = np.array(best_times([partial(fitted.transform, one) for one in sets], 1, 4)) / pixels * 1e9
        rows.append(
            [f"`{name}`", figure(each[1] * 128**2 / 1e6), *map(figure, each), f"{each.max() / each.min():.1f}×"]
        )
    header = ["Method", "ms at 128×128", *(f"{width}×{height}" for height, width in SIZES), "Range"]
    return (
        "## Every method, at every size\n\nNanoseconds for a pixel of an RGB image, on one thread, through "
        "`villi.descriptor(name).transform`. The aim is a range within 2×. The log-polar methods read only the "
        "largest central disc, which is a twentieth of a 1024×64 image, so each of its pixels costs them far less.\n\n"
        + table(header, rows)
    )
