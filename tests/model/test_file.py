import io
import json
import subprocess
import sys
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import villi
from tests.scenes import fitted, patches, saved, scene
from tests.textures import texture
from villi import synthetic
from villi.model import archive

KINDS = [("lbp", "knn"), ("dtcwt", "svm"), ("ladder", None), ("fractal-mr8+lbp:radius=2", "logistic")]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return [saved(tmp_path_factory.mktemp("model"), *kind) for kind in KINDS]


def leaves(node, trail=()):
    """The way to every value in a document."""
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for key, child in children:
        yield (*trail, key)
        yield from leaves(child, (*trail, key))


def edited(path, trail, change):
    document = node = archive.unpack(path)
    for key in trail[:-1]:
        node = node[key]
    node[trail[-1]] = change(node[trail[-1]])
    path.with_name("edited.villi").write_bytes(archive.pack(document))
    return path.with_name("edited.villi")


def with_member(path, name, content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(path.with_name("edited.villi"), "w", compression) as new:
        for each in old.namelist():
            new.writestr(each, content if each == name else old.read(each))
    return path.with_name("edited.villi")


def refused_or_working(path):
    try:
        model = villi.load(path)
    except villi.VilliError as error:
        assert path.name in str(error)
        return None
    found = model.predict_proba(patches()[0][:2], jobs=1)
    assert found.min() >= 0 and np.allclose(found.sum(axis=1), 1)
    return found


@pytest.mark.parametrize("place", range(len(KINDS)))
def test_a_saved_model_predicts_exactly_as_before(files, place, tmp_path):
    before, after, images = fitted(*KINDS[place]), villi.load(files[place]), patches()[0]
    assert np.array_equal(after.predict_proba(images), before.predict_proba(images))
    assert np.array_equal(after.predict(images), before.predict(images))
    assert after.performance["images"]["balanced_accuracy"] > 0.9
    after.save(tmp_path / "again.villi")
    assert (tmp_path / "again.villi").read_bytes() == files[place].read_bytes()


def test_every_method_is_saved_loaded_and_scanned_with(tmp_path):
    images, labels, patients = (each[:20] for each in patches())
    before = villi.TextureClassifier("all", classifier="knn").fit(images, labels, patients)
    before.save(tmp_path / "model")
    assert np.array_equal(villi.load(tmp_path / "model").predict_proba(images), before.predict_proba(images))
    healthy, lesion = (villi.heat_map(tmp_path / "model", scene(ill)[96:168, 96:168]).score for ill in (0, 1))
    assert healthy < 0.5 < lesion


def test_numbers_stay_numbers_as_classes(tmp_path):
    images, labels, _ = patches()
    villi.TextureClassifier("lbp").fit(images, [7 * (label == "lesion") for label in labels]).save(tmp_path / "m")
    assert villi.load(tmp_path / "m").predict(images[:1]).tolist() == [0]


def test_ladder_tells_magnification_after_loading(files):
    images = [image.repeat(2, axis=0).repeat(2, axis=1) for image in patches()[0][:4]]
    found = villi.load(files[2]).magnification(images)
    assert np.array_equal(found, fitted("ladder", None).magnification(images))
    assert (found > villi.load(files[2]).magnification(patches()[0][:4])).all()
    with pytest.raises(villi.VilliError, match="only ladder"):
        villi.load(files[0]).magnification(images)


def test_loading_and_predicting_import_neither_scikit_learn_nor_pandas(files):
    script = """import sys, numpy, villi
for path in sys.argv[1:]:
    villi.load(path).predict([numpy.random.default_rng(0).random((48, 48))])
assert not {"sklearn", "pandas", "matplotlib"} & sys.modules.keys()"""
    subprocess.run([sys.executable, "-c", script, *files], check=True)


@pytest.mark.parametrize("name", ["format-1", "format-1-ladder"])
def test_a_file_of_format_1_still_predicts_as_it_did(name):
    model = villi.load(Path(__file__).with_name(f"{name}.villi"))
    expected = json.loads(Path(__file__).with_name(f"{name}.json").read_text())
    images = [texture((64, 64, 3), grain=grain) for grain in expected["grains"]]
    assert model.synthetic and model.classes_.tolist() == expected["classes"]
    assert np.allclose(model.predict_proba(images), expected["probabilities"], atol=1e-4)


@pytest.mark.parametrize("kind", ["frames", "masks", "cut", "large"])
def test_each_kind_of_format_1_keeps_its_patches_and_its_maps(kind, tmp_path):
    def frame(seed):
        return synthetic.frame("Marsh 3c", width=320, height=280, seed=seed).image

    expected = json.loads(Path(__file__).with_name(f"format-1-{kind}.json").read_text())
    villi.load(Path(__file__).with_name(f"format-1-{kind}.villi")).save(tmp_path / "again.villi")
    model, side = villi.load(tmp_path / "again.villi"), expected["side"]
    images = [frame(seed)[120 : 120 + side, 100 : 100 + side] for seed in (96, 97, 98)]
    assert np.allclose(model.predict_proba(images), expected["probabilities"], atol=1e-4)
    assert model.threshold == pytest.approx(expected["threshold"])
    before, now = np.array(expected["suspicion"], float), villi.heat_map(model, frame(99)).suspicion[10::20, 10::20]
    assert np.mean(np.isfinite(before) == np.isfinite(now)) > 0.8
    assert np.nansum(np.abs(before - now)) <= 0.1 * np.isfinite(before + now).sum()


@pytest.mark.parametrize(
    ("trail", "change", "message"),
    [
        (["format"], lambda _: 3, "format 3.*newer villi"),
        (["healthy"], lambda _: 2, "healthy class"),
        (["windows", "window"], lambda _: 1, "window"),
        (["field_size"], lambda _: 1e9, "field size"),
        (["predictor", "order"], lambda order: order + 5, "misnumbered"),
        (["predictor", "members", 0, "parameters", "neighbours"], lambda _: 4000, "neighbours must be"),
        (["predictor", "members", 0, "fitted", "references"], lambda old: np.hstack([old, old]), "shape"),
        (["predictor", "members", 0, "fitted", "references"], lambda old: old * np.nan, "not finite"),
        (["predictor", "members", 0, "fitted", "labels"], lambda old: old << 40, "misnumbered"),
        (["predictor", "members", 0, "fitted", "k"], lambda _: 10**12, "k is out of range"),
    ],
)
def test_a_fault_is_named(files, trail, change, message):
    with pytest.raises(villi.VilliError, match=message):
        villi.load(edited(files[0], trail, change))


def test_a_file_cannot_name_code_to_run(files, tmp_path):
    (tmp_path / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(villi.VilliError, match="method that this villi does not have"):
        villi.load(edited(files[0], ["predictor", "members", 0, "method"], lambda _: str(tmp_path / "mine.py")))
    np.save(content := io.BytesIO(), np.array([{}]), allow_pickle=True)
    with pytest.raises(villi.VilliError, match="holds object"):
        villi.load(with_member(files[0], "arrays/0.npy", content.getvalue()))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("packed", [False, True])
def test_a_small_file_that_declares_a_huge_array_takes_no_memory(files, packed):
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**22 if packed else 2**30,)}
    np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
    path = with_member(files[0], "arrays/0.npy", content.getvalue() + bytes(2**25 * packed), zipfile.ZIP_DEFLATED)
    tracemalloc.start()
    with pytest.raises(villi.VilliError, match="damaged"):
        villi.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**21


@pytest.mark.parametrize(("content", "message"), [(b"", "empty"), (b"image,label\n", "not a villi model")])
def test_another_kind_of_file_is_refused(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(villi.VilliError, match=message):
        villi.load(tmp_path / "model")


def test_saving_replaces_only_a_model(files, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(villi.VilliError, match="did not write"):
        villi.load(files[0]).save(tmp_path / "notes")
    for path in files[:2]:
        villi.load(path).save(tmp_path / "model")
    assert villi.load(tmp_path / "model").name == "dtcwt"


@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_cut_or_a_changed_byte_is_refused_or_changes_nothing(files, where, flip):
    content = bytearray(files[0].read_bytes())
    content[place] = content[place := int(where * len(content))] ^ flip
    files[0].with_name("edited.villi").write_bytes(content if flip else content[:place])
    found = refused_or_working(files[0].with_name("edited.villi"))
    assert found is None or np.array_equal(found, refused_or_working(files[0]))


RESHAPES = [np.transpose, np.ravel, np.atleast_3d, np.negative, np.int64, np.bool_]
RESHAPES += [lambda a: a[1:], lambda a: a[..., :1], lambda a: np.concatenate([a, a], axis=-1), lambda a: a[:0]]
ODDITIES = [None, True, -1, 0, 2**70, 1e300, "", "lbp", [], {}, [[]], np.ones(1), np.ones((2, 2), np.int64)]


@settings(max_examples=250)
@given(st.data())
def test_any_changed_value_is_refused_or_gives_a_working_model(files, data):
    path = data.draw(st.sampled_from(files))
    trail = data.draw(st.sampled_from(list(leaves(archive.unpack(path)))))
    reshape, oddity = data.draw(st.sampled_from(RESHAPES)), data.draw(st.sampled_from(ODDITIES))

    def change(old):
        return reshape(old + 0) if isinstance(old, np.ndarray) else oddity

    refused_or_working(edited(path, trail, change))
