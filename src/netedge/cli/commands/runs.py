"""`bt runs`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt


def command(
    trials: Annotated[
        bool, Option("--trials", help="List the trials that count, by prices and dates.")
    ] = False,
    limit: Annotated[
        int, Option(metavar="N", min=1, help="Rows to show in a table. --json gives them all.")
    ] = 25,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """List past runs, latest first, or the trial log."""
    from netedge.cli.output import print_blocks, print_json, print_warning
    from netedge.report.blocks import Remark
    from netedge.report.past_runs import runs_blocks, trials_blocks
    from netedge.store.runs_folder import RunsFolder, unread_warning
    from netedge.workflows.past_runs import past_runs, past_trials

    folder = RunsFolder.at(runs_dir)
    if not trials:  # the trial log says this itself
        folder.entries(lambda place: print_warning(unread_warning(place)))
    listed = past_trials(folder, print_warning) if trials else past_runs(folder)
    if json:
        print_json(listed)
    elif listed:
        print_blocks((trials_blocks if trials else runs_blocks)(listed, limit))
    else:
        print_blocks([Remark(f"There are no {'trials' if trials else 'runs'} in {folder.root}.")])
