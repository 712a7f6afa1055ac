import pytest

import villi
from tests.studies import write_grains
from tests.textures import texture

SOURCE = """
from dataclasses import dataclass
import numpy as np
from villi.descriptors.method import DirectMethod, option

@dataclass(frozen=True)
class Roughness(DirectMethod):
    name = "roughness"
    step: int = option(1, "pixels apart", within=(1, 8))

    def feature_names(self):
        return ["across"]

    def measure(self, sample):
        return [np.abs(sample.grey[:, self.step :] - sample.grey[:, : -self.step]).mean()]
"""


@pytest.fixture
def evaluate(tmp_path):
    table = write_grains(tmp_path)

    def with_source(source, settings=""):
        (tmp_path / "Mine.py").write_text(source)
        return villi.evaluate(table, [f"{tmp_path / 'Mine.py'}{settings}", "lbp"], repeats=1).to_frame()

    return with_source


def test_a_method_in_a_file_joins_a_comparison(evaluate):
    assert evaluate(SOURCE, ":step=2").accuracy["roughness:step=2"] > 0.9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('["across"]', '["across", "down"]', "names 2 features, but its `measure` gave 1"),
        (".mean()]", ".mean() * np.nan]", "gave 0 finite"),
        ("def measure", "def other", "defines 0 methods"),
        ("def measure", "def measure def", "invalid syntax|expected"),
        ("@dataclass(frozen=True)", "", "put @dataclass"),
        ('"roughness"', '"lbp"', "two different methods are called lbp"),
    ],
)
def test_its_mistakes_are_named(evaluate, old, new, message):
    with pytest.raises(villi.VilliError, match=message):
        evaluate(SOURCE.replace(old, new))


def test_a_plain_field_is_an_option(evaluate):
    plain = SOURCE.replace('option(1, "pixels apart", within=(1, 8))', "1")
    assert evaluate(plain, ":step=2").accuracy["roughness:step=2"] > 0.9


def test_local_features_must_be_blocks_of_points():
    class Greys(villi.TextonMethod):
        name = "greys"

        def local_features(self, sample):
            return sample.grey.reshape(-1, 1)

    with pytest.raises(villi.VilliError, match="must yield arrays of points"):
        villi.descriptor(Greys()).fit([texture()])
