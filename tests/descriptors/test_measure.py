from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest

from tests.textures import texture
from villi.descriptors.extractor import Extractor
from villi.descriptors.measure import measure, prepare
from villi.descriptors.method import DirectMethod, TextonMethod, option
from villi.descriptors.sample import shared
from villi.journal import journal_at

IMAGES = [texture(seed=seed) for seed in range(6)]


@shared
def brightness(sample):
    Scaled.computed.append(sample.pixels.digest)
    return sample.grey.mean()


@dataclass(frozen=True)
class Scaled(DirectMethod):
    name = "scaled"
    computed: ClassVar[list] = []
    gain: float = option(1.0, "a factor")

    def feature_names(self):
        return ["mean"]

    def measure(self, sample):
        return np.array([self.gain * brightness(sample)])


@dataclass(frozen=True)
class Greys(TextonMethod):
    name = "greys"

    def local_features(self, sample):
        yield from np.array_split(sample.grey.reshape(-1, 1), 3)


def computed_by(methods, images, journal=None):
    Scaled.computed.clear()
    features = measure([Extractor(method) for method in methods], images, jobs=1, journal=journal)
    return len(Scaled.computed), features


def test_methods_share_their_intermediates():
    count, (once, twice) = computed_by([Scaled(), Scaled(2)], IMAGES)
    assert count == len(IMAGES)
    np.testing.assert_array_equal(twice, 2 * once)


def test_after_a_stop_only_changed_work_is_redone(tmp_path):
    with pytest.raises(KeyboardInterrupt), journal_at(tmp_path / "journal") as journal:
        computed_by([Scaled()], IMAGES, journal)
        raise KeyboardInterrupt
    changed = [*IMAGES[:-1], texture(seed=99)]
    with journal_at(tmp_path / "journal") as journal:
        count, features = computed_by([Scaled()], changed, journal)
        assert count == 1
        np.testing.assert_array_equal(features, computed_by([Scaled()], changed)[1])
        assert computed_by([Scaled(3)], changed, journal)[0] == len(changed)
    assert not list(tmp_path.iterdir())


def test_textons_come_from_their_own_training_set_class_by_class():
    images = [np.full((32, 32), level, np.uint8) for level in (51, 102, 153, 204)]
    labels = np.array([1, 0, 1, 0])
    training_sets = [(np.array([0, 1]), labels, 0), (np.array([3, 2]), labels, 0)]
    (extractor,) = prepare([Greys(textons=1)], images, training_sets, seed=0, jobs=1)
    np.testing.assert_allclose(np.ravel(extractor.textons), [0.2, 0.4, 0.8, 0.6], atol=1e-6)
    (features,) = measure([extractor], images, jobs=1)
    assert features[:, extractor.columns(0)].argmax(axis=1).tolist() == [0, 1, 1, 1]
    assert features[:, extractor.columns(1)].argmax(axis=1).tolist() == [1, 1, 1, 0]
