"""`bt report`"""

from typing import Annotated

import typer

from netedge.cli import options as opt


def command(
    run: opt.RunName = "latest",
    open_: Annotated[bool, typer.Option("--open", help="Open it in the browser.")] = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Draw a past run's report.html again, from its directory alone."""
    import webbrowser

    from netedge.cli.output import print_json, print_warning
    from netedge.cli.past_run import past_run

    path = past_run(run, runs_dir).redraw()
    if json:
        print_json({"report": path})
    else:
        typer.echo(path)
    if open_ and not webbrowser.open(path.resolve().as_uri()):
        print_warning("No browser was found; open that file yourself.")
