"""`bt cache`"""

from enum import StrEnum
from typing import Annotated

import typer

from netedge.cli import options as opt


class Action(StrEnum):
    SHOW = "show"
    CLEAR = "clear"


def command(
    action: Annotated[Action, typer.Argument(help="What to do.")] = Action.SHOW,
    json: opt.Json = False,
) -> None:
    """Show or clear the cache. BT_CACHE_DIR moves it, and BT_CACHE_MB bounds it."""
    from netedge.cli.output import print_json
    from netedge.store.cache import DiskCache
    from netedge.store.runs_folder import writing

    cache = DiskCache()
    if action is Action.CLEAR:
        with writing(cache.folder):
            cache.shrink_to(0)
    count, size = len(cache.entries()), cache.size()
    if json:
        print_json({"path": cache.folder, "entries": count, "bytes": size, "limit": cache.limit})
    else:
        typer.echo(
            f"{cache.folder}: {count:,} entries, {size / 1e6:,.1f} of {cache.limit / 1e6:,.0f} MB"
        )
