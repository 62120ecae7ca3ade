"""`bt init`"""

from pathlib import Path
from typing import Annotated

import typer

from netedge.cli import options as opt
from netedge.cli.commands.check import ReadingSets, ValuesOption


def command(
    prices: Annotated[
        str | None, typer.Option(metavar="PATH", help="Write one config that fits these prices.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where that config goes. Default: configs/NAME.yaml."),
    ] = None,
    values: ValuesOption = None,
    sets: ReadingSets = None,
    json: opt.Json = False,
) -> None:
    """Write the example configs into ./configs, or a first config for your own prices."""
    from shlex import quote

    from netedge.cli.output import print_json, shown_progress
    from netedge.cli.price_options import price_source
    from netedge.core.errors import InputError
    from netedge.core.formats import printable
    from netedge.workflows.init import copy_examples, write_starter

    if prices:
        with shown_progress() as progress:
            started = write_starter(price_source(prices, values, sets), out, progress)
    elif out or values or sets:
        raise InputError("--out, --values and --set go with --prices PATH.")
    else:
        started = copy_examples(Path("configs"))
    if json:
        print_json({"config": started.config, "written": started.written, "kept": started.kept})
        return
    for verb, paths in (("Wrote", started.written), ("Kept your", started.kept)):
        for path in paths:
            typer.echo(f"{verb} {printable(path)}")
    typer.echo(f"\nNext: bt run {printable(quote(str(started.config)))}")
