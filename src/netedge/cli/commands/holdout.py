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
    from netedge.cli.output import exit_on, print_run, shown_journal
    from netedge.cli.overrides import overrides
    from netedge.config.load import load_config
    from netedge.store.runs_folder import RunsFolder
    from netedge.studies.floors import parse_floors, shortfalls
    from netedge.studies.holdout import holdout
    from netedge.studies.options import Options

    loaded = load_config(config, overrides(sets, prices=prices, cost_bps=cost_bps, top_n=top_n))
    floors = parse_floors(
        fail_under or (), [strategy] if strategy else loaded.experiment.strategies
    )
    with shown_journal() as journal:
        options = Options(out, RunsFolder.at(runs_dir), not no_cache, scheduler, journal)
        result = holdout(loaded, strategy, options)
    print_run(result, as_json=json)
    exit_on(shortfalls(result, floors))
