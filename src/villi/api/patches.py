"""`patches`: cut usable patches from whole frames, as a data set of their own."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from villi.data.dataset import DEFAULT_LAYOUT, Layout, Row
from villi.data.masks import read_region
from villi.data.outputs import inputs_of, output_folder
from villi.data.pixels import SMALLEST_SIDE
from villi.data.reader import TABLE, read_dataset
from villi.errors import VilliError, refuse
from villi.grids.frames import stills_of
from villi.jobs import run
from villi.tissue.patches import COVERAGE, LEAST_USABLE
from villi.training.cutting import FOLDER, FrameCutter, FramePatches, Miss, write_tables

CONTACT_SHEET = "contact-sheet.png"
MIXED_SIZES = 1.25  # fields of view that differ by more than this show tissue at different magnifications
MOST_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Patches:
    table: Path
    contact_sheet: Path
    size: int
    coverage: float
    frames: int
    counts: Mapping[str, int]  # patches by label
    missed: Sequence[Miss]
    failures: Sequence[str]
    cautions: Sequence[str]
    synthetic: bool

    def to_dict(self) -> dict[str, Any]:
        missed = [asdict(miss) | {"box": miss.box and miss.box._asdict()} for miss in self.missed]
        paths = {"table": str(self.table), "contact_sheet": str(self.contact_sheet)}
        return asdict(self) | paths | {"missed": missed, "least_usable": LEAST_USABLE}

    def __repr__(self) -> str:
        lines = [
            f"{sum(self.counts.values()):,} patches of {self.size}×{self.size} px "
            f"from {self.frames:,} {'synthetic ' * self.synthetic}frames",
            *(f"  {label}: {count:,}" for label, count in self.counts.items()),
            f"Each is at least {LEAST_USABLE:.0%} usable tissue; "
            f"one of a lesion is at least {self.coverage:.0%} lesion.",
            *self.cautions,
        ]
        if self.missed:
            lines.append(f"Lesions or frames that gave no patch: {len(self.missed):,}, listed in missed.csv")
            lines += [f"  {miss}" for miss in self.missed[:MOST_SHOWN]]
            lines += ["  …"] * (len(self.missed) > MOST_SHOWN)
            lines += ["A smaller --size would reach more of them."] * (self.size > SMALLEST_SIDE)
        return "\n".join([*lines, f"Table: {self.table}", f"Contact sheet: {self.contact_sheet}"])


def patches(
    data: str | Path,
    out: str | Path,
    *,
    overwrite: bool = False,
    size: int = 128,
    outside: str | None = None,
    coverage: float = COVERAGE,
    ignore: str | Path | None = None,
    layout: Layout = DEFAULT_LAYOUT,
    jobs: int | None = None,
    progress: bool = True,
) -> Patches:
    """Cut usable patches that do not overlap, and write them with a table and a contact sheet.

    Where a row has a mask or a box, its patches are centred on each lesion, which fills at least `coverage`
    of them, and `outside` labels the tissue around. `ignore` is a mask of what to leave out of every frame.
    A frame that cannot be read is listed in `failures`, and the rest are finished.
    """
    from villi.report.contact_sheet import draw_contact_sheet

    out, dataset = Path(out), read_dataset(data, layout, outside=outside)
    _check(size, coverage)
    outside = outside and dataset.outside
    left_out = None if ignore is None else read_region(ignore)
    frames: defaultdict[tuple[Path, float | None], list[Row]] = defaultdict(list)
    for row in stills_of(dataset.rows):
        frames[row.path, row.start].append(row)

    with output_folder(out, "patches", inputs_of(dataset.rows, data, layout.patients, ignore), overwrite) as output:
        draft = output.draft
        (draft / FOLDER).mkdir()
        cutter, title = FrameCutter(draft, size, outside, coverage, left_out), "Cutting patches" if progress else None
        results = list(run(cutter, list(enumerate(frames.values(), 1)), jobs=jobs, title=title))
        failures = [result for result in results if isinstance(result, str)]
        framed = [result for result in results if isinstance(result, FramePatches)]
        cut = {name: patch for each in framed for name, patch in each.patches.items()}
        missed = [miss for each in framed for miss in each.missed]
        if not cut:
            advice = [f"no patch of {size}×{size} px could be cut; try a smaller --size"] * bool(framed)
            refuse([*advice, *failures, *map(str, missed[:MOST_SHOWN])])
        write_tables(draft, dataset, cut, missed)
        found = Counter(patch.label for patch in cut.values())
        counts = {label: found[label] for label in dataset.classes}
        files = {label: [draft / name for name in cut if cut[name].label == label] for label in found}
        draw_contact_sheet(draft / CONTACT_SHEET, files, dataset.synthetic)
    return Patches(
        table=out / TABLE,
        contact_sheet=out / CONTACT_SHEET,
        size=size,
        coverage=coverage,
        frames=len(framed),
        counts=counts,
        missed=missed,
        failures=failures,
        cautions=_cautions([each.field_size for each in framed if each.field_size]),
        synthetic=dataset.synthetic,
    )


def _check(size: int, coverage: float) -> None:
    if size < SMALLEST_SIDE:
        raise VilliError(f"--size {size}: a patch must be at least {SMALLEST_SIDE} px")
    if not 0 < coverage <= 1:
        raise VilliError(f"--coverage {coverage:g}: give a share above 0 and up to 1, such as {COVERAGE}")


def _cautions(field_sizes: Sequence[float]) -> list[str]:
    if not field_sizes or max(field_sizes) <= MIXED_SIZES * min(field_sizes):
        return []
    return [
        f"The fields of view are {min(field_sizes):.0f} to {max(field_sizes):.0f} px across, so the patches "
        "differ in magnification; `evaluate` and `train` on the frames themselves allow for that."
    ]
