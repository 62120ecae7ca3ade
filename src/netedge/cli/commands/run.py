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
    from netedge.cli.output import exit_on, print_run, shown_journal
    from netedge.cli.overrides import overrides
    from netedge.config.load import load_config
    from netedge.store.runs_folder import RunsFolder
    from netedge.studies.floors import parse_floors, shortfalls
    from netedge.studies.options import Options
    from netedge.studies.run import run

    changes = overrides(
        sets,
        prices=prices,
        cost_bps=cost_bps,
        top_n=top_n,
        max_symbols=max_symbols,
        max_folds=max_folds,
    )
    loaded = load_config(config, changes)
    floors = parse_floors(fail_under or (), loaded.experiment.strategies)
    with shown_journal() as journal:
        result = run(
            loaded, Options(out, RunsFolder.at(runs_dir), not no_cache, scheduler, journal)
        )
    print_run(result, as_json=json)
    exit_on(shortfalls(result, floors))
