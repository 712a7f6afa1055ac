import pytest

from villi.data.names import class_names, find_class, natural, plain_number, strays


def test_spellings_of_a_marsh_grade_are_one_class():
    labels = ["Marsh 3a", "marsh-3A", "3a", "Marsh IIIa", "MARSH_III-a", "Marsh-Oberhuber type 3a"]
    assert set(class_names(labels).values()) == {"Marsh 3a"}


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["0", "II", "3c"], ["Marsh 0", "Marsh 2", "Marsh 3c"]),
        (["marsh 1", "0", "ulcer"], ["Marsh 1", "Marsh 0", "ulcer"]),
        (["0", "1"], ["0", "1"]),
        (["I", "II", "III"], ["I", "II", "III"]),
        (["2a", "2b", "3a"], ["2a", "2b", "3a"]),
        (["healthy", "Healthy", "healthy"], ["healthy"] * 3),
        (["caf\u00e9", "cafe\u0301", "caf\u00e9"], ["café"] * 3),
    ],
)
def test_only_what_is_surely_a_grade_becomes_one(labels, classes):
    assert [class_names(labels)[label] for label in labels] == classes


def test_the_spelling_does_not_depend_on_the_order():
    assert class_names(["healthy", "Healthy"]) == class_names(["Healthy", "healthy"])


def test_a_class_is_found_by_any_spelling():
    assert [find_class(name, ["Marsh 0", "He"]) for name in ("0", " he", "Le")] == ["Marsh 0", "He", None]


def test_numbers_have_one_spelling_and_sort_by_value():
    assert [plain_number(text) for text in ("2.0", "02", "1,70", "far", "nan")] == ["2", "2", "1.7", "far", "nan"]
    assert sorted(["10", "1.5", "far", "1.25", "2"], key=natural) == ["1.25", "1.5", "2", "10", "far"]


def test_words_among_grades_are_strays():
    assert strays(["Marsh 0", "Marsh 3a", "pending"]) == ["pending"]
    assert strays(["0", "3c", "normal"]) == ["normal"]
    assert strays(["0", "1", "polyp"]) == []
