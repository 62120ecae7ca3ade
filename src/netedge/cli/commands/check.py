"""`bt check`"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from netedge.cli import options as opt


class Values(StrEnum):
    PRICES = "prices"
    RETURNS = "returns"
    PERCENT_RETURNS = "percent_returns"


ValuesOption = Annotated[Values | None, typer.Option(help="What unnamed value columns hold.")]
ReadingSets = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a key, such as data.prices.date_format=%d/%m/%Y.",
    ),
]


def command(
    path: Annotated[
        str, typer.Argument(metavar="PATH|CONFIG", help="A file, folder or glob, or a YAML config.")
    ],
    export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the clean long table, as .parquet or .csv."),
    ] = None,
    values: ValuesOption = None,
    sets: ReadingSets = None,
    json: opt.Json = False,
) -> None:
    """Say how prices were understood, and what is wrong with them."""
    from netedge.cli.output import print_blocks, print_json, print_note, shown_progress
    from netedge.cli.price_options import price_overrides, price_source
    from netedge.config.load import load_config
    from netedge.report.check import check_blocks
    from netedge.workflows import check

    if export:
        check.require_exportable(export)
    with shown_progress() as progress:
        if path.lower().endswith((".yaml", ".yml")):
            checked = check.check_config(load_config(path, price_overrides(values, sets)), progress)
        else:
            checked = check.check_prices(price_source(path, values, sets), progress)
    if export:
        check.export(checked, export)
    if json:
        print_json({**checked.plain(), "export": export})
    else:
        print_blocks(check_blocks(checked))
        if export:
            print_note("Wrote ", "", str(export))
    if checked.has_faults:
        raise typer.Exit(1)
