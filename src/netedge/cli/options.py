"""Arguments and options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from netedge.api.calls import How
    from netedge.core.progress import Progress

ConfigPath = Annotated[Path, Argument(metavar="CONFIG", help="The experiment's YAML file.")]
RunName = Annotated[
    str, Argument(metavar="RUN", help="A run directory, the start of a run's id, or latest.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Write exactly here. It must be new or empty.")
]
RunsDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="Where runs are kept. Default: $BT_RUNS_DIR, else ./runs."),
]
Prices = Annotated[str | None, Option(metavar="PATH", help="Use these prices instead.")]
Sets = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override a key, such as execution.fill=same_close."),
]
CostBps = Annotated[float | None, Option(metavar="N", help="Cost a side, in basis points.")]
TopN = Annotated[int | None, Option(metavar="N", help="Set portfolio.n.")]
MaxSymbols = Annotated[int | None, Option(metavar="N", help="Keep the first N symbols by name.")]
MaxFolds = Annotated[int | None, Option(metavar="N", help="Keep the latest N folds.")]
NoCache = Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster: tcp://HOST:PORT.")
]
FailUnder = Annotated[
    list[str] | None,
    Option(
        metavar="METRIC=VALUE",
        help="Exit 1 if a strategy falls short: dsr=0.95, ridge.sharpe_net=0.5 or verdict=pass.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the results as JSON.")]


def how(
    out: Out, runs_dir: RunsDir, no_cache: NoCache, scheduler: Scheduler, progress: Progress
) -> How:
    """These options as the API takes them."""
    return {
        "out": out,
        "runs_dir": runs_dir,
        "cache": not no_cache,
        "scheduler": scheduler,
        "progress": progress,
    }
