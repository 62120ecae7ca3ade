"""`bt run`"""

from netedge.cli import options as opt


def command(
    config: opt.ConfigPath,
    out: opt.Out = None,
    prices: opt.Prices = None,
    sets: opt.Sets = None,
    cost_bps: opt.CostBps = None,
    top_n: opt.TopN = None,
    max_symbols: opt.MaxSymbols = None,
    max_folds: opt.MaxFolds = None,
    fail_under: opt.FailUnder = None,
    no_cache: opt.NoCache = False,
    scheduler: opt.Scheduler = None,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Backtest the strategies of a config."""
    from netedge.api import run
    from netedge.cli.output import exit_on, print_run, shown_progress
    from netedge.cli.overrides import overrides

    smaller = {"max_symbols": max_symbols, "max_folds": max_folds}
    with shown_progress() as progress:
        results = run(
            config,
            overrides=overrides(sets, prices=prices, cost_bps=cost_bps, top_n=top_n, **smaller),
            fail_under=fail_under or (),
            **opt.how(out, runs_dir, no_cache, scheduler, progress),
        )
    print_run(results, as_json=json)
    exit_on(results.shortfalls)
