"""`bt orders`"""

from typing import Annotated

from typer import Option

from netedge.cli import options as opt
from netedge.cli.study_options import StudyOptions


def command(
    config: opt.ConfigPath,
    capital: Annotated[
        float | None, Option(metavar="N", help="All that the strategy manages: holdings and cash.")
    ] = None,
    cash: Annotated[
        float | None,
        Option(metavar="N", help="The cash alone. Default: the cash in the holdings file."),
    ] = None,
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
        float | None,
        Option(metavar="N", help="Order multiples of N shares. Default: account.lot, or 1."),
    ] = None,
    *,
    options: StudyOptions,
) -> None:
    """Target weights, orders and stop levels for one strategy, at the last bar."""
    from netedge.api import orders

    options.call(
        orders,
        config,
        strategy,
        capital=capital,
        cash=cash,
        holdings=holdings,
        as_of=as_of,
        rebalance_now=rebalance_now,
        lot=lot,
    )
