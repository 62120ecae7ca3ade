"""`bt orders`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt


def command(
    config: opt.ConfigPath,
    capital: Annotated[
        float, Option(metavar="N", help="All that the strategy manages: holdings and cash.")
    ],
    strategy: Annotated[
        str | None, Option(metavar="NAME", help="Needed if the config has several.")
    ] = None,
    holdings: Annotated[
        str | None, Option(metavar="FILE", help="What is held now: symbol, shares.")
    ] = None,
    as_of: Annotated[
        str | None, Option(metavar="DATE", help="The close to order at. Default: the last bar.")
    ] = None,
    rebalance_now: Annotated[
        bool, Option("--rebalance-now", help="Treat the bar as a rebalance date.")
    ] = False,
    lot: Annotated[
        float, Option(metavar="N", help="Order multiples of N shares, such as 100 or 0.001.")
    ] = 1.0,
    out: opt.Out = None,
    prices: opt.Prices = None,
    sets: opt.Sets = None,
    no_cache: opt.NoCache = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Target weights and whole-share orders for one strategy, at the last bar."""
    from netedge.api import orders
    from netedge.cli.output import print_run, shown_progress
    from netedge.cli.overrides import overrides

    with shown_progress() as progress:
        results = orders(
            config,
            strategy,
            capital=capital,
            holdings=holdings,
            as_of=as_of,
            rebalance_now=rebalance_now,
            lot=lot,
            overrides=overrides(sets, prices=prices),
            **opt.how(out, runs_dir, no_cache, None, progress),
        )
    print_run(results, as_json=json)
