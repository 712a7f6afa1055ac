import argparse
import os
import platform
import re
from pathlib import Path

import cv2
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import arithmetic, commands, peers, sizes, threads
from benchmarks.images import Images

SECTIONS = {"peers": peers, "sizes": sizes, "threads": threads, "arithmetic": arithmetic, "commands": commands}
INTRODUCTION = """# Benchmarks

This prints the page, with the [peers](../CONTRIBUTING.md#peers) and the [public data](results.md#the-data):

    uv run --all-extras --group benchmark python -m benchmarks --data DATA_FOLDER"""


def machine(images: Images) -> str:
    info = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = found[1] if (found := re.search(r"model name\s*: (.*)", info)) else platform.processor()
    vectors = "AVX-512" if "avx512f" in info else platform.machine()
    blas = next((each["architecture"] for each in threadpool_info() if "architecture" in each), "the system's")
    return (
        f"Measured on {os.cpu_count()} cores of {name} ({vectors}; {blas} BLAS kernels), "
        f"Python {platform.python_version()}, on {images}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Print docs/benchmarks.md.")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--data", type=Path, help="the folder of the public data sets")
    parser.add_argument("--only", default="", help="time only the rows whose name holds this text")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}")
    images = Images(options.data)
    cv2.setNumThreads(0)
    print(INTRODUCTION, machine(images), sep="\n\n")
    for name in options.sections or SECTIONS:
        with threadpool_limits(1):
            print(f"\n{SECTIONS[name].section(images, options.only)}", flush=True)


main()
