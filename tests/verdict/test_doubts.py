"""Artefacts that would pass, the doubt that stops each, and its cure."""

import numpy as np
import pytest

from netedge.verdict.rescaling import with_units
from netedge.workflows.factors import screen
from netedge.workflows.options import Options
from tests.support import backtest, config_of, long_table, saved, study_of
from tests.verdict.markets import BARS, STATED, closes, doubted, noise, planted, verdict_on

AT_ONCE = {"execution": {"fill": "same_close"}, "portfolio": {"n": 2, "rebalance": 1}}


def ranked(symbols: int) -> np.ndarray:
    return np.tile(np.arange(symbols), (BARS, 1))


def test_a_strong_real_edge_survives_every_harsher_default():
    grids = planted(symbols=12, strength=0.0006)
    grids["close"][500:, 0] = np.nan
    hedged = {"score": "z", "portfolio": {"rule": "long_short"}}
    assert verdict_on(grids, hedged, data={}, universe={}, costs={})["outcome"] == "pass"


def test_interest_is_no_edge():
    returns = noise(0)
    returns[:, 4:] = 0.03 / 252 + returns[:, 4:] / 100
    grids = {"close": closes(returns), "z": ranked(6)}
    assert doubted(verdict_on(grids, data={})) == ["risk_free"]
    assert not doubted(verdict_on(grids, data={"risk_free": 0.03}))


def test_a_premium_for_a_loss_that_the_file_leaves_out():
    returns = noise(1, 8) / 4
    returns[:, 3:] += 0.3 / 160
    close = closes(returns)
    for number, column in enumerate(range(3, 8)):  # each lists as the one before it ends
        close[: 160 * number, column] = close[160 * number + 150 :, column] = np.nan
    grids, top = {"close": close, "z": ranked(8)}, {"n": 1, "rebalance": 5}
    assert doubted(verdict_on(grids, universe={}, portfolio=top)) == ["delistings"]
    assert verdict_on(grids, portfolio=top)["outcome"] == "pass"


@pytest.mark.parametrize(("weights", "key"), [([1, -1], "borrow_bps"), ([3, 0], "financing_bps")])
def test_a_spread_that_is_less_than_the_cost_of_borrowing(weights, key):
    returns = np.c_[noise(2, 2) / 500 + [0.003 / 252, 0], noise(3, 1)]
    strategy = {"weights": saved(long_table(weight=np.tile(weights, (BARS, 1))))}
    grids, free = {"close": closes(returns)}, {"bps": 0}
    verdict = verdict_on(grids, strategy, costs=free, portfolio={})
    assert (doubted(verdict), key in verdict["doubts"][0]["cure"]) == (["borrow"], True)
    assert verdict_on(grids, strategy, costs=free | {key: 0}, portfolio={})["outcome"] == "pass"


def test_survivors_are_named_even_where_nothing_would_pass():
    prices, strategies = long_table(**planted(symbols=12, strength=0.0006)), {"a": {"score": "z"}}
    strategies["b"] = {"score": "-z"}
    found = backtest(prices, strategies, **STATED | {"universe": {}}).verdict
    assert [doubted(verdict) for verdict in found["strategies"]] == [["survivors"], []]
    assert [doubt["name"] for doubt in found["doubts"]] == ["survivors"]
    assert not backtest(prices, strategies, **STATED).verdict["doubts"]


def test_a_list_that_was_filled_in_backwards_is_one_of_survivors():
    close = closes(noise(3, 20, 1000))
    for column in range(7):
        close[900 + 10 * column :, column] = np.nan
    found = backtest(long_table(close=close), {"all": {"portfolio": {"rule": "all"}}}).verdict
    assert "end before 2023-06" in found["doubts"][0]["text"]


def test_features_that_cover_only_survivors():
    returns = noise(8, 30)
    returns[:, :15] -= 0.002
    close, z = closes(returns), ranked(30).astype(float)
    z[:, :15] = np.nan
    for column in range(15):
        close[200 + 35 * column :, column] = np.nan
    sections = {"universe": {"delisting_return": 0}, "portfolio": {"n": 10}}
    assert doubted(verdict_on({"close": close, "z": z}, **sections)) == ["survivors"]


def test_beta_before_the_benchmark_has_a_price_is_no_edge():
    market = np.random.default_rng(5).normal(0.002, 0.01, (BARS, 1))
    close = closes(market + noise(5, 2) / 10)
    close[:600, 0] = np.nan
    grids, data = {"close": close, "z": ranked(2)}, {"risk_free": 0, "benchmark": "S00"}
    assert doubted(verdict_on(grids, data=data, portfolio={"n": 1})) == ["short_benchmark"]


def smoothed(close: np.ndarray) -> np.ndarray:
    return np.mean([close[np.maximum(np.arange(BARS) - lag, 0)] for lag in range(5)], axis=0)


def bouncing(close: np.ndarray) -> np.ndarray:
    return close * (1 + 0.01 * np.random.default_rng(0).choice([-1, 1], close.shape))


def carried_forward(close: np.ndarray) -> np.ndarray:
    marked = np.arange(BARS) // 5 * 5
    return np.c_[close[:, :3], close[marked, 3:]]


@pytest.mark.parametrize(
    ("marks", "score"),
    [
        (smoothed, "ret(close, 1)"),
        (bouncing, "-ret(close, 3)"),
        (carried_forward, "-ret(close, 20)"),
    ],
)
def test_prices_that_cannot_be_traded_at(marks, score):
    market = np.random.default_rng(4).normal(0, 0.015, (BARS, 1))
    grids = {"close": marks(closes(market + noise(4) / 8))}
    free = {"costs": {"bps": 0}, "portfolio": AT_ONCE["portfolio"]}
    if marks is smoothed:
        grids = {"close": marks(closes(noise(4)))}
    verdict = verdict_on(grids, score, execution={"fill": "same_close"}, **free)
    assert doubted(verdict) == ["stale_prices"]


def test_a_delay_that_outlasts_stale_prices_lets_a_real_edge_pass():
    grids = planted(seed=1)
    grids["close"] = smoothed(grids["close"])
    verdict = verdict_on(grids)
    assert doubted(verdict) == ["stale_prices"]
    cure = verdict["doubts"][0]["cure"]
    delay = int(cure.split("execution.delay: ")[1].split(",")[0])
    assert verdict_on(grids, execution={"delay": delay})["outcome"] == "pass"


def test_a_fund_that_is_priced_late_has_beta_and_no_edge():
    market = np.random.default_rng(5).normal(0.002, 0.01, BARS)
    returns = np.c_[market, np.roll(market, 1)] + noise(5, 2) / 10
    grids, data = {"close": closes(returns), "z": ranked(2)}, {"risk_free": 0, "benchmark": "S00"}
    assert doubted(verdict_on(grids, data=data, portfolio={"n": 1})) == ["stale_prices"]


def test_buying_bad_ticks_is_no_edge():
    close = closes(noise(6) / 2)
    for bar in range(30, BARS - 10, 37):
        close[bar, bar % 6] *= 0.7
    verdict = verdict_on({"close": close}, "-ret(close, 20)", costs={"bps": 0}, **AT_ONCE)
    assert verdict["outcome"] != "pass"
    assert verdict["checks"][0]["status"] == "pass"


@pytest.mark.parametrize(
    ("strategy", "sections", "changes"),
    [
        ("-close", {}, True),
        ("z", {"universe": {"where": "close > 45"}}, True),
        ({"model": "ridge", "features": ["close", "z"]}, {"evaluation": {"val_size": 400}}, True),
        ("log(close) - lag(log(close), 5)", {}, False),
        ({"score": "close - sma(close, 9)", "portfolio": {"rule": "threshold"}}, {}, False),
    ],
)
def test_picks_that_change_with_the_scale_of_a_price(strategy, sections, changes):
    verdict = verdict_on(planted(strength=0), strategy, **sections)
    assert doubted(verdict) == ["price_levels"] * changes


def test_levels_may_be_read_where_the_prices_are_as_traded():
    prices = {"path": saved(long_table(**planted(strength=0))), "adjusted": False}
    assert not doubted(verdict_on(planted(), "-close", data={"prices": prices}))


def test_what_is_taken_to_have_no_unit_is_unchanged_by_rescaling():
    grids = {"close": closes(noise(7, 3, 60)), "volume": 1e6 * closes(noise(8, 3, 60))}
    scale = np.array([0.25, 1, 8])
    scaled = {"close": grids["close"] * scale, "volume": grids["volume"] / scale}
    before, after = (study_of(long_table(**one)).dataset for one in (grids, scaled))
    for text, has_unit in {
        "close / sma(close, 5)": False,
        "rsi(close, 5) + zscore(volume, 5) + corr(close, volume, 9)": False,
        "rank(close * volume)": False,
        "close > lag(close, 1) and volume > 0": False,
        "rank(close)": True,
        "close > 50": True,
        "ret(close + 1, 2)": True,
        "std(volume, 5)": True,
    }.items():
        engines = (one.scorer.engine(range(60)) for one in (before, after))
        values = (one.grids([before.catalog.parse(text)], np.arange(60)) for one in engines)
        assert np.allclose(*values, equal_nan=True) != has_unit
        assert bool(with_units([before.catalog.parse(text)])) == has_unit


def test_the_best_of_many_screened_features_cannot_be_judged_together():
    rng = np.random.default_rng(9)
    columns = {f"f{n}": rng.normal(size=(BARS // 20, 8)).repeat(20, axis=0) for n in range(20)}
    lift = np.roll(sum(columns[f"f{n}"] for n in range(3)), 1, axis=0)
    prices = long_table(close=closes(noise(9, 8) + 0.0004 * lift))
    sections = STATED | {"data": {"risk_free": 0, "features": saved(long_table(**columns))}}
    early = {"early": {"score": "f0 + f1"}}
    backtest(prices, early, **sections)
    screen(config_of(prices, early, **sections), Options(), split="all")
    strategies = early | {"picked": {"score": "f0 + f1 + f2"}, "one": {"score": "f0"}}
    found = backtest(prices, strategies, **sections).verdict
    assert (found["n_trials"], found["screened_features"]) == (23, 20)
    assert [doubted(one) for one in found["strategies"]] == [[], ["screened_features"], []]
