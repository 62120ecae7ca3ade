"""Cost terms. Costs are paid pro rata and never change weights, so they are priced afterwards.

A term on trading is a `Tariff`, which the ledger, the optimiser and `bt orders` all read. Terms
that depend on size take equity to be `capital` throughout.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from netedge.core.arrays import Bools, Floats, Ints, as_slice
from netedge.core.errors import ConfigError, Problem, listing
from netedge.costs.pricing import CostModel

_BP = 10_000


@dataclass(frozen=True, eq=False)
class Trades:
    """(trades,) each: one symbol at one fill."""

    fill: Ints
    bar: Ints
    column: Ints
    size: Floats
    """The absolute change of weight."""
    at_open: Bools


class Trading(Protocol):
    """What a cost term may read of a ledger. Series are (variants, bars)."""

    @property
    def bars(self) -> range: ...
    @property
    def traded(self) -> Floats: ...
    @property
    def trades(self) -> Trades: ...
    @property
    def weights(self) -> Floats: ...
    def on_bars(self, per_fill: Floats) -> Floats: ...
    def carried(self, part: Floats, rates: Floats | None = None) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Tariff:
    """What trades cost, as shares of equity."""

    linear: Floats | float = 0.0
    impact: Floats | float = 0.0
    minimum: float = 0.0

    def of(self, size: Floats) -> Floats:
        cost = size * (self.linear + self.impact * np.sqrt(size))
        return np.where(size > 0, np.maximum(cost, self.minimum), 0)


def tariffs(
    cost_model: CostModel, bar: Ints, column: Ints, at_open: Bools | bool = False
) -> dict[str, Tariff]:
    """Each term's tariff for these trades. One at the open knows only the bar before."""
    costs, known = cost_model.costs, bar - at_open
    terms = {"bps": Tariff(costs.bps / _BP)}
    if cost_model.half_spread_bps is not None:
        key = "spreads" if costs.half_spread_bps is None else "half_spread_bps"
        spread = _required(cost_model, key, cost_model.half_spread_bps, known, column)
        terms["spread"] = Tariff(spread / _BP)
    if costs.per_share is not None or costs.min_commission is not None:
        price = cost_model.share_price[bar, column]
        if np.any(at_open):
            fields = cost_model.panel.fields
            opening = fields["open"][bar, column] / fields["close"][bar, column]
            price = price * np.where(at_open & (opening > 0), opening, 1)
        least = (costs.min_commission or 0) / cost_model.capital
        terms["commission"] = Tariff((costs.per_share or 0) / price, minimum=least)
    if cost_model.illiquidity is not None:
        slope = _required(cost_model, "impact", cost_model.illiquidity, known, column)
        terms["impact"] = Tariff(impact=(costs.impact or 0) * cost_model.capital**0.5 * slope)
    return terms


def borrow_rates(cost_model: CostModel, bar: Ints, column: Ints) -> Floats:
    """What a short in each symbol costs for one bar."""
    assert cost_model.borrow_bps is not None
    yearly = _required(cost_model, "borrow_bps", cost_model.borrow_bps, bar, column)
    return yearly / (_BP * cost_model.periods_per_year)


def financing_rate(cost_model: CostModel) -> float:
    """What borrowed cash costs for one bar, on top of the risk-free rate."""
    return (cost_model.costs.financing_bps or 0) / (_BP * cost_model.periods_per_year)


def price(trading: Trading, cost_model: CostModel) -> dict[str, Floats]:
    """Each term's cost as a share of equity, (variants, bars)."""
    # The flat term needs no list of trades, which is what keeps a large sweep quick.
    terms = {"bps": trading.traded * (cost_model.costs.bps / _BP)}
    if _has_tariffs(cost_model):
        trades = trading.trades
        for name, tariff in tariffs(cost_model, trades.bar, trades.column, trades.at_open).items():
            if name not in terms:
                per_fill = np.bincount(trades.fill, tariff.of(trades.size), len(trading.weights))
                terms[name] = trading.on_bars(per_fill.astype(float))
    return terms | dict(_holding_terms(trading, cost_model))


def _has_tariffs(cost_model: CostModel) -> bool:
    nothing = np.zeros(0, np.int64)
    return len(tariffs(cost_model, nothing, nothing)) > 1


def _holding_terms(trading: Trading, cost_model: CostModel) -> Iterator[tuple[str, Floats]]:
    if cost_model.borrow_bps is not None:
        shorts = np.maximum(-trading.weights, 0)
        yearly = _charged(trading, cost_model, "borrow_bps", shorts, cost_model.borrow_bps)
        yield "borrow", yearly / (_BP * cost_model.periods_per_year)
    if cost_model.costs.financing_bps is not None:
        longs = trading.carried(np.maximum(trading.weights, 0))
        yield "financing", np.maximum(longs - 1, 0) * financing_rate(cost_model)
    if cost_model.funding is not None:
        yield (
            "funding",
            _charged(trading, cost_model, "funding", trading.weights, cost_model.funding),
        )


def _charged(
    trading: Trading, cost_model: CostModel, key: str, part: Floats, rates: Floats
) -> Floats:
    """What (fills, symbols) positions pay at (bars, symbols) rates, none of them missing."""
    rates = rates[as_slice(trading.bars)]
    missing = np.isnan(rates)

    def lacking(cells: Bools) -> Ints:
        return np.flatnonzero(trading.carried(np.abs(part), cells.astype(float)).any(axis=0))

    if missing.any() and (rows := lacking(missing)).size:
        # Only now is it worth finding out which symbol it was.
        everyone = np.arange(missing.shape[1])
        suspects = np.flatnonzero(missing[rows[0]] & part.any(axis=0))
        column = next(c for c in suspects if rows[0] in lacking(missing & (everyone == c)))
        raise _no_data(cost_model, key, rows[:1] + trading.bars.start, np.array([column]))
    return trading.carried(part, np.nan_to_num(rates))


def _required(cost_model: CostModel, key: str, grid: Floats, bar: Ints, column: Ints) -> Floats:
    values = grid[bar, column]
    if (missing := np.isnan(values)).any():
        raise _no_data(cost_model, key, bar[missing], column[missing])
    return values


def _no_data(cost_model: CostModel, key: str, bar: Ints, column: Ints) -> ConfigError:
    panel = cost_model.panel
    columns, first = np.unique(column, return_index=True)
    where = listing(
        f"{panel.symbols[c]} on {panel.when(b)}" for c, b in zip(columns, bar[first], strict=True)
    )
    message = f"no figure for {where}, where it is needed. "
    if key == "impact":
        message += (
            "It takes two earlier returns and some volume. Trade only what has them: "
            'universe: {where: "lag(close, 2) > 0 and volume > 0"}'
        )
    else:
        message += "Give one, or leave the symbol out with universe.exclude or universe.where."
    return ConfigError(Problem(("costs", key), message))
