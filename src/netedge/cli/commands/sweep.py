"""`bt sweep`"""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from netedge.cli.groups import Without
from netedge.cli.study_options import BacktestOptions
from netedge.core.errors import InputError

_EXAMPLE = Path("configs/etfs.yaml")
_DEFAULT_LEVELS = "5,10,20"


def command(
    config: Annotated[
        Path | None,
        Argument(metavar="[CONFIG]", help=f"Default: the latest run's config, else {_EXAMPLE}."),
    ] = None,
    cost_bps: Annotated[
        str | None,
        Option(
            metavar="LEVELS",
            help=f"Costs a side. Default: the config's with --grid, else {_DEFAULT_LEVELS}.",
        ),
    ] = None,
    grid: Annotated[
        list[str] | None,
        Option(metavar="KEY=VALUES", help="Such as portfolio.n=5,10 or params.fast=5..50:5."),
    ] = None,
    where: Annotated[
        str | None, Option(metavar="TEST", help="Keep the variants that pass: 'fast < slow'.")
    ] = None,
    *,
    options: Annotated[BacktestOptions, Without("cost_bps")],
) -> None:
    """Run a config at several costs, and over a grid of settings."""
    from netedge.api import sweep

    levels = cost_bps if cost_bps is not None or grid else _DEFAULT_LEVELS
    keys = _grid([*(grid or ()), *([] if levels is None else [f"costs.bps={levels}"])])
    options.call(sweep, config or _default_config(options.runs_dir), keys, where=where)


def _grid(texts: list[str]) -> dict[str, Any]:
    from netedge.config.load import Override

    grid = {}
    for text in texts:
        key, equals, values = (part.strip() for part in text.partition("="))
        if key in grid:
            raise InputError(f"--grid {key} is given twice. List its values once: {key}=A,B.")
        if not values.startswith(("[", "'", '"')) and re.search(r"\([^)]*,", values):
            raise InputError(
                f"""--grid {key}: quote expressions, as in '{key}="f(x, 1)","f(x, 2)"'."""
            )
        as_list = values if values.startswith("[") else f"[{values}]"
        grid[key] = Override.parse(key + equals + as_list * bool(equals), "--grid").value
    return grid


def _default_config(runs_dir: Path | None) -> Path:
    from netedge.cli.output import print_note
    from netedge.store.run import CONFIG
    from netedge.store.runs_folder import RunsFolder

    for run in RunsFolder.at(runs_dir).runs():
        if run.manifest["kind"] == "run":
            print_note("", "", f"Using the latest run's config: {run.path / CONFIG}")
            return run.path / CONFIG
    if not _EXAMPLE.is_file():
        raise InputError(
            f"There is no earlier run and no {_EXAMPLE}. Name a CONFIG, or run bt init."
        )
    print_note("", "", f"No earlier run, so using {_EXAMPLE}")
    return _EXAMPLE
