"""The options of the commands that write or print a run. A new one is a field here."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from netedge.cli import options as opt
from netedge.cli.groups import OptionGroup, Without

if TYPE_CHECKING:
    from netedge.api import Results
    from netedge.config.load import Override

# The options that are short for a `--set`, and their keys.
_SHORTCUTS = {
    "prices": ("data", "prices"),
    "cost_bps": ("costs", "bps"),
    "top_n": ("portfolio", "n"),
    "max_symbols": ("universe", "max_symbols"),
    "max_folds": ("evaluation", "max_folds"),
}


@dataclass(kw_only=True)
class Display(OptionGroup):
    """How a run is printed."""

    details: Annotated[
        bool, Option("--details", help="Print every table and test, and not just the answer.")
    ] = False
    json: opt.Json = False

    def print(self, results: Results) -> None:
        from netedge.cli.output import print_run

        print_run(results, as_json=self.json, details=self.details)


@dataclass(kw_only=True)
class BacktestOptions(OptionGroup):
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write exactly here. It must be new or empty.")
    ] = None
    prices: Annotated[str | None, Option(metavar="PATH", help="Use these prices instead.")] = None
    sets: opt.Sets = None
    cost_bps: Annotated[float | None, Option(metavar="N", help="Cost a side, in basis points.")] = (
        None
    )
    top_n: Annotated[int | None, Option(metavar="N", help="Set portfolio.n.")] = None
    max_symbols: Annotated[
        int | None, Option(metavar="N", help="Keep the first N symbols by name.")
    ] = None
    max_folds: Annotated[int | None, Option(metavar="N", help="Keep the latest N folds.")] = None
    fail_under: Annotated[
        list[str] | None,
        Option(
            metavar="METRIC=VALUE",
            help="Exit 1 if a strategy falls short: dsr=0.95, ridge.sharpe_net=0.5 or "
            "verdict=pass.",
        ),
    ] = None
    no_cache: Annotated[bool, Option("--no-cache", help="Neither read nor write the cache.")] = (
        False
    )
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on a Dask cluster: tcp://HOST:PORT.")
    ] = None
    runs_dir: opt.RunsDir = None
    display: Display

    def call(self, function: Callable[..., Results], *arguments: Any, **keywords: Any) -> None:
        """Call a function of the API with these options, and print the run that it gives."""
        from netedge.cli.output import exit_on, shown_progress

        if self.fail_under:
            keywords["fail_under"] = self.fail_under
        with shown_progress() as progress:
            results = function(
                *arguments,
                **keywords,
                overrides=self._overrides(),
                out=self.out,
                runs_dir=self.runs_dir,
                cache=not self.no_cache,
                scheduler=self.scheduler,
                progress=progress,
            )
        self.display.print(results)
        exit_on(results.shortfalls)

    def _overrides(self) -> list[Override]:
        """Options such as `--top-n`, and then `--set`, which can refine them."""
        from netedge.config.load import Override

        shortcuts = [
            Override(key, value, "--" + name.replace("_", "-"), replaces=True)
            for name, key in _SHORTCUTS.items()
            if (value := getattr(self, name)) is not None
        ]
        return [*shortcuts, *map(Override.parse, self.sets or ())]


StudyOptions = Annotated[
    BacktestOptions,
    Without("cost_bps", "top_n", "max_symbols", "max_folds", "fail_under", "scheduler"),
]
"""For a command that writes a run but judges no strategy."""
