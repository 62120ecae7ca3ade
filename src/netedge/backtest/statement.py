"""A strategy in money, from what its account wrote down."""

import numpy as np

from netedge.backtest.simulation import Simulation
from netedge.core.arrays import Floats, Ints, divide, joined
from netedge.metrics.statement import RoundTrips, Statement


def statement_of(simulation: Simulation) -> Statement:
    money = _by_bar(simulation)
    opening = np.append(simulation.windows[0].capital[0], money["equity"][:-1])
    return Statement(
        equity=money["equity"],
        cash=money["cash"],
        deposits=money["deposit"],
        pnl=money["equity"] - opening - money["deposit"],
        fees=money["fees"],
        interest=money["interest"],
        holdings=money["holdings"].astype(np.int64),
        trips=_round_trips(simulation),
    )


def profits_by_fill(simulation: Simulation) -> tuple[Ints, Ints, Floats, Floats]:
    """The bar and symbol of each fill, what the position made until its next fill, and its fees."""
    parts = []
    for window in simulation.windows:
        account = window.loops[0].account
        fills, trips = account.records.fills.table(), account.records.round_trips.table()
        order = np.argsort(fills["symbol"], kind="stable")
        bar, symbol = (fills[name][order].astype(np.int64) for name in ("bar", "symbol"))
        is_last = np.diff(symbol, append=-1) != 0
        in_all = {
            name: np.bincount(trips["symbol"].astype(np.int64), trips[name])[symbol]
            for name in ("profit", "fees")
        }
        profit, fees = fills["profit_so_far"][order], fills["fees_so_far"][order]
        made = np.where(is_last, in_all["profit"], np.roll(profit, -1)) - profit
        paid = np.where(is_last, in_all["fees"], fees) - np.roll(fees * ~is_last, 1)
        parts.append((bar, symbol, made, paid))
    bar, symbol, made, paid = map(np.concatenate, zip(*parts, strict=True))
    return bar, symbol, made, paid


def _by_bar(simulation: Simulation) -> dict[str, Floats]:
    """After ruin there is nothing, and money that is too large to state is missing."""
    parts, is_lost = [], False
    for window in simulation.windows:
        loop = window.loops[0]
        written = loop.account.records.statements.table()
        rows = np.zeros((len(written), len(window.bars)))
        np.stack(list(written.values()), out=rows[:, : len(written["equity"])])
        if is_lost or loop.overflowed_on >= 0:
            rows[:-1, 0 if is_lost else loop.overflowed_on - window.bars.start :] = np.nan
            is_lost = True
        money = dict(zip(written, rows, strict=True))
        if simulation.study.panel.from_forward_returns:  # whose first bar counts in the next
            for name in ("fees", "deposit"):
                money[name][1:2] += money[name][0]
            money = {name: values[1:] for name, values in money.items()}
        parts.append(money)
    return {name: joined([part[name] for part in parts]) for name in parts[0]}


def _round_trips(simulation: Simulation) -> RoundTrips:
    trips = simulation.log("round_trips")
    symbol, bars_held, reason = (trips[n].astype(np.int64) for n in ("symbol", "bars", "reason"))
    return RoundTrips(
        symbol=symbol,
        side=trips["side"].astype(np.int8),
        entry=trips["entry"].astype(np.int64),
        exit=np.searchsorted(simulation.bars, trips["exit"].astype(np.int64)),
        bars_held=bars_held,
        entry_price=trips["entry_price"],
        exit_price=trips["exit_price"],
        exit_reason=reason,
        profit=trips["profit"],
        fees=trips["fees"],
        net_return=divide(trips["profit"] - trips["fees"], trips["put_in"]),
    )
