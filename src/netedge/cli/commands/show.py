"""`bt show`"""

from netedge.cli import options as opt


def command(
    run: opt.RunName = "latest", runs_dir: opt.RunsDir = None, json: opt.Json = False
) -> None:
    """Print a past run again."""
    from netedge.api import load_run
    from netedge.cli.output import print_run

    print_run(load_run(run, runs_dir=runs_dir), as_json=json)
