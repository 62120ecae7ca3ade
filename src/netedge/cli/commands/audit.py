"""`bt audit`"""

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
    scheduler: opt.Scheduler = None,
    no_cache: opt.NoCache = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Search for look-ahead, and run every test of the verdict. Exits 1 on a finding."""
    from netedge.cli.output import exit_on, print_run, shown_journal
    from netedge.cli.overrides import overrides
    from netedge.config.load import load_config
    from netedge.store.runs_folder import RunsFolder
    from netedge.studies.audit import audit
    from netedge.studies.floors import parse_floors, shortfalls
    from netedge.studies.options import Options

    smaller = {"max_symbols": max_symbols, "max_folds": max_folds}
    changes = overrides(sets, prices=prices, cost_bps=cost_bps, top_n=top_n, **smaller)
    loaded = load_config(config, changes)
    floors = parse_floors(fail_under or (), loaded.experiment.strategies)
    with shown_journal() as journal:
        options = Options(out, RunsFolder.at(runs_dir), not no_cache, scheduler, journal)
        result = audit(loaded, options)
    print_run(result, as_json=json)
    found = result.table("findings").height
    exit_on([*[f"{found:,} finding(s) of look-ahead."] * bool(found), *shortfalls(result, floors)])
