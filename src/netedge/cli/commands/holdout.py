"""`bt holdout`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt
from netedge.cli.groups import Without
from netedge.cli.study_options import BacktestOptions


def command(
    config: opt.ConfigPath,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="The one to test, if the config has several.")
    ] = None,
    *,
    options: Annotated[BacktestOptions, Without("max_symbols", "max_folds")],
) -> None:
    """Test one strategy on the holdout. Every look is recorded."""
    from netedge.api import holdout

    options.call(holdout, config, strategy)
