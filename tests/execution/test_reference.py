"""Whole runs on random, ragged markets: against the plain reference, and against themselves."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import netedge
from tests.execution.reference import Bars, Reference, Strategy, Terms
from tests.support import backtest, long_table, random_closes, rows_of, saved, weekdays

BARS, SYMBOLS = 70, 7
DAYS = weekdays(BARS)
NAMES = [f"S{i:02}" for i in range(SYMBOLS)]


def random_bars(seed):
    """With gaps overnight, halts, bars without volume, a late listing and an ending."""
    rng, close = np.random.default_rng([seed, 1]), random_closes(seed, BARS, SYMBOLS, ragged=True)
    opens = close * np.exp(rng.normal(0, 0.015, close.shape))
    high = np.maximum(opens, close) * (1 + rng.exponential(0.01, close.shape))
    low = np.minimum(opens, close) * (1 - rng.exponential(0.01, close.shape))
    is_idle = (rng.random(close.shape) < 0.05) & (np.cumsum(close > 0, axis=0) > 5)
    return Bars(opens, high, low, close, 1e6 * ~is_idle)


def random_stops(rng, column):
    stops = {
        name: column(name, 0.01, 0.08, gaps=0.05) if rng.random() < 0.4 else rng.uniform(0.01, 0.08)
        for name in ("stop_loss", "trailing_stop", "take_profit")
        if rng.random() < 0.5
    }
    if rng.random() < 0.3:
        stops["max_hold"] = int(rng.integers(1, 6))
    if stops and rng.random() < 0.5:
        stops["cooldown"] = int(rng.integers(1, 5))
    return stops


def random_strategy(rng, name, bars, columns, terms):
    """As a config states it, and as the reference does. Adds what it reads to `columns`."""

    def column(key, low=0.0, high=1.0, gaps=0.0, times=1.0):
        values = rng.uniform(low, high, bars.close.shape) * times
        columns[f"{name}_{key}"] = np.where(rng.random(values.shape) < gaps, np.nan, values)
        return f"{name}_{key}"

    def read(keys):
        return {key: columns.get(value, value) for key, value in keys.items()}

    keys = random_stops(rng, column)
    if rng.random() < 0.3:
        every = int(rng.integers(1, 9))
        weights = rng.uniform(rng.choice([-0.5, 0]), 1, bars.close.shape) * (bars.close > 0)
        weights *= rng.random(weights.shape) < 0.7
        weights[:, -1] += 0.1
        weights /= np.abs(weights).sum(axis=1, keepdims=True)
        file = long_table(DAYS[::every], weight=weights[::every]).filter(pl.col("weight") != 0)
        plain = Strategy(weights=dict(list(enumerate(weights))[::every]), **read(keys))
        return {"weights": saved(file), "portfolio": keys}, plain

    keys |= {"n": int(rng.integers(1, 6)), "gross": float(rng.choice([1, 1, 0.6, 1.5]))}
    if rng.random() < 0.5:
        keys["size"] = column("size", 0.1, 0.6, gaps=0.05) if rng.random() < 0.5 else 0.4
    if terms.stops == "intrabar" and rng.random() < 0.6:
        kind = str(rng.choice(["limit", "stop_entry"]))
        keys[kind] = column(kind, 0.97, 1.03, times=bars.close)
        keys["good_for"] = int(rng.integers(1, 4))
    config = {"score": column("score"), "portfolio": keys}
    plain = Strategy(score=columns[config["score"]], **read(keys))
    for side in [(1,), (-1,), (1, -1)][rng.integers(3)]:
        for key, conditions, odds in (("entry", plain.entry, 0.3), ("exit", plain.exit, 0.2)):
            key = key if side > 0 else f"short_{key}"
            config[key] = f"{column(key)} < {odds}"
            conditions[side] = columns[f"{name}_{key}"] < odds
    return config, plain


def random_run(seed, strategies=6):
    rng, bars = np.random.default_rng([seed, 2]), random_bars(seed)
    fill = ["next_open", "next_close", "next_open", "same_close"][seed % 4]
    terms = Terms(fill=fill, stops="close" if seed % 5 == 4 else "intrabar", bps=10)
    costs, account = {"bps": terms.bps}, {}
    if rng.random() < 0.5:
        terms.lot = account["lot"] = float(rng.choice([1, 5]))
    if rng.random() < 0.5:
        terms.per_share, terms.min_commission = 0.02, 1
        costs |= {"per_share": 0.02, "min_commission": 1}
    if rng.random() < 0.5:
        costs["borrow_bps"], terms.borrow_per_bar = 504, 0.0504 / 252
    if rng.random() < 0.5:
        account["deposit"] = {"amount": float(rng.choice([500, -200])), "every": "weekly"}
        fridays = np.flatnonzero(np.is_busday(DAYS, "Fri")).tolist()
        terms.deposits = dict.fromkeys(fridays, account["deposit"]["amount"])
    columns = {"close": bars.close, **vars(bars)}
    stated = {
        f"s{i}": random_strategy(rng, f"s{i}", bars, columns, terms) for i in range(strategies)
    }
    result = backtest(
        long_table(**columns),
        {name: config for name, (config, _) in stated.items()},
        capital=terms.capital,
        costs=costs,
        account=account,
        execution={"fill": terms.fill, "stops": terms.stops},
        evaluation={"start": str(DAYS[0]), "periods_per_year": 252},
    )
    return result, bars, terms, {name: plain for name, (_, plain) in stated.items()}


def fills_of(result, name):
    trades = rows_of(result, "trades", name)
    bars = np.searchsorted(DAYS, trades["timestamp"].to_numpy()).tolist()
    symbols = map(NAMES.index, trades["symbol"])
    return list(zip(bars, symbols, *trades["shares", "price", "fees", "reason"], strict=True))


def assert_agrees(result, name, plain):
    ours, theirs = (
        sorted(fills, key=lambda fill: fill[:2]) for fills in (fills_of(result, name), plain.fills)
    )
    for fill, expected in zip(ours, theirs, strict=True):
        assert fill[-1] == expected[-1]
        assert fill[:-1] == pytest.approx(expected[:-1], abs=1e-5)
    returns = rows_of(result, "returns", name)
    assert_allclose(returns["equity"], plain.equities, atol=1e-4)
    assert_allclose(returns["cash"], plain.cashes, atol=1e-4)


def assert_adds_up(result, name, bars, terms):
    returns, trips = rows_of(result, "returns", name), rows_of(result, "round_trips", name)
    shares, paid = np.zeros(bars.close.shape), np.zeros(BARS)
    fills = fills_of(result, name)
    for bar, symbol, bought, price, fees, reason in fills:
        shares[bar:, symbol] += bought
        paid[bar] += bought * price + fees
        if reason not in ("end", "delisting"):
            assert bars.volume[bar, symbol] > 0
            assert bars.low[bar, symbol] - 1e-9 <= price <= bars.high[bar, symbol] + 1e-9
    marks = pl.DataFrame(bars.close).fill_nan(None).fill_null(strategy="forward").fill_null(0)
    equity, cash = returns["equity"].to_numpy(), returns["cash"].to_numpy()
    assert_allclose(equity, cash + (shares * marks.to_numpy()).sum(axis=1), atol=1e-6)
    assert_allclose(shares[-1], 0, atol=1e-9)
    if terms.lot:
        assert_allclose(shares / terms.lot, (shares / terms.lot).round(), atol=1e-9)

    deposits = np.array([terms.deposits.get(bar, 0) for bar in range(BARS)])
    borrow = deposits - paid - np.diff(cash, prepend=terms.capital)
    assert (borrow > -1e-6).all()
    assert (borrow < 1e-6 + 2 * terms.borrow_per_bar * equity).all()
    assert trips["fees"].sum() == pytest.approx(sum(fill[4] for fill in fills) + borrow.sum())
    assert trips["pnl"].sum() == pytest.approx(equity[-1] - terms.capital - deposits.sum())
    grown = np.r_[terms.capital, equity[:-1]] * (1 + returns["net"].to_numpy())
    assert_allclose(grown[deposits == 0], equity[deposits == 0])
    assert_allclose(grown + deposits, equity, rtol=1e-3)  # a fill may follow the deposit


@pytest.mark.parametrize("seed", range(8))
def test_a_run_agrees_with_the_reference_and_adds_up(seed):
    result, bars, terms, strategies = random_run(seed)
    assert result.table("trades").height > 100
    for name, strategy in strategies.items():
        assert_agrees(result, name, Reference(bars, strategy, terms))
        assert_adds_up(result, name, bars, terms)


@pytest.mark.filterwarnings("ignore::netedge.StudyWarning")
@pytest.mark.parametrize("seed", range(3))
def test_a_sweep_keeps_no_records_and_skips_idle_bars_to_the_same_figures(seed):
    result = random_run(seed)[0]
    swept = netedge.sweep(result.config, {"costs.bps": [10]}).table("sweep")
    for column in ("ann_return_net", "sharpe_gross"):
        assert_allclose(swept[column], result.table("summary")[column])
