import pytest

from villi.data.images import read_image
from villi.synthetic import frame


@pytest.fixture(scope="session")
def made():
    """A synthetic frame of 620×530 with a lesion of flat mucosa. Tests must not change it."""
    made = frame(seed=0)
    made.image.flags.writeable = False
    return made


@pytest.fixture(scope="session")
def colon(real_data):
    return [read_image(path) for path in sorted((real_data / "cvc-clinicdb" / "frames").glob("*.png"))[::15]]
