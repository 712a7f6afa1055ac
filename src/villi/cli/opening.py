"""The command that opens the app."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from villi.cli.app import command


@command
def open(
    *,
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A folder of stills and videos.")],
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="The port to listen on.  [default: 8455, or a free one]")
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Label, learn and watch live, in a browser."""
    from villi.app.serving import serve

    serve(folder, port, browser=not no_browser)
