"""`bt show`"""

from netedge.cli import options as opt
from netedge.cli.study_options import Display


def command(run: opt.RunName = "latest", runs_dir: opt.RunsDir = None, *, display: Display) -> None:
    """Print a past run again."""
    from netedge.cli.output import print_warning
    from netedge.cli.past_run import past_run
    from netedge.store.run import reading

    with reading(results := past_run(run, runs_dir)):
        if not display.json:
            for warning in results.warnings:  # as the run gave them
                print_warning(warning)
        display.print(results)
