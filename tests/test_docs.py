"""The manual's examples run, its generated parts are current, and its links lead somewhere."""

import json
import re
import shlex
from pathlib import Path

import openpyxl
import pytest

from docs.generate import refreshed
from tests.studies import read_table, villi_command
from villi import synthetic

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def false_claims(examples):
    """Run the blocks in turn. A comment such as `# 8 × H × W` states the shape that its line assigns."""
    names, found = {"__name__": "__main__"}, []
    for block in examples:
        exec(block, names)
        for name, claim in re.findall(r"^(\w+) = .*  # (\w+(?: × \w+)+)", block, re.MULTILINE):
            pattern = re.sub("[A-Za-z]+", r"\\d+", claim)
            if not re.fullmatch(pattern, shape := " × ".join(map(str, names[name].shape))):
                found.append(f"{name} is {shape}, not {claim}")
    return found


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```py" in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_python_examples_run_and_give_what_they_say(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = blocks(page, "python")
    assert len(examples) == page.read_text("utf-8").count("```py")
    assert false_claims(examples) == []


def test_a_false_claim_in_an_example_is_found():
    example = "import numpy\nright = numpy.eye(2)  # 2 × W\nwrong = numpy.eye(2)  # 3 × W"
    assert false_claims([example]) == ["wrong is 2 × 2, not 3 × W"]


def test_the_tutorial_leads_from_videos_to_a_study_and_maps(tmp_path):
    book = openpyxl.Workbook()
    for row in ["Biopsies, spring"], [], ["ID", "Marsh"]:
        book.active.append(row)
    for row in read_table(sheet := synthetic.write_clinic(tmp_path / "videos", patients=7, frames=3))[:-1]:
        book.active.append([row["patient"], row["label"].removeprefix("Marsh ")])
    book.save(tmp_path / "biopsies.xlsx")
    sheet.unlink()
    (tmp_path / "new").mkdir()
    (tmp_path / "videos" / "P07.mp4").rename(tmp_path / "new" / "P07.mp4")
    for line in "".join(blocks(ROOT / "docs" / "tutorial.md", "sh")).splitlines():
        done = villi_command(*shlex.split(line)[1:], cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "study" / "results.json").read_text())["patients"] == 6
    assert len(read_table(tmp_path / "predictions.csv")) == 1
    assert len(read_table(next((tmp_path / "maps").glob("*-timeline.csv")))) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_generated_parts_are_current_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert refreshed(text).split() == text.split(), "run: python -m docs.generate"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
