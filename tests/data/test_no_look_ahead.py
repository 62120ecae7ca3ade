"""Appending rows to any input changes no earlier score or target."""

from datetime import date

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.result import backtest
from netedge.backtest.runner import Runner
from netedge.config.load import load_config
from netedge.workflows.options import Options, resources_for
from tests.support import long_table, random_closes, weekdays

BARS, SYMBOLS, CUT = 120, 7, 70
DAYS = weekdays(BARS)


def inputs(seed):
    """Later on, files speed up, shares split, and symbols that had gone quiet come back."""
    rng = np.random.default_rng(seed)
    close = random_closes(seed, BARS, SYMBOLS)
    splits = np.where(rng.random(close.shape) < 0.01, 2.0, 1.0)
    raw = close / splits.cumprod(axis=0)
    raw[rng.random(close.shape) < 0.05] = np.nan
    if seed % 2:
        raw[40 : CUT + 9, 3:] = np.nan
    gaps = np.append(rng.integers(3, 9, 40).cumsum(), np.arange(CUT, BARS))

    def now_and_then(name):
        values = np.full(close.shape, np.nan)
        rows = gaps[gaps < BARS]
        values[rows] = rng.normal(size=(len(rows), SYMBOLS))
        values[rng.random(close.shape) < 0.3] = np.nan
        return long_table(**{name: values})

    return {
        "prices": long_table(close=raw, total=close, split=splits),
        "features": now_and_then("x"),
        "predictions": now_and_then("score"),
    }


def decided(files):
    # As a vendor does, adjust backward from the last row that there is.
    adjusted = pl.col("total") * (pl.col("close") / pl.col("total")).last().over("symbol")
    prices = files["prices"].select("timestamp", "symbol", "close", adj_close=adjusted)
    config = {
        "data": {"prices": prices, "features": {"path": files["features"], "lag": 1}},
        "portfolio": {"n": 2, "rebalance": 1},
        "execution": {"fill": "same_close"},
        "strategies": {
            "level": {"score": "-close + 0 * lag(close, 3)"},
            "joined": {"score": "x"},
            "imported": {"predictions": files["predictions"]},
        },
    }
    return simulated(config)


def simulated(config):
    experiment, options = load_config(config).experiment, Options(use_cache=False)
    with resources_for(options) as resources:
        study = prepare(experiment, read_inputs(experiment, options.progress), lambda _: None)
        return [result.simulation for result in backtest(Runner(study, resources))]


@pytest.mark.parametrize("seed", range(4))
def test_later_rows_change_no_earlier_score_or_holding(seed):
    files = inputs(seed)
    early = pl.col("timestamp") < DAYS[CUT].astype(date)
    whole = decided(files)
    for shortened in (*([name] for name in files), list(files)):
        short = decided(files | {name: files[name].filter(early) for name in shortened})
        for long, cut in zip(whole, short, strict=True):
            stop = min(CUT, cut.bars[-1])
            assert stop > 55
            here, there = long.decisions < stop, cut.decisions < stop
            assert_array_equal(long.decisions[here], cut.decisions[there])
            assert_allclose(long.scores[:, here], cut.scores[:, there])
            # Up to a long halt: telling that from an ending does take hindsight.
            stop = 40 if seed % 2 else stop
            assert_allclose(long.holdings[long.bars < stop], cut.holdings[cut.bars < stop])


def other_inputs(seed):
    """Each file is sparse at first and daily later, so that its usual spacing changes."""
    rng = np.random.default_rng(seed)
    close = random_closes(seed, BARS, SYMBOLS)
    opens = close * rng.uniform(0.99, 1.01, close.shape)
    has_row = (np.arange(BARS) % 4 == 0) | (np.arange(BARS) >= CUT)

    def dated(name, low, high, symbols=SYMBOLS):
        values = rng.uniform(low, high, (BARS, symbols))
        return long_table(**{name: np.where(has_row[:, None], values, np.nan)})

    return {
        "prices": long_table(
            close=close,
            open=opens,
            high=np.maximum(opens, close) * 1.01,
            low=np.minimum(opens, close) * 0.99,
            volume=rng.uniform(1e5, 1e6, close.shape) * (rng.random(close.shape) > 0.03),
            dividend=0.5 * (rng.random(close.shape) < 0.02),
        ),
        "membership": dated("x", 0, 1).filter(pl.col("x") > 0.2).drop("x"),
        "groups": dated("x", 0, 2).select(
            "timestamp", "symbol", sector=pl.col("x").cast(int).cast(str)
        ),
        "weights": dated("weight", -0.1, 0.2),
        "rates": dated("rate", 0, 0.05, 1).drop("symbol"),
        "spreads": dated("half_spread_bps", 1, 20),
        "funding": dated("rate", -1e-4, 1e-4),
        "benchmark": long_table(symbols=["INDEX"], close=random_closes(seed + 9, BARS, 1)),
    }


def traded(files):
    strategies = {
        "given": {"weights": files["weights"]},
        "grouped": {"score": "demean(ret(close, 3), by=sector)", "portfolio": {"n": 2}},
        "dips": {
            "entry": "rsi(close, 2) < 30",
            "portfolio": {"n": 2, "limit": "close * 0.995", "trailing_stop": "atr(3) / close"},
        },
    }
    config = {
        "data": {
            "prices": {"path": files["prices"], "adjusted": False},
            "groups": files["groups"],
            "benchmark": {"path": files["benchmark"]},
            "risk_free": {"path": files["rates"]},
        },
        "universe": {"membership": files["membership"]},
        "costs": {"impact": 1, "spreads": files["spreads"], "funding": files["funding"]},
        "account": {"lot": 1, "deposit": {"amount": 100, "every": "weekly"}},
        "portfolio": {"rebalance": 2},
        "strategies": strategies,
    }
    return simulated(config)


def test_later_rows_of_any_other_input_change_no_earlier_trade_or_return():
    files = other_inputs(0)
    early = pl.col("timestamp") < DAYS[CUT].astype(date)
    whole = traded(files)
    others = ["membership", "groups", "weights", "rates"]  # the rest may not end before the prices
    for shortened in (["prices"], others, list(files)):
        short = traded(files | {name: files[name].filter(early) for name in shortened})
        for long, cut in zip(whole, short, strict=True):
            here, there = long.bars < CUT - 4, cut.bars < CUT - 4
            assert np.count_nonzero(long.traded[0, here]) > 5
            assert_allclose(long.holdings[here], cut.holdings[there])
            assert_allclose(
                long.performance.net[0, here], cut.performance.net[0, there], atol=1e-12
            )
            assert_allclose(long.benchmark[here], cut.benchmark[there], atol=1e-12)
