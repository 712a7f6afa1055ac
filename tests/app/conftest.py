import shutil
from contextlib import ExitStack, closing

import PIL.Image
import pytest
from huggingface_hub import constants as hub

from tests.app.served import Served
from villi import synthetic
from villi.app.handlers import Handlers
from villi.app.store import Setup
from villi.data.video import write_video

SIZE = {"width": 320, "height": 280}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    """The user's name is kept with their settings. With no weights and no network, the app learns with `ladder`."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HF_HOME", str(tmp_path / "no-weights"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setattr(hub, "HF_HUB_CACHE", str(tmp_path / "no-weights"))  # this process has read the variables
    monkeypatch.setattr(hub, "HF_HUB_OFFLINE", True)


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """Six patients with a still each, a clip of the first, and their sheet. The odd ones have a lesion."""
    folder = tmp_path_factory.mktemp("original")
    lines = ["Study no;Age;Histology"]
    for number in range(1, 7):
        grade = "Marsh 3c" if number % 2 else "Marsh 0"
        PIL.Image.fromarray(synthetic.frame(grade, seed=number, **SIZE).image).save(folder / f"P{number}_a.png")
        lines.append(f"P{number};{30 + number};{grade}")
    write_video(folder / "P1_clip.mp4", (frame.image for frame in synthetic.clip(frames=100, seed=1, **SIZE)))
    (folder / "biopsies.csv").write_text("\n".join(lines))
    (folder / "SYNTHETIC.txt").write_text("These pictures are generated.")
    return folder


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study")


@pytest.fixture
def opened():
    """Opens a folder, as the page sees it but with no server."""
    with ExitStack() as stack:
        yield lambda folder: stack.enter_context(closing(Handlers(folder)))


@pytest.fixture
def app(folder, opened):
    """With the patients known, and no labels."""
    handlers = opened(folder)
    handlers.post_setup(Setup(pattern=r"^(P\d)"), author="first")
    return handlers


@pytest.fixture
def serve():
    """Runs `villi open`."""
    with ExitStack() as stack:
        yield lambda *arguments: stack.enter_context(closing(Served(*arguments)))
