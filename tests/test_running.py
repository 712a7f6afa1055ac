"""villi where things go wrong around it: nowhere to write, a kill, a full disk, no network."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import villi
from tests.studies import grain_images, villi_command, write_grains, write_images

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

SLOW_METHOD = """
import os, time
from dataclasses import dataclass
import villi

@dataclass(frozen=True)
class Slow(villi.DirectMethod):
    name = "slow"

    def feature_names(self):
        return ["mean"]

    def measure(self, sample):
        with open("measured", "a") as tally:
            tally.write(".")
        time.sleep(float(os.environ["PAUSE"]))
        return [sample.grey.mean()]
"""


def python(script, *arguments, **options):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_a_stopped_job_keeps_the_earlier_output_and_goes_on(tmp_path, stop):
    write_grains(tmp_path)
    (tmp_path / "slow.py").write_text(SLOW_METHOD)
    out, tally = tmp_path / "features.csv", tmp_path / "measured"
    villi.extract(tmp_path / "labels.csv", "lbp", out=out)
    earlier = out.read_bytes()
    tally.touch()
    arguments = ["extract", "labels.csv", "-m", "slow.py", "-o", out.name, "--jobs", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "villi", *arguments],
        cwd=tmp_path,
        env=os.environ | {"PAUSE": "0.4"},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        while tally.stat().st_size < 6 and job.poll() is None:
            time.sleep(0.05)
        job.send_signal(stop)
        assert b"Traceback" not in job.stderr.read()
    assert job.returncode != 0
    assert out.read_bytes() == earlier

    tally.unlink()
    assert villi_command(*arguments, cwd=tmp_path, env=os.environ | {"PAUSE": "0"}).returncode == 0
    assert tally.stat().st_size <= 36 - 3
    assert len(out.read_text().splitlines()) == 37
    assert not list(tmp_path.rglob("*.journal"))


@pytest.mark.parametrize(
    "command", [["extract", "-o", "out.npz"], ["train", "-o", "out.villi"], ["evaluate", "--out", "out"]]
)
def test_a_full_disk_is_one_message_and_spoils_nothing(tmp_path, command):
    arguments = [*command, write_grains(tmp_path / "data"), "-m", "dtcwt"]
    assert villi_command(*arguments, cwd=tmp_path).returncode == 0

    def written():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file() and file.suffix != ".journal"}

    earlier = written()
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); import villi.__main__"
    done = python(full, *arguments, "--seed", 1, cwd=tmp_path)
    assert done.returncode == 2
    assert "Traceback" not in done.stderr
    assert written() == earlier


def test_with_nowhere_to_keep_kernels_the_numbers_are_the_same(tmp_path):
    """Permissions do not bind root, so numba's own test of a folder is made to fail."""
    image = grain_images()[0][0]
    script = (
        "import sys, numba.core.caching as caching\n"
        "def refuse(self): raise PermissionError\n"
        "caching._CacheLocator.ensure_cache_path = refuse\n"
        "import villi; print(*villi.extract(sys.argv[1], 'lbp').batches[0][1][0])"
    )
    done = python(script, write_images(tmp_path, [image]))
    np.testing.assert_array_equal(
        np.array(done.stdout.split(), np.float32), villi.descriptor("lbp").transform([image])[0]
    )


def test_no_command_opens_a_socket(tmp_path):
    script = (
        "import os, sys, villi\n"
        "sys.addaudithook(lambda event, _: event.startswith('socket.') and os._exit(9))\n"
        "villi.check('labels.csv'); villi.extract('labels.csv', 'all', out='f.parquet')\n"
        "villi.evaluate('labels.csv', out='e')\n"
        "villi.train('labels.csv', out='m'); villi.predict('m', '0.png'); villi.scan('m', '0.png', 's')\n"
        "print('done', flush=True); import socket; socket.socket()"
    )
    write_grains(tmp_path)
    done = python(script, cwd=tmp_path)
    assert (done.stdout, done.returncode) == ("done\n", 9), done.stderr
