"""Every method's time for a pixel, from small patches to full-HD frames."""

from functools import partial
from itertools import batched, chain

import numpy as np

import villi
from benchmarks.images import Images
from benchmarks.markdown import figure, table
from benchmarks.timing import best_times

ACROSS = 4  # methods in a row of the table
EVEN = 2  # the aim: a pixel costs at most this many times as much at one size as at another
SIZES = {(64, 64): 256, (128, 128): 64, (64, 1024): 16, (1080, 1920): 1}  # and how many of each are timed


def section(images: Images, only: str = "") -> str:
    sets = [images.of_size(*size, count) for size, count in SIZES.items()]
    pixels = np.array([height * width * count for (height, width), count in SIZES.items()])
    times, ranges = [], {}
    for name in (name for name in villi.method_names("all") if only in name):
        fitted = villi.descriptor(name, n_jobs=1).fit(sets[1][:16], np.arange(16) % 4)
        each = np.array(best_times([partial(fitted.transform, one) for one in sets], 1)) / pixels
        times.append([f"`{name}`", figure(1000 * each[1] * 128**2)])
        ranges[name] = each.max() / each.min()
    uneven = ", ".join(f"`{name}` {ratio:.1f}×" for name, ratio in ranges.items() if round(ratio, 1) > EVEN)
    return (
        "## Every method\n\nMilliseconds for an RGB patch. From 64×64 through 1024×64 to 1920×1080, a pixel's cost "
        f"varies within {EVEN}×{uneven and ', except: '}{uneven}. The log-polar methods read only the central disc.\n\n"
        + table(["Method", "ms"] * ACROSS, map(list, map(chain.from_iterable, batched(times, ACROSS, strict=False))))
    )
