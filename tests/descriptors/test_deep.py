import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np
import pytest

import villi
from tests.textures import disc, sample, texture
from villi import synthetic
from villi.descriptors.registry import create
from villi.descriptors.torch_networks import TorchNetwork
from villi.errors import VilliError

LENGTHS = {"dinov2": 2 * 16, "resnet50": 8 + 12}


@pytest.fixture(scope="module")
def transformers(require):
    require(find_spec("transformers") and find_spec("torch"), "needs the deep extra")
    import transformers

    return transformers


@pytest.fixture(scope="module")
def folders(transformers, tmp_path_factory):
    """Tiny networks with random weights."""
    transformers.set_seed(0)
    root = tmp_path_factory.mktemp("networks")
    vit = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, patch_size=14)
    resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 12], depths=[1, 1])
    transformers.Dinov2Model(vit).save_pretrained(root / "dinov2")
    transformers.ResNetForImageClassification(resnet).save_pretrained(root / "resnet50")
    return root


@pytest.fixture(params=LENGTHS)
def method(request, folders):
    return create(request.param, model=str(folders / request.param), size=56)


def test_the_features_are_the_networks_own_outputs(transformers, folders):
    import torch

    image = texture((56, 56, 3))
    standard = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(standard, dtype=torch.float32).permute(2, 0, 1)[None]
    with torch.no_grad():
        vit, resnet = (transformers.AutoModel.from_pretrained(folders / name)(batch) for name in LENGTHS)
    found = [create(name, model=str(folders / name), size=56).measure(sample(image)) for name in LENGTHS]
    np.testing.assert_allclose(found[0][:16], vit.pooler_output[0], atol=1e-4)
    np.testing.assert_allclose(found[0][16:], vit.last_hidden_state[0, 1:].mean(0), atol=1e-4)
    np.testing.assert_allclose(found[1][8:], resnet.pooler_output.ravel(), atol=1e-4)


@pytest.mark.parametrize("shape", [(64, 64), (101, 98, 3), (32, 2000), (400, 33, 3)])
def test_any_size_gives_the_named_features(method, shape):
    found = method.measure(sample(texture(shape)))
    assert len(found) == len(set(method.feature_names())) == LENGTHS[method.name]
    assert np.isfinite(found).all()


def test_only_the_inside_of_a_mask_counts(method):
    image, inside = texture((64, 64, 3)), disc()
    masked = method.measure(sample(image, inside))
    np.testing.assert_array_equal(method.measure(sample(image * inside[..., None], inside)), masked)
    filled = sample(image, inside).levels
    assert not np.allclose(method.measure(sample(filled)), masked, atol=1e-4)


def test_threads_get_the_same_numbers(method):
    images = [texture(seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda image: method.measure(sample(image)), images))
    np.testing.assert_allclose(together, [method.measure(sample(image)) for image in images], atol=1e-5)


def test_it_draws_what_it_sees(method):
    panels = method.explain(sample(texture((48, 96))))
    assert panels
    assert all(panel.picture.shape[1] == 2 * panel.picture.shape[0] for panel in panels)


def test_it_classifies(method):
    labels = np.arange(40) % 2
    images = [texture(grain=1 + 5 * label, seed=seed) // (1 + int(label)) for seed, label in enumerate(labels)]
    assert villi.TextureClassifier(method).fit(images[:30], labels[:30]).score(images[30:], labels[30:]) == 1


def test_a_wrong_folder_is_named_with_its_fault(folders, tmp_path):
    (tmp_path / "config.json").write_bytes((folders / "dinov2" / "config.json").read_bytes())
    (tmp_path / "pytorch_model.bin").write_bytes(b"a pickle, which is never opened")
    for folder, fault in ((folders / "resnet50", "a resnet network"), (tmp_path, "no file named model.safetensors")):
        with pytest.raises(VilliError, match=f"dinov2: cannot load .*{fault}"):
            create("dinov2", model=str(folder)).feature_names()
    (tmp_path / "model.safetensors").write_bytes((folders / "resnet50" / "model.safetensors").read_bytes())
    with pytest.raises(VilliError, match="lacks the weights"):
        create("dinov2", model=str(tmp_path)).measure(sample(texture()))


def test_without_the_extra_the_error_says_what_to_install(monkeypatch, folders, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(VilliError, match=r"needs torch.*extra deep"):
        create("resnet50", model=str(shutil.copytree(folders / "resnet50", tmp_path / "new"))).measure(
            sample(texture())
        )


def test_with_no_network_the_error_says_what_to_do(tmp_path):
    code = "import villi; villi.descriptor('dinov2').get_feature_names_out()"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True, text=True)
    assert "into a folder" in done.stderr and "VILLI_WEIGHTS" in done.stderr and "-m ladder" in done.stderr


def test_the_grid_in_eight_bits_stays_near_torchs(transformers):
    method, frame = create("dinov2"), sample(synthetic.frame().image)
    layers = TorchNetwork(method.weights, (9, 12))(method.input(frame, (336, 336)))
    exact = np.hstack([tokens[0, 1:] for tokens in layers]).reshape(24, 24, 768)
    assert np.linalg.norm(method.grid(frame) - exact) < 0.15 * np.linalg.norm(exact)


def test_dinov2_needs_no_torch(folders):
    code = (
        f"import sys, numpy, villi; villi.descriptor('dinov2', model={str(folders / 'dinov2')!r})"
        ".transform(numpy.zeros((1, 32, 32))); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize(("name", "length"), [("dinov2", 768), ("resnet50", 3840)])
def test_the_published_networks_load_by_name_and_tell_textures_apart(transformers, name, length):
    images = [texture(grain=grain, seed=seed) for seed, grain in enumerate([1, 1, 5])]
    fine, also_fine, coarse = villi.descriptor(name, size=84).transform(images)
    assert len(fine) == length
    assert np.linalg.norm(fine - also_fine) < np.linalg.norm(fine - coarse)
