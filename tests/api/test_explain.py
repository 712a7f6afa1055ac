import numpy as np
import pytest
from PIL import Image

import villi
from tests.textures import texture
from villi import synthetic
from villi.descriptors.method import Panel
from villi.report.explanation import draw_explanation
from villi.tissue import exportable


@pytest.mark.parametrize("name", ["picture.png", "picture.svg", "picture.PDF"])
def test_it_writes_a_picture_and_may_replace_it(tmp_path, name):
    villi.explain(texture(), "lbp", out=tmp_path / name)
    first = (tmp_path / name).read_bytes()
    figure = villi.explain(texture(), "dtcwt", out=tmp_path / name)
    assert len(figure.axes) == 7
    assert (tmp_path / name).read_bytes() != first


def test_burned_in_text_reaches_no_panel():
    frame = synthetic.frame("Marsh 0", text=True)
    top, left = np.argwhere(exportable(frame.image)).min(axis=0)
    shown = villi.explain(frame.image, "lbp").axes[0].images[0].get_array().any(axis=2)
    ink = frame.text[top:, left:][: shown.shape[0], : shown.shape[1]]
    assert ink.sum() > 100
    assert shown[ink].mean() < 0.02
    assert shown.mean() > 0.6


def test_an_ellipse_turns_from_x_towards_y(tmp_path):
    black = Panel("", np.zeros((80, 80)), "grey")
    outlined = Panel("", black.picture, "grey", np.array([[40, 40, 30, 5, np.pi / 4]]))
    draw_explanation("", black, [outlined], tmp_path / "picture.png")
    picture = np.asarray(Image.open(tmp_path / "picture.png"), int)
    assert np.corrcoef(np.nonzero(picture[..., 0] - picture[..., 2] > 40))[0, 1] > 0.8


def test_a_notebook_gets_a_picture():
    assert villi.explain(np.zeros((40, 40)), "lbp")._repr_png_().startswith(b"\x89PNG")
