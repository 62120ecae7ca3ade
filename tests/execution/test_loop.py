from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from netedge.portfolio.settings import RULES
from tests.execution.by_hand import account_by_hand
from tests.portfolio.trading import traded as trade
from tests.support import backtest, long_table, random_closes, rows_of, saved, summary_of

FILLS = ["same_close", "next_close", "next_open"]
EQUAL = {"equal": {"portfolio": {"rule": "all"}}}
ONCE = {"rebalance": 1000}
AT_CLOSE = {"fill": "same_close"}
FREE = {"bps": 0}
NAN = np.nan


def ragged_market(seed):
    rng = np.random.default_rng(seed)
    close = random_closes(seed, 120, 8, ragged=True)
    score = rng.normal(size=close.shape)
    return close, close * np.exp(rng.normal(0, 0.01, close.shape)), score + 0 * close


def top_weights(score, n):
    best = [i for i in np.argsort(-score, kind="stable") if not np.isnan(score[i])][:n]
    return np.isin(np.arange(len(score)), best) / len(best)


def series(result, strategy, *columns):
    return rows_of(result, "returns", strategy).select(columns).to_numpy().T


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize(("seed", "every", "rate"), [(0, 1, 0.0), (1, 3, 0.05), (2, 10, 0.0)])
def test_top_n_with_gaps_and_endings_matches_shares_and_cash(fill, seed, every, rate):
    close, open_, score = ragged_market(seed)
    result = backtest(
        long_table(close=close, open=open_, x=score),
        {"top": {"score": "x"}},
        data={"risk_free": rate},
        portfolio={"n": 4, "rebalance": every},
        costs=FREE,
        execution={"fill": fill, "liquidate_at_end": seed != 2},
    )
    expected = account_by_hand(
        close,
        lambda bar: None if bar % every else top_weights(score[bar], 4),
        fill=fill,
        open_=open_,
        rate=rate / 252,
        liquidate=seed != 2,
    )
    assert_allclose(series(result, "top", "gross", "traded"), expected, atol=1e-12)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("seed", range(3))
def test_positions_that_are_left_alone_match_shares_and_cash(fill, seed):
    close, open_, score = ragged_market(seed)
    priced = ~np.isnan(close)
    wanted, held = np.zeros((2, close.shape[1]))

    @cache
    def targets(bar):
        for i in np.flatnonzero(priced[bar]):
            stays = wanted[i] * score[bar, i] > 0.2
            wanted[i] = np.sign(score[bar, i]) if abs(score[bar, i]) >= 1 else wanted[i] * stays
        change = (wanted != held) & priced[bar]
        filled = change & priced[bar + (fill != "same_close")]
        held[filled] = wanted[filled]
        return np.where(change, wanted / priced[bar].sum(), NAN)

    result = backtest(
        long_table(close=close, open=open_, x=score),
        {"t": {"score": "x", "portfolio": {"rule": "threshold", "enter": 1, "exit": 0.2}}},
        execution={"fill": fill},
        costs=FREE,
    )
    expected = account_by_hand(close, targets, fill=fill, open_=open_, scale=False)
    assert_allclose(series(result, "t", "gross", "traded"), expected, atol=1e-12)


@pytest.mark.parametrize("rule", [{"rule": "top_n", "n": 3}, {"rule": "threshold", "enter": 0.7}])
def test_asking_one_decision_at_a_time_changes_nothing(monkeypatch, rule):
    close, open_, score = ragged_market(5)
    prices, strategies = long_table(close=close, open=open_, x=score), {"s": {"score": "x"}}
    at_once = backtest(prices, strategies, portfolio=rule | {"rebalance": 2})
    monkeypatch.setattr(RULES[rule["rule"]].settings, "reads_book", True)
    stepped = backtest(prices, strategies, portfolio=rule | {"rebalance": 2})
    assert stepped.table("returns").equals(at_once.table("returns"))


def test_going_back_to_equal_weights_is_turnover():
    prices = long_table(close=[[100, 100], [120, 80], [120, 80]])
    result = backtest(prices, EQUAL, portfolio={"rebalance": 1}, execution=AT_CLOSE)
    traded, cost = series(result, "equal", "traded", "cost")
    assert_allclose(traded, [1, 0.2, 1])
    # The first purchase is of what its own cost leaves. Later, 20% of equity changes hands.
    assert_allclose(cost, [0.001 / 1.001, 0.0002, 0.001])


@pytest.mark.parametrize(("drift", "total"), [(True, 0.1), (False, 0.0)])
def test_a_short_is_held_or_reset(drift, total):
    result = backtest(
        long_table(close=[100, 120, 90]),
        {"short": {"score": "-1", "portfolio": {"rule": "threshold"}}},
        execution=AT_CLOSE | {"drift": drift},
    )
    assert np.prod(1 + series(result, "short", "gross")) - 1 == pytest.approx(total)


def test_constant_weights_with_fills_at_the_open():
    prices = long_table(close=[[10, 10], [11, 12], [12, 9]], open=[[10, 10], [10, 8], [11, 15]])
    result = backtest(prices, EQUAL, portfolio={"rebalance": 1}, execution={"drift": False})
    overnight, day = (0 + 0.25) / 2, (12 / 11 + 9 / 15) / 2 - 1
    assert_allclose(series(result, "equal", "gross")[0], [0, 0.3, (1 + overnight) * (1 + day) - 1])
    assert_allclose(series(result, "equal", "traded")[0], [0, 1, 1])


def test_a_signal_from_mondays_close_is_filled_at_tuesdays_open():
    prices = long_table(close=[100, 110, 99], open=[100, 110, 99])
    assert_allclose(series(backtest(prices, EQUAL), "equal", "gross")[0], [0, 0, -0.1])


def test_a_delay_moves_the_fill():
    prices = long_table(close=[100, 110, 99, 108.9, 108.9])
    result = backtest(prices, EQUAL, execution={"delay": 1})
    assert_allclose(
        series(result, "equal", "gross", "traded"), [[0, 0, 0, 0.1, 0], [0, 0, 1, 0, 1]]
    )


def test_an_ended_holding_turns_to_cash_for_free():
    close = np.array([[10, 20], [11, 20]] + [[12, NAN]] * 6)
    result = backtest(long_table(close=close), EQUAL, portfolio=ONCE, execution=AT_CLOSE)
    gross, traded = series(result, "equal", "gross", "traded")
    assert np.prod(1 + gross) == pytest.approx(1.1)
    assert traded[-1] == pytest.approx(60 / 110)


@pytest.mark.parametrize("every", [1000, 2])
@pytest.mark.parametrize("loss", [NAN, -0.3])
def test_an_ended_fwd_ret_holding_takes_its_delisting_return_and_earns_interest(loss, every):
    ahead, delisting = np.zeros((8, 2)), np.full((8, 2), NAN)
    ahead[:, 1], delisting[1, 1] = [0, 0.2] + [NAN] * 6, loss
    weights = saved(long_table(weight=[[0, 1]]))
    gross = trade(
        long_table(fwd_ret=ahead, delisting_return=delisting).fill_nan(None),
        strategy={"weights": weights, "portfolio": {"rebalance": every}},
        data={"risk_free": 0.252},
    ).gross
    assert_allclose(gross[:2], [0, 1.2 * (1 + np.nan_to_num(loss)) - 1], atol=1e-15)
    assert_allclose(gross[4:], 0.001)


def test_a_halted_holding_takes_the_last_exit():
    close = np.array([[10, 20], [11, 20]] + [[12, NAN]] * 5)
    result = backtest(long_table(close=close), EQUAL, portfolio=ONCE, execution=AT_CLOSE)
    assert series(result, "equal", "traded")[0, -1] == pytest.approx(1)


def test_ruin_ends_the_series_and_voids_its_ratios():
    result = backtest(
        long_table(close=[100, 150, 250, 100, 50]),
        {"short": {"score": "-1", "portfolio": {"rule": "threshold"}}},
        execution=AT_CLOSE,
    )
    gross, net, traded = series(result, "short", "gross", "net", "traded")
    assert_allclose(gross, [0, -0.5, -1, 0, 0])
    assert_allclose(net[2:], [-1, 0, 0])
    assert_allclose(traded, [1, 0, 0, 0, 0])
    summary = summary_of(result, "short")
    assert (summary["sharpe_net"], summary["ann_return_net"]) == (None, None)
    assert summary["max_drawdown_net"] == -1
    assert "Ruined on 2020-01-03" in summary["notes"]


@pytest.mark.parametrize("drift", [True, False])
def test_nothing_is_bought_at_the_close_that_brings_ruin(drift):
    prices = long_table(close=[[10, 10], [4, 10], [4, 10]], x=[[2, 1], [1, 2], [1, 2]])
    portfolio, execution = {"n": 1, "gross": 2, "rebalance": 1}, AT_CLOSE | {"drift": drift}
    result = backtest(prices, {"s": {"score": "x"}}, portfolio=portfolio, execution=execution)
    assert_allclose(series(result, "s", "gross", "traded"), [[0, -1, 0], [2, 0, 0]])


def test_decisions_and_fills_step_round_thin_bars():
    close = random_closes(0, 30, 5)
    close[22, 1:] = close[-1, 1:] = NAN  # 31 January, and the last bar
    result = backtest(long_table(close=close), {"s": {"score": "close"}}, portfolio={"n": 5})
    days = {
        t: result.table(t)["timestamp"].unique().sort().cast(pl.String)
        for t in ("scores", "trades")
    }
    assert days["scores"].to_list() == ["2020-01-01", "2020-01-30", "2020-02-10"]
    assert days["trades"].to_list() == ["2020-01-02", "2020-02-03", "2020-02-10"]
    assert sum("thin" in warning for warning in result.manifest["warnings"]) == 2


@pytest.mark.parametrize("fill", FILLS)
def test_holdings_profits_compound_to_the_gross_return(fill):
    close, open_, score = ragged_market(7)
    prices = long_table(close=close, open=open_, x=score)
    result = backtest(prices, {"s": {"score": "x"}}, portfolio={"n": 4}, execution={"fill": fill})
    by_fill = result.table("holdings").group_by("timestamp").agg(pl.sum("profit"))
    assert (1 + by_fill["profit"]).product() == pytest.approx(
        np.prod(1 + series(result, "s", "gross"))
    )


def test_a_short_that_is_added_to_is_valued_at_the_last_price():
    """From 1,000 in cash: short 2 at 100 and 1 more at 110, which ends at 90."""
    weights = saved(long_table(weight=[-200 / 1000, -330 / 980]))
    strategy = {"weights": {"path": weights, "max_age": 5}}
    result = backtest(long_table(close=[100, 110, 90]), {"s": strategy}, execution=AT_CLOSE)
    assert 1000 * (1 + result.table("returns")["gross"]).product() == pytest.approx(1040)
