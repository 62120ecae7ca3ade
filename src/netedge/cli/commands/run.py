"""`bt run`"""

from netedge.cli import options as opt
from netedge.cli.study_options import BacktestOptions


def command(config: opt.ConfigPath, options: BacktestOptions) -> None:
    """Backtest the strategies of a config."""
    from netedge.api import run

    options.call(run, config)
