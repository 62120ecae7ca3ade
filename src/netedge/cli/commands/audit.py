"""`bt audit`"""

from netedge.cli import options as opt
from netedge.cli.study_options import BacktestOptions


def command(config: opt.ConfigPath, options: BacktestOptions) -> None:
    """Search for look-ahead, and run every test of the verdict. Exits 1 on a finding."""
    from netedge.api import audit

    options.call(audit, config)
