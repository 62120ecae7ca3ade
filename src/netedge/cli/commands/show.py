"""`bt show`"""

from netedge.cli import options as opt
from netedge.cli.study_options import Display


def command(run: opt.RunName = "latest", runs_dir: opt.RunsDir = None, *, display: Display) -> None:
    """Print a past run again."""
    from netedge.api import load_run

    display.print(load_run(run, runs_dir=runs_dir))
