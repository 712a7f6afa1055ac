"""The tables of the paper's methods in docs/results.md: `python -m benchmarks.results DATA_FOLDER`."""

import sys
from pathlib import Path

import villi
from benchmarks.markdown import table

PAPER = {  # matched and mismatched on CUReT, from Table 5 of Hegenbart et al. 2013
    "fractal-mr8": (91.1, 85.8),
    "multifractal": (91.4, 77.0),
    "fractal-orientation": (86.9, 74.1),
    "dtcwt": (99.2, 97.0),
    "d3tcwt": (99.1, 96.8),
    "dtcwt-dct": (98.4, 87.1),
    "d3tcwt-dct": (98.3, 88.7),
    "d3tcwt-dft": (95.9, 89.2),
    "d3tcwt-dct-local": (97.7, 92.9),
    "d3tcwt-dft-local": (96.3, 89.7),
    "cyclic-shift": (98.8, 95.1),
    "dominant-scale": (92.7, 93.9),
    "slide-matching": (93.5, 81.4),
    "slide-matching-oriented": (97.6, 75.3),
    "log-polar": (90.7, 88.3),
    "dense-sift": (71.5, 67.4),
    "affine-regions": (96.1, 89.8),
    "icm": (90.2, 81.4),
    "scm": (97.9, 92.6),
    "blob-count": (97.2, 89.6),
    "blob-shape": (96.9, 93.9),
    "affine-ltp": (99.0, 95.7),
}
TOLERANCE = 3.0
METHODS = ["all", "dinov2", "resnet50"]


def curet(data: Path) -> str:
    found = villi.scale_test(data / "curet-scale" / "labels.csv", "paper", train_scale=1).to_dict()["methods"]
    rows = []
    for name in villi.method_names("paper"):
        ours, theirs = ([100 * found[name][key] for key in ("matched", "mismatched")], PAPER.get(name, ("", "")))
        short = max(b - a for a, b in zip(ours, PAPER.get(name, ours), strict=True))
        cells = [f"{ours[0]:.1f}", theirs[0], f"{ours[1]:.1f}", theirs[1], f"{100 * found[name]['loss']:.1f}"]
        rows.append([f"`{name}`", *cells, found[name]["rating"], f"{short:.1f}" * (short > TOLERANCE)])
    return table(["Method", "Matched", "Paper", "Mismatched", "Paper", "Loss, %", "Rating", "Short by"], rows)


def all_methods(data: Path) -> str:
    tissue = villi.evaluate(data / "laryngeal" / "labels.csv", METHODS).to_dict()["methods"]
    scales = villi.scale_test(data / "kth-tips" / "labels.csv", METHODS).to_dict()["methods"]
    rows = []
    for name, found in tissue.items():
        ratios = scales[name]["by_ratio"]
        rates = found["accuracy"], scales[name]["cross_scale"], (ratios["0.25"] + ratios["4.0"]) / 2
        rows.append([f"`{name}`", *(f"{100 * rate:.1f}" for rate in rates)])
    return table(["Method", "Laryngeal", "KTH-TIPS, across scales", "KTH-TIPS, 4× apart"], rows)


if __name__ == "__main__":
    for part in curet, all_methods:
        print(part(Path(sys.argv[1])), end="\n\n", flush=True)
