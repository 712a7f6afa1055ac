import json
from xml.etree import ElementTree

import pytest

import villi
from tests.studies import read_table, write_grains
from villi.report.tables import Column, Table
from villi.study.intervals import Estimate

HOSTILE = {"<b>x</b><script>alert(1)</script>": 1.0, "=1+1": 1.05, "_$a^{$ & 5%": 1.1}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    table = write_grains(folder / "data", grains=HOSTILE)
    villi.evaluate(table, ["lbp", "ltp", "dtcwt"], out=folder / "out", repeats=2, layout=villi.Layout(healthy="=1+1"))
    return folder / "out"


def test_the_page_works_offline_and_leads_with_its_conclusion(out, page):
    page.goto((out / "report.html").as_uri())
    best = next(iter(json.loads((out / "results.json").read_text())["methods"]))
    assert page.locator("#conclusion p").first.inner_text().startswith(f"{best} leads")
    assert page.locator("#conclusion").bounding_box()["y"] < page.locator("#ranking").bounding_box()["y"]
    for plot in "roc", "time", "confusion", "significance", "mcnemar", "healthy-roc":
        assert page.locator(f"img#{plot}").evaluate("image => image.naturalWidth") > 100
    wrong = {row["patient"] for row in read_table(out / "patients.csv") if row["label"] != row["predicted"]}
    assert sorted(page.locator(".thumbnails span:nth-child(2)").all_inner_texts()) == sorted(wrong)
    assert set(page.locator(".thumbnails img").evaluate_all("all => all.map(each => each.naturalWidth)")) == {40}
    assert villi.__version__ in page.locator("#provenance").inner_text()
    assert "radius = 1" in page.locator("#provenance").inner_text()
    assert page.locator("b").count() == 0
    assert set(HOSTILE) < set(page.locator("#recall th").all_inner_texts())


def test_tables_sort_both_ways_with_empty_cells_last(out, page):
    page.goto((out / "report.html").as_uri())

    def after_click(column):
        page.locator("#ranking th button").nth(column).click()
        return page.locator(f"#ranking td:nth-child({column + 1})").all_inner_texts()

    times = after_click(5)
    assert times[3:] == [""] * 3
    assert [*map(float, times[:3])] == sorted(map(float, times[:3]), reverse=True)
    assert after_click(5) == times[:3][::-1] + times[3:]
    names = after_click(0)
    assert names == sorted(names)


def test_exports_hold_the_same_facts_and_keep_text_as_text(out):
    facts, top = json.loads((out / "results.json").read_text()), read_table(out / "tables" / "ranking.csv")[0]
    best = facts["methods"][top["Method"]]
    assert float(top["AUC"]) == best["auc"]
    assert [float(top["AUC, low"]), float(top["AUC, high"])] == best["interval"]["auc"]
    assert "'=1+1" in {row["label"] for row in read_table(out / "predictions.csv")}
    assert r"\_\$a\textasciicircum{}\{\$ \& 5\%" in (out / "tables" / "recall.tex").read_text()
    assert set(HOSTILE) < set(ElementTree.parse(out / "plots" / "confusion.svg").getroot().itertext())


def test_anonymous_results_name_no_file_or_patient(tmp_path):
    table = write_grains(tmp_path / "clinic-of-record", grains={"a": 1.0, "b": 1.02})
    villi.evaluate(table, "lbp", out=tmp_path / "out", anonymous=True, repeats=1)
    rows = read_table(tmp_path / "out" / "predictions.csv")
    assert len({row["patient"] for row in rows}) == 8
    for file in (tmp_path / "out").rglob("*.*"):
        text = file.read_text() if file.is_file() else ""
        assert not any(secret in text for secret in (".png", ",p00", ">p00", "clinic-of-record")), file


def test_a_table_as_text():
    table = Table(
        "t",
        "Title",
        [Column("[bold]Name"), Column("Rate", "percent")],
        [["a", Estimate(0.5, 0.25, 0.751, 0)], ["b", None]],
    )
    assert [line.split() for line in table.text().splitlines() if "─" not in line] == [
        ["Title"],
        ["[bold]Name", "Rate"],
        ["a", "50.0", "(25.0–75.1)"],
        ["b"],
    ]
