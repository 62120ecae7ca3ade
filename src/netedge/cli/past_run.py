"""Opening the past run that a command names."""

from pathlib import Path

from netedge.api import Results
from netedge.cli.output import print_warning
from netedge.store.runs_folder import RunsFolder


def past_run(name: str, runs_dir: Path | None) -> Results:
    return Results(RunsFolder.at(runs_dir).find(name, print_warning).path)
