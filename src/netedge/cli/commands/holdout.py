"""`bt holdout`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt


def command(
    config: opt.ConfigPath,
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="The one to test, if the config has several.")
    ] = None,
    out: opt.Out = None,
    prices: opt.Prices = None,
    sets: opt.Sets = None,
    cost_bps: opt.CostBps = None,
    top_n: opt.TopN = None,
    fail_under: opt.FailUnder = None,
    no_cache: opt.NoCache = False,
    scheduler: opt.Scheduler = None,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Test one strategy on the holdout. Every look is recorded."""
    from netedge.api import holdout
    from netedge.cli.output import exit_on, print_run, shown_progress
    from netedge.cli.overrides import overrides

    with shown_progress() as progress:
        results = holdout(
            config,
            strategy,
            overrides=overrides(sets, prices=prices, cost_bps=cost_bps, top_n=top_n),
            fail_under=fail_under or (),
            **opt.how(out, runs_dir, no_cache, scheduler, progress),
        )
    print_run(results, as_json=json)
    exit_on(results.shortfalls)
