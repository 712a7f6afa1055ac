import json
import subprocess
import sys
from contextlib import closing
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.app.served import Served


@pytest.fixture(scope="module")
def served(original, tmp_path_factory):
    """A folder with one picture, and a link to another that lies outside it."""
    folder = tmp_path_factory.mktemp("guarded")
    (folder / "own.png").write_bytes((original / "P1_a.png").read_bytes())
    (folder / "linked.png").symlink_to(original / "P2_a.png")
    (folder / "notes.md").write_text("private")
    with closing(Served(folder)) as server:
        yield server


@pytest.mark.parametrize("path", ["/", "/static/main.js", "/api/folder", "/api/picture?name=own.png", "/reports/x"])
def test_nothing_is_served_without_the_token(served, path):
    assert served.request(path).status == 403
    assert served.request(f"{path}{'&' if '?' in path else '?'}token=wr%C3%B6ng").status == 403


def test_the_address_gives_a_cookie_that_only_the_page_itself_may_use(served):
    page = served.request(f"/?token={served.token}")
    assert page.status == 200 and "default-src 'self'" in page.headers["content-security-policy"]
    assert "HttpOnly" in page.headers["set-cookie"]
    cookie = {"cookie": page.headers["set-cookie"].split(";")[0]}
    assert served.request("/api/folder", headers=cookie).status == 200
    assert served.request("/api/folder", headers=cookie | {"sec-fetch-site": "same-site"}).status == 403


@pytest.mark.parametrize("header", [{"host": "other.invalid"}, {"origin": "http://other.invalid"}, {"origin": "null"}])
def test_other_hosts_and_origins_are_refused_even_with_the_token(served, header):
    assert served.request(f"/api/folder?token={served.token}", headers=header).status == 403


def test_the_live_socket_is_guarded_too(served):
    address = f"ws://127.0.0.1:{served.port}/api/live"
    for query, origin in [("", None), (f"?token={served.token}", "http://other.invalid")]:
        with pytest.raises(InvalidStatus), connect(address + query, origin=origin, proxy=None):
            pass
    with connect(f"{address}?token={served.token}&model=absent.villi", proxy=None) as socket:
        assert "no model" in json.loads(socket.recv())


def test_only_the_folders_own_pictures_are_served(served, original):
    assert [item["name"] for item in served.api("folder")["items"]] == ["own.png"]
    assert served.request(f"/api/picture?token={served.token}&name=own.png").body.startswith(b"\xff\xd8")
    outside = original / "P2_a.png"
    for name in ["linked.png", "notes.md", str(outside), f"../{original.name}/{outside.name}"]:
        for route in ("picture", "model", "film"):
            assert served.request(f"/api/{route}?token={served.token}&name={quote(name)}").status == 400
    for path in ["/reports/../../notes.md", f"/reports/{outside}", "/static/../guard.py"]:
        assert served.request(f"{path}?token={served.token}").status in (400, 404)
    assert not served.api("setup/preview", {"sheet": str(original / "biopsies.csv")})["header"]


@pytest.mark.parametrize("body", ["", "{", '{"type": "stroke"}', '{"type": "patient", "patient": "?", "label": 1}'])
def test_a_malformed_edit_is_refused(served, body):
    assert served.request(f"/api/edit?token={served.token}", body).status == 400


def test_a_busy_port_and_a_missing_folder_are_named(served, tmp_path):
    for arguments, cause in [([tmp_path, "--port", served.port], "in use"), ([tmp_path / "no"], "no such folder")]:
        command = [sys.executable, "-m", "villi", "open", "--no-browser", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 2 and cause in done.stderr
