"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ConfigPath = Annotated[Path, Argument(metavar="CONFIG", help="The experiment's YAML file.")]
RunName = Annotated[
    str, Argument(metavar="RUN", help="A run directory, the start of a run's id, or latest.")
]
RunsDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where runs are kept. Default: $BT_RUNS_DIR, else ./runs."),
]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a key, such as execution.fill=same_close."),
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]
Open = Annotated[bool, Option("--open", help="Open the page in the browser.")]
