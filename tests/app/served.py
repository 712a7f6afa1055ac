"""`villi open` as a process, and Chromium to look at it. The benchmark uses them too."""

import json
import re
import shutil
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

import cv2

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


class Served:
    def __init__(self, folder, port=0):
        command = [sys.executable, "-m", "villi", "open", str(folder), "--no-browser", "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        found = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\S+)", self.process.stdout.readline())
        self.address, self.port, self.token = found[0], int(found[1]), found[2]

    def request(self, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            response.body = response.read()
            return response

    def api(self, path, body=None, **query):
        response = self.request(f"/api/{path}?{urlencode(query | {'token': self.token})}", body and json.dumps(body))
        assert response.status == 200, response.body
        return json.loads(response.body)

    def close(self):
        with self.process:
            self.process.send_signal(signal.SIGINT)


@contextmanager
def chromium(camera=None):
    """A window of a laptop's size. `camera` is a file that stands in for one."""
    from playwright.sync_api import sync_playwright

    fake = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    arguments = [*QUIET, *fake, f"--use-file-for-fake-video-capture={camera}"] if camera else QUIET
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)) as browser,
    ):
        yield browser.new_context(viewport={"width": 1366, "height": 768})


def write_camera(path, images):
    """A file that Chromium plays round and round as a camera of 25 frames a second."""
    with path.open("wb") as file:
        for image in images:
            if not file.tell():
                file.write(f"YUV4MPEG2 W{image.shape[1]} H{image.shape[0]} F25:1 Ip A1:1 C420\n".encode())
            file.write(b"FRAME\n" + cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420).tobytes())
    return path
