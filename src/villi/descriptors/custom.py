"""A user's own method, from a Python file that is named on the command line."""

import hashlib
import inspect
import runpy
from functools import cache
from pathlib import Path

from villi.descriptors.method import DirectMethod, Method, TextonMethod
from villi.errors import VilliError


def custom_method(path: Path) -> Method:
    """Run the file, and make the one method that it defines."""
    if not path.is_file():
        raise VilliError(f"{path}: there is no such file")
    # The module is named after its text, so that work kept from before an edit is not reused.
    return _defined_in(path, f"{path.stem}_{hashlib.sha256(path.read_bytes()).hexdigest()[:12]}")()


@cache
def _defined_in(path: Path, module: str) -> type[Method]:
    try:
        defined = runpy.run_path(str(path), run_name=module)
    except SyntaxError as error:
        raise VilliError(f"{path}: {error}") from None
    found = [
        each
        for each in defined.values()
        if inspect.isclass(each) and issubclass(each, DirectMethod | TextonMethod) and each.__module__ == module
    ]
    whole = [each for each in found if not inspect.isabstract(each) and hasattr(each, "name")]
    if len(whole) != 1:
        raise VilliError(
            f"{path} defines {len(whole)} methods; it needs exactly one subclass of villi.DirectMethod "
            "with a name, `feature_names` and `measure`, or of villi.TextonMethod"
        )
    return whole[0]
