"""The command that finds and clears the cache."""

import json
from typing import Annotated

from typer import Option

from villi.cli.app import command
from villi.cli.options import Json


@command
def cache(
    *, clear: Annotated[bool, Option("--clear", help="Delete the grids.")] = False, as_json: Json = False
) -> None:
    """Show where the grids of frames are kept, or clear them."""
    from villi import cache as disk

    if clear:
        disk.clear()
    folder, size = disk.cache_folder(), sum(size for _, size, _ in disk.entries())
    said = (
        f"{folder} holds {size / 2**20:,.0f} MiB of grids, and never much more than {disk.LIMIT >> 30} GiB.\n"
        f"The environment variable {disk.FOLDER_VARIABLE} names another folder."
    )
    print(json.dumps({"folder": str(folder), "bytes": size, "limit": disk.LIMIT}) if as_json else said)
