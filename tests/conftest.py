import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("villi", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("villi")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """The tests neither read nor fill the user's cache of grids."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VILLI_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def require():
    """Skip a test whose prerequisite is absent. CI provides them all, so there it fails instead."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def real_data(require):
    folder = Path(os.environ.get("VILLI_DATA", Path(__file__).parents[2] / "shared" / "data"))
    require(folder.is_dir(), "needs the public data sets: set VILLI_DATA to their folder")
    return folder


@pytest.fixture
def page(require):
    """A tab of headless Chromium. The test fails if the page has a script error or asks for anything outside."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require(chromium, "needs Chromium on the PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=quiet)
        tab, faults = browser.new_page(offline=True), []
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
        yield tab
        browser.close()
    assert not faults
