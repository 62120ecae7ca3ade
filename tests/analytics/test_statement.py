"""The money figures: against shares and cash kept by hand, and against each other."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.support import backtest, long_table, random_closes, rows_of, saved, weekdays

FILLS = ["same_close", "next_close", "next_open"]
AT_CLOSE = {"fill": "same_close"}
SIGN = {"rule": "threshold", "enter": 0.5}
STRATEGIES = {
    "top": {"score": "x", "portfolio": {"n": 3, "rebalance": 4}},
    "sign": {"score": "x", "portfolio": {"rule": "threshold", "enter": 0.8, "exit": 0.1}},
}
NAN = np.nan


def card_of(result, strategy):
    return rows_of(result, "scorecard", strategy).row(0, named=True)


def ragged(seed):
    rng = np.random.default_rng(seed)
    close = random_closes(seed, 120, 8, ragged=True)
    opens = close * np.exp(rng.normal(0, 0.01, close.shape))
    return {"close": close, "open": opens, "x": rng.normal(size=close.shape)}


def assert_reconciles(result, strategy, capital=1e6):
    card, net = card_of(result, strategy), rows_of(result, "returns", strategy)["net"]
    symbols, trips, periods, folds = (
        rows_of(result, table, strategy)
        for table in ("symbol_profits", "round_trips", "period_returns", "scorecard_folds")
    )
    totals = [
        card["pnl"],
        capital * card["total_return"],
        symbols["profit"].sum() + card["interest"] - card["fees"],
        trips["pnl"].sum() + card["interest"],
        periods.drop_nulls("month")["pnl"].sum(),
        periods.filter(pl.col("month").is_null())["pnl"].sum(),
        folds["pnl"].sum(),
    ]
    assert_allclose(totals, capital * ((1 + net).product() - 1), atol=1e-10 * capital)
    assert_allclose([trips["fees"].sum(), folds["fees"].sum()], card["fees"], atol=1e-10 * capital)
    assert trips.height == card["n_trades"] == folds["n_trades"].sum()


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("drift", [True, False])
@pytest.mark.parametrize("isolated", [True, False])
def test_money_adds_up(fill, drift, isolated):
    result = backtest(
        long_table(**ragged(1)),
        STRATEGIES,
        data={"risk_free": 0.3},
        evaluation={"train_size": 20, "val_size": 25, "isolate_windows": isolated},
        execution={"fill": fill, "drift": drift, "liquidate_at_end": drift != isolated},
        costs={"bps": 30},
    )
    for strategy in STRATEGIES:
        assert_reconciles(result, strategy)


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("drift", [True, False])
def test_money_adds_up_with_every_cost_term_and_stops(fill, drift):
    market = ragged(6)
    rates = np.random.default_rng(6).normal(0, 0.002, (120, 8))
    costs = {"half_spread_bps": "20 + x", "per_share": 0.01, "min_commission": 50}
    costs |= {"borrow_bps": "900 + 50 * x", "financing_bps": 500}
    levered = {"rule": "long_short", "n": 2, "gross": 3, "rebalance": 7, "stop_loss": 0.03}
    result = backtest(
        long_table(**market),
        {"levered": {"score": "x", "portfolio": levered}},
        execution={"fill": fill, "drift": drift},
        costs={**costs, "funding": saved(long_table(rate=rates))},
    )
    assert result.table("returns").select(pl.col("^cost_.*$").abs().sum()).to_numpy().all()
    assert_reconciles(result, "levered")


def test_each_symbol_bears_its_own_costs():
    prices = long_table(close=np.full((3, 2), 10.0), x=[[1, -1]] * 3)
    costs = {"bps": 0, "half_spread_bps": {"S00": 100, "S01": 0}, "borrow_bps": 25_200}
    strategies = {"s": {"score": "x", "portfolio": SIGN}}
    result = backtest(prices, strategies, capital=1000, execution=AT_CLOSE, costs=costs)
    # Half of equity a side: the long pays 1% to enter and to leave, and the short 1% a bar.
    fees = result.table("symbol_profits").sort("symbol")["fees"]
    assert_allclose(fees, [2 * 5 / 1.005] * 2)


@pytest.mark.parametrize("drift", [True, False])
def test_money_adds_up_on_a_file_of_forward_returns(drift):
    market = ragged(2)
    ahead = np.random.default_rng(2).normal(0, 0.02, market["x"].shape) + 0 * market["close"]
    result = backtest(
        long_table(fwd_ret=ahead, x=market["x"]),
        STRATEGIES,
        data={"risk_free": 0.3},
        execution={"drift": drift},
    )
    for strategy in STRATEGIES:
        assert_reconciles(result, strategy)


@pytest.mark.parametrize("fill", ["next_close", "next_open"])
def test_profit_by_symbol_matches_shares_and_cash(fill):
    market, rate, bps = ragged(3), 0.2 / 252, 0.003
    result = backtest(
        long_table(**market),
        STRATEGIES,
        data={"risk_free": 0.2},
        execution={"fill": fill, "liquidate_at_end": False},
        costs={"bps": 30},
    )
    close, days = market["close"], weekdays(120).tolist()
    for strategy in STRATEGIES:
        trades = rows_of(result, "trades", strategy)
        shares, price, profit, fees = np.zeros(8), np.ones(8), np.zeros(8), np.zeros(8)
        cash, interest, held = 1e6, 0.0, []
        for bar, day in enumerate(days):
            interest, cash = interest + cash * rate, cash * (1 + rate)
            if bar == 80:  # the third symbol's prices have ended
                cash, shares[2] = cash + shares[2] * price[2], 0
            for moment in ("open", "close"):
                now = np.where(np.isnan(close[bar]), price, market[moment][bar])
                profit, price = profit + shares * (now - price), now
                fills = trades.filter(pl.col("reason") != "delisting", timestamp=day)
                for row in fills.iter_rows(named=True) if fill == f"next_{moment}" else ():
                    at = int(row["symbol"][1:])
                    value = row["shares"] * price[at]
                    shares[at] = round(shares[at] + row["shares"], 8)
                    fees[at] += abs(value) * bps
                    cash -= value + abs(value) * bps
            held.append(np.count_nonzero(abs(shares) > 1e-5))
        table, card = rows_of(result, "symbol_profits", strategy), card_of(result, strategy)
        assert_allclose(table.sort("symbol")["profit", "fees"].to_numpy().T, [profit, fees])
        assert card["interest"] == pytest.approx(interest)
        assert card["mean_holdings"] == pytest.approx(np.mean(held))
        assert (card["max_holdings"], card["n_open_trades"]) == (max(held), held[-1])


def test_an_open_trade_counts_in_the_profit():
    prices = long_table(close=[100, 105, 105, 103], x=[1, 0, 1, 1])
    result = backtest(
        prices,
        {"s": {"score": "x", "portfolio": SIGN}},
        capital=1000,
        execution={**AT_CLOSE, "liquidate_at_end": False},
        costs={"bps": 0},
    )
    trips, card = result.table("round_trips"), card_of(result, "s")
    assert_allclose(trips["pnl"], [50, -20])
    assert trips["open", "bars"].rows() == [(False, 1), (True, 1)]
    expected = {"total_return": 0.03, "win_rate": 0.5, "profit_factor": 2.5, "mean_win": 0.05}
    expected |= {"mean_loss": -2 / 105, "mean_aum": 1032.5, "time_in_market": 0.75}
    assert {name: card[name] for name in expected} == pytest.approx(expected)


def test_a_flip_shares_its_fee_between_the_two_trips():
    prices = long_table(close=[100, 110, 99], x=[1, -1, -1])
    strategies = {"s": {"score": "x", "portfolio": SIGN}}
    result = backtest(prices, strategies, capital=1000, execution=AT_CLOSE, costs={"bps": 100})
    # 1% a side: 1,000 buys 990.10, which grows by 10%. What is left goes short, and gains 10%.
    long = 1000 / 1.01
    short = long * 1.1 * 0.99 / 1.01
    trips = result.table("round_trips")
    assert trips["side"].to_list() == [1, -1]
    assert_allclose(trips["fees"], [0.021 * long, 0.019 * short])
    assert_allclose(trips["pnl"], [0.079 * long, 0.081 * short])
    assert_allclose(trips["return"], [0.079, 0.081])


@pytest.mark.parametrize("fill", FILLS)
@pytest.mark.parametrize("drift", [True, False])
def test_ruin_loses_the_capital_and_no_more(fill, drift):
    market = ragged(5)
    market["close"][50:, 4] *= 100
    market["open"][50:, 4] *= 100
    market["x"][:, 4] = -1
    result = backtest(
        long_table(**market),
        {"sign": STRATEGIES["sign"]},
        data={"risk_free": 0.1},
        evaluation={"train_size": 20, "val_size": 25, "isolate_windows": fill == "next_close"},
        execution={"fill": fill, "drift": drift},
    )
    assert_reconciles(result, "sign")
    card, folds = card_of(result, "sign"), result.table("scorecard_folds")
    assert card["pnl"] == pytest.approx(-1e6)
    assert (card["sharpe_low"], card["n_open_trades"]) == (None, 0)
    assert result.table("round_trips")["exit"].max() == weekdays(51)[-1].item()
    assert folds["sharpe_net"].is_null().to_list() == [False, True, True, True]
    assert "ruined earlier" in folds["notes"][2]


def test_costs_that_take_everything_are_ruin():
    prices = long_table(close=[100, 101, 102, 103, 104], x=[1, -1, 1, -1, 1])
    strategies = {"s": {"score": "x", "portfolio": SIGN}}
    result = backtest(prices, strategies, execution=AT_CLOSE, costs={"min_commission": 4e5})
    assert card_of(result, "s")["total_return"] == -1
    assert result.table("returns")["equity"][2:].to_list() == [0, 0, 0]


def test_trades_are_still_judged_when_equity_has_decayed_to_nothing():
    swing = np.resize([1, -1], 3000)
    prices = long_table(close=100 + swing, x=swing)
    strategies = {"s": {"score": "x", "portfolio": SIGN}}
    result = backtest(prices, strategies, execution=AT_CLOSE, costs={"bps": 2000})
    returns = result.table("round_trips")["return"]
    assert returns[-3] == pytest.approx(returns[2])


def test_profit_goes_to_the_group_that_a_symbol_was_in_at_the_time():
    close = np.array([[100, 100], [110, 100], [121, 100], [145.2, 90], [145.2, 90]])
    days = weekdays(5)
    groups = pl.DataFrame({"timestamp": days[[0, 2]], "symbol": "S00", "sector": ["old", "new"]})
    result = backtest(
        long_table(close=close),
        {"equal": {"portfolio": {"rule": "all", "rebalance": 1}}},
        capital=100,
        data={"groups": saved(groups)},
        execution=AT_CLOSE,
        costs={"bps": 0},
    )
    by_group = dict(result.table("group_profits")["group", "pnl"].rows())
    assert by_group == pytest.approx({"new": 11.025, "old": 10.25, None: -5.5125})


def test_a_delisting_ends_the_trip_at_its_loss():
    close = np.full((12, 2), 10.0)
    close[3:, 1] = NAN
    prices = long_table(close=close).with_columns(
        delisting_return=pl.when(symbol="S01", timestamp=weekdays(3)[2].item()).then(-0.3)
    )
    strategies = {"equal": {"portfolio": {"rule": "all", "rebalance": 100}}}
    result = backtest(prices, strategies, capital=100, execution=AT_CLOSE, costs={"bps": 0})
    trip = result.table("round_trips").row(0, named=True)
    assert (trip["symbol"], trip["exit"], trip["open"]) == ("S01", weekdays(4)[3].item(), False)
    assert (trip["pnl"], trip["return"]) == pytest.approx((-15, -0.3))
