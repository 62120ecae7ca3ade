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
from netedge.data.sources.weights import Holdings, read_holdings
from netedge.execution.fills import has_ranges
from netedge.store.run import Run
from netedge.workflows.levels import exit_levels
from netedge.workflows.options import Options, resources_for
from netedge.workflows.publish import input_tables, publish
from netedge.workflows.shares import Ticket
from netedge.workflows.target_portfolio import TargetPortfolio, last_bar, study_through, target_at

_STATE_IT = "Give its cash with --cash, or its holdings and cash together with --capital."


@dataclass(frozen=True)
class Account:
    capital: float | None = None
    """All that the strategy manages: its holdings and its cash."""
    holdings: Source | None = None
    lot: float | None = None
    """Orders are multiples of this many shares. By default `account.lot`, or else 1."""
    cash: float | None = None
    """In place of `capital`. With neither, the holdings file must give the cash."""

    def check(self) -> None:
        for option, value in (("--capital", self.capital), ("--lot", self.lot)):
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{option}: expected a number above 0; got {value:g}.")
        if self.cash is not None and not math.isfinite(self.cash):
            raise InputError(f"--cash: expected a finite number; got {self.cash:g}.")
        if self.cash is not None and self.capital is not None:
            raise InputError("Give --capital or --cash, not both: each follows from the other.")
        if self.cash is None and self.capital is None and not self.holdings:
            raise InputError(f"The size of the account is not known. {_STATE_IT}")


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
    account.check()
    with config.locating_errors(), resources_for(options) as resources:
        study = study_through(config.experiment, as_of, progress)
        panel = study.panel
        if not panel.has_share_prices:
            raise InputError("Orders need share prices, and the data has only returns.")
        read = read_holdings(account.holdings, panel, progress.warn) if account.holdings else None
        if read and read.cash is None and account.cash is None and account.capital is None:
            raise InputError(f"The holdings file does not give the account's cash. {_STATE_IT}")
        following = next_bar(panel, study.experiment.evaluation.calendar)
        bar = last_bar(panel, as_of)
        target = target_at(study, name, bar, following, resources, rebalance_now=rebalance_now)
    held = dict(read.shares) if read else {}
    known = np.compress(study.inputs.members[: bar + 1].any(axis=0), panel.symbols)
    outside = {symbol: held.pop(symbol) for symbol in sorted(held.keys() - set(known))}
    lot = account.lot or study.experiment.account.lot or 1.0
    with config.locating_errors():
        ticket = Ticket(study, target, held, lot)
        ticket.cash, stated_by = _cash(account, read, ticket.worth, progress.warn)
        cash, capital = ticket.cash, account.capital or ticket.cash + ticket.worth
        at_market = ticket.market_orders(rebalances=target.scheduled or rebalance_now)
        targets, cash_after = ticket.targets(), ticket.cash
        resting = ticket.resting_orders()
    tables = {"targets": targets, "orders": pl.concat([at_market, resting]).drop("column")}
    if (levels := exit_levels(target, ticket, resting)).height:
        tables["stops"] = levels
    _warn_of_holdings(targets, outside, capital, lot, progress.warn)
    stale = _warn_if_stale(panel, following, as_of, progress.warn)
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
        "capital": capital,
        "cash": cash,
        "stated_by": stated_by,
        "cash_after": cash_after,
        "cash_for_entries": cash_after - ticket.cash,
        "lot": lot,
        "stops": "intrabar" if _stops_rest(study) else "close",
        "holdings_read": read.rows.to_dicts() if read else [],
        "outside_universe": outside,
        "events": [
            {"event": kind, "symbol": None if column is None else panel.symbols[column]}
            for kind, column in target.events
        ],
    }
    return _saved(study, account.holdings, tables, facts, options)


def _cash(account: Account, read: Holdings | None, worth: float, warn: Warn) -> tuple[float, str]:
    """The account's cash, and what stated it. `worth` is that of its holdings."""
    in_file = read.cash if read else None
    if account.capital is not None:
        cash, stated_by = account.capital - worth, "--capital"
    elif account.cash is not None:
        cash, stated_by = account.cash, "--cash"
    else:
        cash, stated_by = in_file or 0.0, "the holdings file"
    if cash + worth <= 0:
        raise InputError(
            f"The account is worth {cash + worth:z,.2f}: cash of {cash:z,.2f} by {stated_by}, and "
            f"holdings of {worth:z,.2f} within the universe. It must be worth more than 0."
        )
    if in_file is not None and cash > in_file + 0.01 * (cash + worth):
        warn(
            f"The orders count on cash of {cash:,.2f}, by {stated_by}, but the holdings file has "
            f"{in_file:,.2f}. Leave out {stated_by} to use the file's."
        )
    elif account.capital is not None and cash < -0.05 * account.capital:
        warn(
            f"The holdings are worth {worth:,.0f}, more than --capital, so the rest counts as a "
            "loan. If you meant the cash alone, give it as --cash."
        )
    return cash, stated_by


def _stops_rest(study: Study) -> bool:
    return study.experiment.execution.stops != "close" and has_ranges(study.panel)


def _judged_by(study: Study, target: TargetPortfolio) -> str:
    """What told whether the deciding bar ends its period."""
    if target.decided < study.panel.n_bars - 1:
        return "the bars that follow"
    calendar = study.experiment.evaluation.calendar
    return f"the {calendar} calendar" if calendar else "weekdays"


def _warn_of_holdings(
    targets: pl.DataFrame, outside: Mapping[str, float], capital: float, lot: float, warn: Warn
) -> None:
    if outside:
        warn(f"Held outside the universe, and left alone: {listing(outside, 20)}.")
    if (halted := targets.filter(~pl.col("priced"))["symbol"]).len():
        warn(f"No price or no volume on this bar, so no order: {listing(halted, 20)}.")
    too_small = targets.filter(
        "priced",
        pl.col("weight") != 0,
        pl.col("weight").abs() * capital < pl.col("price") * lot,
    )
    if too_small.height:
        warn(
            f"The target is under one lot of {lot:g} for {listing(too_small['symbol'])}. "
            "If fractions can be traded, give --lot."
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
        due = np.datetime_as_string(following, "m" if panel.intraday else "D").replace("T", " ")
        warn(
            f"The data is stale: its last bar is {panel.when(-1)}, and the next was due on "
            f"{due}. Bring the prices up to date before trading."
        )
    return bool(stale)


def _saved(
    study: Study,
    holdings: Source | None,
    tables: dict[str, pl.DataFrame],
    facts: dict[str, Any],
    options: Options,
) -> Run:
    experiment = study.experiment
    manifest = {
        "simulated": study.dataset.simulated,
        "inputs": {**study.hashes, **({holdings.path: fingerprint(holdings)} if holdings else {})},
        "account": facts,
    }
    tables |= input_tables(experiment)
    return publish("orders", experiment.written_out(), tables, manifest, options)
