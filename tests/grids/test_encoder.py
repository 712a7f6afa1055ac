import json

import numpy as np
import pytest

from tests.scenes import SIDE, scene, spot
from tests.studies import villi_command
from villi import cache
from villi.grids.encoder import Cells, Encoder
from villi.grids.variants import Variant


@pytest.fixture
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("VILLI_CACHE", str(tmp_path))
    return tmp_path


def test_cells_lose_under_a_hundredth_of_each_channels_range():
    features = np.random.default_rng(0).normal(size=(12, 12, 4)) * [1e-3, 1, 100, 0] + 5
    cells = Cells.of(features)
    assert (
        np.abs(cells.codes * cells.steps + cells.means - features) <= np.ptp(features, axis=(0, 1)) / 100 + 1e-6
    ).all()


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_variants_truth_moves_with_its_pixels(number):
    truth = np.random.default_rng(0).integers(2, size=(4, 4), dtype=np.uint8)
    variant, image = Variant.of(b"frame", number), np.kron(truth, np.full((50, 90), 200, np.uint8))
    shown = variant.shown(np.dstack([image] * 3))[..., 1] > 60
    moved = variant.moved(np.kron(truth, np.ones((25, 25), np.uint8)), 90 / 50)
    assert np.mean(shown[1::2, (np.arange(100) * 3.6 + 1.8).astype(int)] == moved) > 0.93


def test_a_grid_owes_nothing_to_what_is_ignored():
    frames, encoder = [scene(), np.where(spot(radius=40)[..., None], scene(True), scene())], Encoder.of("ladder")
    first, second = (encoder.grid(frame, spot()).layers[0] for frame in frames)
    assert np.array_equal(first.codes, second.codes)
    assert not np.array_equal(first.codes, encoder.grid(frames[1]).layers[0].codes)


@pytest.mark.parametrize("shape", [(32, 32), (33, 2000), (SIDE, SIDE)])
def test_any_frame_has_a_finite_grid(shape):
    for frame in np.zeros(shape, np.uint8), np.random.default_rng(0).random(shape):
        assert all(np.isfinite(layer.steps).all() for layer in Encoder.of("ladder+lbp").grid(frame).layers)


def test_the_cache_is_bounded_and_survives_a_damaged_entry(own_folder, monkeypatch):
    monkeypatch.setattr(cache, "LIMIT", 5000)
    monkeypatch.setattr(cache, "CHECK_EVERY", 1)
    for number in range(20):
        cache.keep(bytes([number]), {"values": np.full(1000, number, np.uint8)})
    assert 0 < sum(size for _, size, _ in cache.entries()) <= 5000
    for *_, path in cache.entries():
        path.write_bytes(b"cut")
    assert cache.kept(bytes([19]), lambda: {"values": np.ones(1)})["values"].tolist() == [1]


def test_the_command_finds_and_clears_the_cache(own_folder):
    Encoder.of("lbp").grid(scene())
    found = json.loads(villi_command("cache", "--json").stdout)
    assert found["folder"] == str(own_folder) and found["bytes"] > 0
    assert json.loads(villi_command("cache", "--clear", "--json").stdout)["bytes"] == 0
