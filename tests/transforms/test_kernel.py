import os
import shutil
import subprocess
import sys
from pathlib import Path

import villi

USER = """
from villi.between import (
    DOUBLE,
)
from villi.transforms.kernel import kernel

@kernel
def answer():
    return DOUBLE
"""
RUN = "from villi.user import answer; print(answer(), answer.stats.cache_hits.total())"


def test_a_kernel_is_cached_until_a_file_that_it_rests_on_changes(tmp_path):
    package = shutil.copytree(Path(villi.__file__).parent, tmp_path / "villi", ignore=lambda *_: ["__pycache__"])
    (package / "user.py").write_text(USER)
    (package / "between.py").write_text("from villi import origin\nDOUBLE = 2 * origin.VALUE")
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}

    def answer_and_hits(value):
        (package / "origin.py").write_text(f"VALUE = {value}")
        return subprocess.check_output([sys.executable, "-c", RUN], env=environment, text=True).split()

    assert [answer_and_hits(value) for value in (1, 1, 50)] == [["2", "0"], ["2", "1"], ["100", "0"]]
