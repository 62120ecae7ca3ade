"""`bt fetch`"""

from typing import Annotated

import typer

from netedge.cli import options as opt


def command(
    config: opt.ConfigPath,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Download again, even if the file is there.")
    ] = False,
    sets: opt.Sets = None,
    json: opt.Json = False,
) -> None:
    """Download the prices that a config names, from Yahoo Finance."""
    from dataclasses import asdict

    from netedge.cli.output import print_json, shown_progress
    from netedge.config.load import Override, load_config
    from netedge.core.formats import plural, printable
    from netedge.workflows.fetch import fetch

    loaded = load_config(config, [Override.parse(text) for text in sets or ()])
    with shown_progress() as progress:
        downloads = fetch(loaded, progress, refresh=refresh)
    if json:
        print_json({"downloads": [asdict(download) for download in downloads]})
        return
    for download in downloads:
        typer.echo(
            f"{printable(download.path)}: {plural(download.symbols, 'symbol')}, "
            f"{plural(download.rows, 'row')}, {download.first} to {download.last}."
        )
        if not download.downloaded:
            typer.echo("It was there already. To download it again, add --refresh.")
