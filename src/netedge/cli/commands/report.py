"""`bt report`"""

import typer

from netedge.cli import options as opt


def command(
    run: opt.RunName = "latest",
    open_: opt.Open = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Draw a past run's report.html again, from its directory alone."""
    from netedge.cli.output import open_page, print_json
    from netedge.cli.past_run import past_run

    path = past_run(run, runs_dir).redraw()
    if json:
        print_json({"report": path})
    else:
        typer.echo(path)
    if open_:
        open_page(path)
