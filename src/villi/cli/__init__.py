"""Arguments in, text out."""

import atexit
import gc
import logging
import sys

from villi.cli import caching, describing, evaluating, modelling, opening, scanning
from villi.cli.app import app
from villi.errors import VilliError

__all__ = ["app", "caching", "describing", "evaluating", "main", "modelling", "opening", "scanning"]

BAD_INPUT = 2
YOUNG_OBJECTS = 50_000  # between collections; Python's 700 would comb the libraries again and again as they load


def main() -> None:
    """Run a command. What the user can mend is one message on stderr, with no traceback."""
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # or the last collections would take a quarter of a short command's time
    log = logging.getLogger("villi")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="villi")
    except (VilliError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
