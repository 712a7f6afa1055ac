import json
import subprocess
import sys

import pytest

from tests.studies import read_table
from villi.data.outputs import as_json, output_file, output_folder, write_csv
from villi.errors import VilliError


def fill(folder, command="scan", overwrite=False, **files):
    with output_folder(folder, command, overwrite=overwrite) as output:
        (output.draft / "part").mkdir()
        for name, text in files.items():
            (output.draft / "part" / name).write_text(text)


def write(file, text, command="predict", overwrite=False):
    with output_file(file, command, overwrite=overwrite) as output:
        output.draft.write_text(text)


def visible(folder):
    return {file.name: file.read_text() for file in (folder / "part").iterdir()}


@pytest.mark.parametrize("stop", [KeyboardInterrupt, OSError])
def test_a_stopped_write_leaves_the_earlier_output(tmp_path, stop):
    write(tmp_path / "file", "earlier")
    fill(tmp_path / "out", a="earlier")
    before = sorted(tmp_path.rglob("*"))
    for name in "file", "new/file":
        with pytest.raises(stop), output_file(tmp_path / name, "predict") as output:
            output.draft.write_text("half")
            raise stop
    with pytest.raises(stop), output_folder(tmp_path / "out", "scan") as output:
        (output.draft / "b").write_text("half")
        raise stop
    assert (tmp_path / "file").read_text() == visible(tmp_path / "out")["a"] == "earlier"
    assert sorted(tmp_path.rglob("*")) == before


def test_a_new_run_replaces_all_of_the_last_and_says_so(tmp_path, caplog):
    fill(tmp_path, a="1", b="1")
    (tmp_path / ".DS_Store").touch()
    assert not caplog.text
    fill(tmp_path, a="2", c="2")
    assert visible(tmp_path) == {"a": "2", "c": "2"}
    assert "Replacing" in caplog.text


@pytest.mark.parametrize(("name", "left"), [("a", {"a": "2"}), ("notes", {"a": "2", "notes": "mine"})])
def test_an_edited_or_foreign_file_needs_overwrite_which_spares_what_is_not_in_the_way(tmp_path, name, left):
    fill(tmp_path, a="1", b="1")
    (tmp_path / "part" / name).write_text("mine")
    with pytest.raises(VilliError, match=f"{name}.*--overwrite"):
        fill(tmp_path, a="2")
    assert visible(tmp_path)[name] == "mine"
    fill(tmp_path, overwrite=True, a="2")
    assert visible(tmp_path) == left


def test_the_output_of_another_command_needs_overwrite(tmp_path):
    fill(tmp_path / "out", "patches", a="1")
    write(tmp_path / "file", "1", "extract")
    with pytest.raises(VilliError, match="`villi patches` wrote"):
        fill(tmp_path / "out", b="2")
    with pytest.raises(VilliError, match="`villi extract` wrote"):
        write(tmp_path / "file", "2")
    fill(tmp_path / "out", overwrite=True, b="2")
    write(tmp_path / "file", "2", overwrite=True)
    write(tmp_path / "file", "3")
    assert (visible(tmp_path / "out"), (tmp_path / "file").read_text()) == ({"b": "2"}, "3")


def test_an_edit_during_the_run_is_kept(tmp_path):
    write(file := tmp_path / "file", "1")
    with pytest.raises(VilliError, match="changed"), output_file(file, "predict") as output:
        output.draft.write_text("2")
        file.write_text("mine")
    assert file.read_text() == "mine"


def test_overwrite_spares_inputs_and_follows_no_link_out_of_the_folder(tmp_path):
    (file := tmp_path / "a").write_text("mine")
    for place, cause in [
        (output_file(file, "train", [tmp_path / "." / "a"], True), "one of the inputs"),
        (output_file(tmp_path, "train", [], True), "not a file"),
        (output_file(file / "below", "train", [], True), "cannot write"),
        (output_folder(file, "scan", [], True), "is a file"),
        (output_folder(tmp_path, "scan", [file], True), "holds the input"),
    ]:
        with pytest.raises(VilliError, match=cause), place:
            pass
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "part").symlink_to(tmp_path)
    with pytest.raises(VilliError, match="in the way"):
        fill(tmp_path / "out", overwrite=True, a="1")
    assert file.read_text() == "mine"


@pytest.mark.parametrize(("place", "again"), [(output_file, write), (output_folder, fill)])
def test_a_busy_place_is_refused_until_its_run_is_killed(tmp_path, place, again):
    hold = f"import villi.data.outputs as o\nwith o.{place.__name__}('out', 'scan'): print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], cwd=tmp_path, stdin=-1, stdout=-1) as other:
        other.stdout.readline()
        with pytest.raises(VilliError, match="another run"):
            again(tmp_path / "out", "scan", overwrite=True)
        other.kill()
    again(tmp_path / "out", "scan")
    busy = pytest.raises(VilliError, match="another run")
    with busy, place(tmp_path / "new", "scan"):
        again(tmp_path / "new", "scan")


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    cells = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", " =A1", "-1", "+", -0.5, "a=b"]
    write_csv(tmp_path / "t.csv", ["=head"], [[cell] for cell in cells])
    found = [row["'=head"] for row in read_table(tmp_path / "t.csv")]
    assert found == ["'=1+1", "'+cmd", "'-2+3", "'@SUM(A1)", "' =A1", "-1", "+", "-0.5", "a=b"]


def test_undefined_figures_are_null():
    assert json.loads(as_json({"auc": [float("nan"), 0.5], "label": "NaN"})) == {"auc": [None, 0.5], "label": "NaN"}
