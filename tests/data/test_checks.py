import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from villi.data import checks
from villi.data.dataset import Dataset, Row
from villi.data.survey import Facts


def study(labels, pixels=None, sizes=None, **columns):
    """One row for each letter of `labels`; the other columns, and the pixels, are spelled out likewise."""
    rows, facts = [], []
    for index, label in enumerate(labels):
        cells = {name: None if values[index] == "-" else values[index] for name, values in columns.items()}
        name = cells.pop("name", f"{index}.png")
        rows.append(Row(name=name, path=Path(name), label=label, **cells))
        side = 64 if sizes is None else int(sizes[index])
        facts.append(Facts(str(pixels[index] if pixels else index).encode(), side, side, (0, 0, 0)))
    return Dataset(path=Path("data"), rows=tuple(rows), classes=tuple(sorted(set(labels)))), facts


def split(sides):
    return [{"r": "train", "e": "test"}[side] for side in sides]


def test_groups_join_through_patients_frames_files_and_pixels():
    dataset, facts = study("aaaaaaaa", patient="zpqrrstu", frame="-ff-----", pixels="01223456", name="abcdefgf")
    assert checks.groups(dataset.rows, facts).tolist() == [0, 1, 1, 1, 1, 2, 3, 2]


@pytest.mark.parametrize("columns", [{}, {"patient": "pqpq"}, {"fold": "1212"}, {"split": split("rere")}])
def test_sound_data_has_no_problems(columns):
    assert checks.problems(*study("aabb", **columns)) == []


@pytest.mark.parametrize(
    ("labels", "columns", "message"),
    [
        ("aabb", {"pixels": "0112"}, "one image has several labels: 1.png is a, 2.png is b"),
        ("aa", {}, "only one class, a"),
        ("aabb", {"patient": "pqrr"}, "class b has only one patient, r"),
        ("aab", {}, "class b has only one image"),
        (
            "aabb",
            {"patient": "pqpr", "split": split("reer")},
            "patient p is in split test at 2.png, split train at 0.png",
        ),
        ("aabb", {"patient": "pqpr", "fold": "1221"}, "patient p is in fold 1 at 0.png, fold 2 at 2.png"),
        ("aabb", {"frame": "fgfh", "fold": "1221"}, "frame f is in fold 1"),
        ("aaabb", {"pixels": "00123", "split": split("rerre")}, "identical image is in split test at 1.png"),
        ("aabb", {"split": split("reee")}, "class b is tested but has no train rows"),
        ("aabb", {"split": split("eeee")}, "every row's split is test"),
        ("aabb", {"fold": "1222"}, "class b is only in fold 2"),
    ],
)
def test_each_fault_is_one_problem_that_names_it(labels, columns, message):
    (problem,) = checks.problems(*study(labels, **columns))
    assert message in problem


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"pixels": "001234"}, "1.png repeats 0.png"),
        ({"sizes": [64, 64, 64, 96, 96, 96]}, "go with image size (typically a 64×64, b 96×96)"),
        ({"mask": "m-----"}, "1 of the 6 images have a mask"),
        ({"patient": "pqqrrs"}, "few patients, so their figures are uncertain: a (2), b (2)"),
        ({"fold": "123123", "others": [{"patient id": "1"}] * 6}, "try --column 'patient=patient id'"),
    ],
)
def test_each_doubt_is_one_caution(columns, message):
    assert checks.cautions(*study("aaabbb")) == []
    (caution,) = checks.cautions(*study("aaabbb", **columns))
    assert message in caution


def test_a_patient_folder_under_two_classes_is_pointed_out():
    assert checks.cautions(*study("aabb", patient="1213"))[-1].endswith("counts once: 1")


@pytest.mark.parametrize("shift", [0, 100])
def test_sizes_that_all_differ_give_the_class_away_only_if_they_go_with_it(shift):
    sizes = np.random.default_rng(0).integers(100, 200, 80) + shift * (np.arange(80) >= 60)
    dataset, facts = study("a" * 60 + "b" * 20, sizes=sizes)
    assert checks.size_gives_class(dataset.rows, facts) == bool(shift)


@pytest.mark.parametrize("form", ["duo_Pat{}_{}.png", "2019{}_{}.png", "A{}-{}.png"])
def test_the_advice_suggests_a_pattern_that_finds_the_patients(form):
    names = [form.format(patient, shot) for patient in range(4) for shot in range(2)]
    advice = checks.patient_advice(study("aaaabbbb", name=names)[0])
    pattern = re.search("--patient-pattern '(.+?)'", advice)[1]
    found = [re.search(pattern, name)[1] for name in names]
    assert found[::2] == found[1::2]
    assert len(set(found)) == 4


def test_the_advice_takes_no_class_name_for_a_patient_and_shows_every_way():
    dataset, _ = study("aabb", name=["a_1.png", "a_2.png", "b_3.png", "b_4.png"])
    advice = checks.patient_advice(dataset)
    ways = ["--patient-pattern REGEX", "--column patient=NAME", "label/patient/image", "--independent-images"]
    assert all(way in advice for way in ways)
    rows = tuple(replace(row, others={"subject": "1"}) for row in dataset.rows)
    assert "--column patient=subject" in checks.patient_advice(replace(dataset, rows=rows))


def test_patients_without_images_are_listed_or_else_counted():
    dataset, facts = study("aaabbb")
    dataset = replace(dataset, absent=("Anna", "Bert"))
    assert checks.cautions(dataset, facts) == ["the sheet lists 2 patients with no images: Anna, Bert"]
    assert checks.cautions(dataset.anonymised("uvwxyz"), facts) == ["the sheet lists 2 patients with no images"]
