"""`bt orders`: from what a strategy wants to hold, to orders for one account.

It shows no performance and is no trial, so it may read the holdout's prices.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np
import polars as pl

from netedge.backtest.study import Study
from netedge.config.load import Config
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.panel import Panel
from netedge.data.readers.files import fingerprint
from netedge.data.sessions import next_bar
from netedge.data.settings import Source
from netedge.data.sources.weights import read_holdings
from netedge.store.run import Run
from netedge.workflows.options import Options, resources_for
from netedge.workflows.publish import input_tables, publish
from netedge.workflows.shares import in_shares
from netedge.workflows.target_portfolio import TargetPortfolio, last_bar, study_through, target_at


@dataclass(frozen=True)
class Account:
    capital: float
    """All that the strategy manages: its holdings and its cash."""
    holdings: Source | None = None
    lot: float = 1.0
    """Orders are multiples of this many shares."""


def orders(
    config: Config,
    strategy: str | None,
    account: Account,
    options: Options,
    *,
    as_of: datetime | None = None,
    rebalance_now: bool = False,
) -> Run:
    """`strategy` may be left out where the config has only one."""
    progress, name = options.progress, config.experiment.one_strategy(strategy)
    for option, value in (("--capital", account.capital), ("--lot", account.lot)):
        if not 0 < value < math.inf:
            raise InputError(f"{option}: expected a number above 0; got {value:g}.")
    with config.locating_errors(), resources_for(options) as resources:
        study = study_through(config.experiment, as_of, progress)
        panel = study.panel
        if not panel.has_share_prices:
            raise InputError("Orders need share prices, and the data has only returns.")
        held = (
            read_holdings(account.holdings, panel, progress.warn).shares if account.holdings else {}
        )
        following = next_bar(panel, study.experiment.evaluation.calendar)
        bar = last_bar(panel, as_of)
        target = target_at(study, name, bar, following, resources, rebalance_now=rebalance_now)
        known = np.compress(study.inputs.members[: bar + 1].any(axis=0), panel.symbols)
        outside = {symbol: held.pop(symbol) for symbol in sorted(held.keys() - set(known))}
        rebalances = target.scheduled or rebalance_now
        targets = in_shares(
            study, target, held, account.capital, account.lot, rebalances=rebalances
        )
    _warn_of_holdings(targets, outside, account, progress.warn)
    stale = _warn_if_stale(panel, following, as_of, progress.warn)
    spent = float((targets["shares_after"] * targets["price"] + targets["cost"]).sum())
    facts = {
        "strategy": name,
        "as_of": panel.when(bar),
        "decided": panel.when(target.decided),
        "is_rebalance": target.scheduled,
        "rebalance_now": rebalance_now,
        "rebalance": target.variant.portfolio.schedule,
        "judged_by": _judged_by(study, target),
        "fold_start": panel.when(study.folds[target.fold].test.start),
        "stale": stale,
        "capital": account.capital,
        "cash_after": account.capital - spent,
        "outside_universe": outside,
        "events": [
            {"event": kind, "symbol": None if column is None else panel.symbols[column]}
            for kind, column in target.events
        ],
    }
    return _saved(study, account, targets, facts, options)


def _judged_by(study: Study, target: TargetPortfolio) -> str:
    """What told whether the deciding bar ends its period."""
    if target.decided < study.panel.n_bars - 1:
        return "the bars that follow"
    calendar = study.experiment.evaluation.calendar
    return f"the {calendar} calendar" if calendar else "weekdays"


def _warn_of_holdings(
    targets: pl.DataFrame, outside: Mapping[str, float], account: Account, warn: Warn
) -> None:
    if outside:
        warn(f"Held outside the universe, and left alone: {listing(outside, 20)}.")
    if (halted := targets.filter(~pl.col("priced"))["symbol"]).len():
        warn(f"No price on this bar, so no order: {listing(halted, 20)}.")
    too_small = targets.filter(
        "priced",
        pl.col("weight") != 0,
        pl.col("weight").abs() * account.capital < pl.col("price") * account.lot,
    )
    if too_small.height:
        warn(
            f"The target is under one lot of {account.lot:g} for {listing(too_small['symbol'])}. "
            "If fractions can be traded, give --lot."
        )
    worth = (targets["shares_before"] * targets["price"]).sum()
    if worth > 1.05 * account.capital * max(1.0, float(targets["weight"].sum())):
        warn(
            f"The holdings are worth {worth:,.0f}, more than --capital. That must be all that the "
            "strategy manages, holdings and cash, and not the cash alone."
        )


def _warn_if_stale(
    panel: Panel, following: np.datetime64, as_of: datetime | None, warn: Warn
) -> bool:
    """Stale is a bar short: one that is due by `as_of`, or else one whose day is over."""
    if as_of:
        stale = following <= np.datetime64(as_of, "us")
    else:
        now = np.datetime64(datetime.now(UTC).replace(tzinfo=None), "us")
        if panel.intraday and following - panel.timestamps[-1] <= panel.spacing:
            stale = following + panel.spacing < now
        else:
            stale = following.astype("datetime64[D]") < now.astype("datetime64[D]")
    if stale:
        warn(
            f"The data is stale: its last bar is {panel.when(-1)}, and the next was due on "
            f"{following.astype('datetime64[D]')}. Bring the prices up to date before trading."
        )
    return bool(stale)


def _saved(
    study: Study, account: Account, targets: pl.DataFrame, facts: dict[str, Any], options: Options
) -> Run:
    experiment, holdings = study.experiment, account.holdings
    placed = targets.filter(pl.col("shares") != 0).sort(pl.col("shares") > 0, "symbol")
    side = pl.when(pl.col("shares") > 0).then(pl.lit("buy")).otherwise(pl.lit("sell"))
    costs = pl.selectors.starts_with("cost")
    tables = {
        "targets": targets.drop("shares", "value", costs),
        "orders": placed.select(
            "timestamp", "symbol", side.alias("side"), "shares", "price", "value", costs
        ),
    }
    manifest = {
        "simulated": study.dataset.simulated,
        "inputs": {**study.hashes, **({holdings.path: fingerprint(holdings)} if holdings else {})},
        "account": facts,
    }
    tables |= input_tables(experiment)
    return publish("orders", experiment.written_out(), tables, manifest, options)
