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
    from pydantic import TypeAdapter, ValidationError
    from rich.console import Console

    from netedge.cli.output import print_blocks, print_json, print_note, shown_journal
    from netedge.cli.overrides import overrides
    from netedge.config.load import load_config
    from netedge.core.errors import InputError
    from netedge.core.settings import Moment
    from netedge.data.settings import Source
    from netedge.report.orders import orders_blocks
    from netedge.store.runs_folder import RunsFolder
    from netedge.studies.options import Options
    from netedge.studies.orders import Account, orders

    try:
        moment = None if as_of is None else TypeAdapter(Moment).validate_python(as_of)
    except ValidationError:
        raise InputError(f"--as-of: expected a date such as 2024-01-31; got '{as_of}'.") from None
    account = Account(capital, None if holdings is None else Source(path=holdings), lot)
    loaded = load_config(config, overrides(sets, prices=prices))
    with shown_journal() as journal:
        options = Options(out, RunsFolder.at(runs_dir), not no_cache, journal=journal)
        result = orders(
            loaded, strategy, account, options, as_of=moment, rebalance_now=rebalance_now
        )
    if json:
        tables = {name: result.table(name).to_dicts() for name in ("targets", "orders")}
        print_json({"run_dir": str(result.path), **result.manifest, **tables})
        return
    print_blocks(orders_blocks(result))
    print_note("\nSaved in ", "", str(result.path), Console(highlight=False))
