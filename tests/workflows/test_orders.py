import json
from datetime import date, datetime
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import netedge
from netedge.config.load import load_config
from netedge.workflows.options import Options
from netedge.workflows.orders import Account, orders
from tests.execution.test_reference import random_bars
from tests.portfolio.test_properties import BASE, GROUPS, PORTFOLIOS
from tests.portfolio.trading import market, sectors, traded
from tests.support import backtest, bt, config_of, long_table, saved, weekdays, write_config

pytestmark = pytest.mark.filterwarnings("ignore::netedge.core.errors.StudyWarning")

NAN = np.nan
DAYS = weekdays(200)
RIDGE = {"model": "ridge", "features": ["x", "ret(close, 5)"]}
TUNED = RIDGE | {"tune": {"grid": {"portfolio.buffer": [0, 4], "portfolio.n": [2, 4]}}}


def weights_at(prices, portfolio, strategy, bar, **sections):
    sections |= {"portfolio": portfolio, "costs": {"bps": 0}}
    config = load_config(config_of(prices, {"s": strategy}, **sections))
    as_of = None if bar is None else datetime.fromisoformat(str(DAYS[bar]))
    run = orders(config, None, Account(1e6), Options(use_cache=False), as_of=as_of)
    weights = dict(run.table("targets")["symbol", "weight"].iter_rows())
    return np.array([weights.get(f"S{i:02}", 0) for i in range(12)]), run.manifest["account"]


@pytest.mark.parametrize(
    ("portfolio", "strategy"),
    [*((p, {"score": "x"}) for p in PORTFOLIOS), ({"max_turnover": 0.2}, TUNED)],
)
def test_a_past_rebalance_gives_the_backtests_weights(portfolio, strategy):
    prices = saved(long_table(**market(3, 200, ragged=True)))
    sections = {
        "data": sectors(*GROUPS),
        "evaluation": {"n_splits": 3, "val_size": 40},
        "label": {"horizon": 3},
        "execution": {"fill": "same_close"},
    }
    run = traded(prices, BASE | portfolio, strategy=strategy, **sections)
    bars = run.rows + run.simulation.windows[0].bars.start
    for fill in np.flatnonzero(np.isin(bars, run.simulation.decisions))[[1, -1]]:
        weights, facts = weights_at(prices, BASE | portfolio, strategy, bars[fill], **sections)
        assert facts["is_rebalance"]
        assert_allclose(weights, run.after[fill], atol=1e-14)


@pytest.mark.parametrize("execution", [{}, {"fill": "next_close"}, {"delay": 2}])
def test_the_last_bars_order_is_the_one_that_the_backtest_goes_on_to_fill(execution):
    prices, portfolio = long_table(**market(4, 200)), BASE | {"max_turnover": 0.2}
    run = traded(prices, portfolio, execution=execution)
    placed = 144 + execution.get("delay", 0)
    known = prices.filter(pl.col("timestamp") <= DAYS[placed])
    weights, facts = weights_at(known, portfolio, {"score": "x"}, None, execution=execution)
    fill = run.rows.tolist().index(placed + 1)
    assert (facts["is_rebalance"], facts["decided"]) == (True, str(DAYS[144]))
    assert_allclose(weights, run.after[fill], atol=1e-14)


@pytest.mark.parametrize(
    ("backtest", "longer"),
    [
        ({"n_splits": 2, "holdout_start": str(DAYS[140])}, {"n_splits": 4}),
        ({"n_splits": 1, "anchor": "start"}, {"n_splits": 4, "anchor": "start"}),
        ({"n_splits": 2, "holdout_start": str(DAYS[140]), "isolate_windows": True},
         {"n_splits": 4, "isolate_windows": True}),
    ],
)  # fmt: skip
def test_refits_and_state_carry_on_past_the_last_fold(backtest, longer):
    prices, sizes = saved(long_table(**market(5, 200))), {"train_size": 80, "val_size": 30}
    portfolio = BASE | {"trade_fraction": 0.5}
    strategy = TUNED | {"features": ["x"]}
    sections = {"label": {"horizon": 3}, "execution": {"fill": "same_close"}}
    run = traded(prices, portfolio, strategy=strategy, evaluation=sizes | longer, **sections)
    fills = run.simulation.log("fills")
    bar = int(fills["bar"][fills["bar"] < 199].max())
    last, expected = fills["bar"] == bar, np.zeros(12)
    expected[fills["symbol"][last].astype(int)] = fills["weight_after"][last]
    weights, facts = weights_at(
        prices, portfolio, strategy, bar, evaluation=sizes | backtest, **sections
    )
    assert facts["fold_start"] == str(DAYS[170])
    assert_allclose(weights, expected, atol=1e-14)


def test_a_fold_of_one_bar_can_be_fitted_and_tuned():
    evaluation = {"n_splits": 1, "val_size": 30, "holdout_start": str(DAYS[199])}
    prices, label = long_table(**market(5, 200)), {"horizon": 3}
    weights, facts = weights_at(
        prices, {"rebalance": 1}, TUNED, None, evaluation=evaluation, label=label
    )
    assert (facts["fold_start"], weights.sum()) == (str(DAYS[199]), pytest.approx(1))


def ordered(*arguments, bars=23, holdings=None, portfolio=None, strategy=None, last=None):
    """Bar 22 is 31 January. S00 and S01 are wanted, half each, at 30 and 70."""
    close = np.tile([30.0, 70, 10, 5], (bars, 1))
    close[-1] = last or close[-1]
    prices = long_table(close=close, adj_close=close / 2, x=np.tile([4, 3, 2, 1], (bars, 1)))
    config = config_of(
        prices,
        {"s": strategy or {"score": "x"}},
        portfolio={"n": 2} | (portfolio or {}),
        universe={"exclude": "S03"},
        costs={"bps": 10, "per_share": 0.01, "min_commission": 1},
    )
    if holdings:
        Path("held.csv").write_text(f"symbol,shares\n{holdings}\n")
        arguments += ("--holdings", "held.csv")
    return bt("orders", write_config(config), "--capital", 10_000, *arguments)


def shares(done):
    return {row["symbol"]: row["shares"] for row in json.loads(done.out)["orders"]}


def test_a_file_of_no_holdings_is_an_empty_account():
    assert shares(ordered("--json", holdings="\n")) == shares(ordered("--json"))


def test_whole_shares_and_their_cost_by_hand():
    done = ordered("--json", holdings="S00,40\nS00,6\nS02,10.5\nS03,7\nNA,1")
    said = json.loads(done.out)
    assert list(shares(done).items()) == [("S02", -10.5), ("S00", 120), ("S01", 71)]
    assert [row["cost"] for row in said["orders"]] == pytest.approx([1.105, 4.8, 5.97])
    assert said["account"]["cash_after"] == pytest.approx(10_000 - 4980 - 4970 - 11.875)
    assert said["account"]["outside_universe"] == {"NA": 1, "S03": 7}
    assert pl.read_csv(Path(said["run_dir"]) / "orders.csv")["side"].to_list()[0] == "sell"


def test_shorts_and_lots_round_towards_zero():
    done = ordered("--json", "--lot", 100, portfolio={"rule": "long_short", "n": 1, "gross": 1.1})
    assert shares(done) == {"S02": -500, "S00": 100}


def test_there_are_no_orders_between_rebalances_unless_asked_for():
    assert "is not a rebalance date" in ordered(bars=22).said
    assert shares(ordered("--json", bars=22)) == {}
    assert shares(ordered("--json", "--rebalance-now", bars=22)) == {"S00": 166, "S01": 71}


def test_a_stop_is_ordered_between_rebalances():
    stopped = {"bars": 10, "portfolio": {"stop_loss": 0.1}, "last": [20, 70, 10, 5]}
    assert shares(ordered("--json", holdings="S00,166\nS01,50", **stopped)) == {"S00": -166}
    assert "S00 has reached its stop_loss" in ordered(**stopped).said


def test_what_the_strategy_leaves_alone_is_traded_only_if_the_account_is_far_off():
    done = ordered("--json", holdings="S00,160\nS01,10", portfolio={"band": 0.05})
    assert shares(done) == {"S01": 61}


def test_a_halted_holding_gets_no_order():
    done = ordered("--json", holdings="S02,5", last=[30, 70, NAN, 5])
    assert "S02" not in shares(done)
    assert "No price or no volume on this bar, so no order: S02" in done.said


def test_it_shows_no_performance_and_is_no_trial():
    done = ordered()
    assert "is a rebalance date (rebalance: monthly, by weekdays)" in done.said
    assert not any(word in done.out.lower() for word in ("sharpe", "return", "profit"))
    assert {path.stem for path in Path("runs").rglob("*.*")} == {
        *("config", "manifest", "orders", "report", "summary", "targets")
    }


def test_old_data_is_called_stale_and_fresh_data_is_not():
    assert "The data is stale" in ordered().err
    assert "stale" not in ordered("--as-of", "2020-02-02").said
    assert "stale" in ordered("--as-of", "2020-02-03").err
    days = np.busday_offset(date.today(), np.arange(-5, 1), roll="forward")
    config = config_of(long_table(days, close=[10] * 6), {"s": {"score": "close"}})
    assert "stale" not in bt("orders", write_config(config), "--capital", 100).said


def test_predictions_that_end_early_do_not_sell_everything():
    done = ordered(strategy={"predictions": saved(long_table(score=np.ones((9, 3))))})
    assert done.status == 2
    assert "would sell everything" in done.said


@pytest.mark.parametrize(
    ("arguments", "holdings", "message"),
    [
        (["--strategy", "t"], None, "no strategy is called 't'"),
        (["--as-of", "2019-06-30"], None, "before the first order"),
        (["--as-of", "soon"], None, "expected a date"),
        (["--capital", "nan"], None, "expected a number above 0"),
        (["--holdings", "absent.csv"], None, "does not exist"),
        (["--cash", "5"], None, "not both"),
        ([], "S00,", "no number of shares"),
    ],
)
def test_bad_input_is_refused_and_saves_nothing(arguments, holdings, message):
    done = ordered(*arguments, holdings=holdings)
    assert (done.status, message in done.said, Path("runs").exists()) == (2, True, False)


def placed(strategy, held=None, *, close=(30, 70, 10), last=None, sections=None, **account):
    """After 23 bars without a move, the last of them on 31 January. Adjusted prices are half."""
    bars = np.tile(np.array(close, float), (4, 23, 1))
    bars[:, -1] = bars[:, -1] if last is None else np.transpose(last)
    fields = dict(zip(("close", "open", "high", "low"), bars, strict=True))
    rank, bar = np.meshgrid(-np.arange(len(close)), np.arange(23))
    prices = long_table(**fields, adj_close=bars[0] / 2, x=rank, bar=bar)
    config = config_of(prices, {"s": strategy}, **{"costs": {"bps": 0}, **(sections or {})})
    if held:
        Path("held.csv").write_text(f"symbol,shares\n{held}\n")
    return netedge.orders(config, holdings=held and "held.csv", cache=False, **account)


def rows(result, table, *columns):
    return result.table(table).with_columns(pl.col(pl.Float64).round(8))[columns].rows()


TOP_TWO = {"score": "x", "portfolio": {"n": 2}}


def test_cash_and_capital_are_two_ways_to_state_one_account():
    expected = [("S02", -100), ("S00", 156), ("S01", 71)]
    for account in ({"capital": 10_000}, {"cash": 8700}):
        result = placed(TOP_TWO, "S00,10\nS02,100", **account)
        assert rows(result, "orders", "symbol", "shares") == expected
        assert result.manifest["account"]["capital"] == 10_000


def test_the_holdings_files_own_cash_is_used_and_what_was_read_is_shown():
    result = placed(TOP_TWO, "S00,10\nCash,9700")
    assert rows(result, "orders", "symbol", "shares") == [("S00", 156), ("S01", 71)]
    summary = (result.path / "summary.md").read_text()
    assert summary.index("Line 2: long 10 S00") < summary.index("+156")
    assert "the holdings file has 9,700" in str(placed(TOP_TWO, "Cash,9700", cash=2e4).warnings)


@pytest.mark.parametrize(
    ("held", "account", "message"),
    [
        (None, {}, "size of the account is not known"),
        ("S00,10", {}, "does not give the account's cash"),
        ("S00,10", {"cash": -300}, "must be worth more than 0"),
        (None, {"cash": NAN}, "expected a finite number"),
    ],
)
def test_an_account_of_no_known_size_is_refused(held, account, message):
    with pytest.raises(netedge.InputError, match=message):
        placed(TOP_TWO, held, **account)


def test_the_lot_is_the_configs_and_the_targets_are_not_rounded_twice():
    result = placed(TOP_TWO, cash=1e6, sections={"capital": 9000, "account": {"lot": 100}})
    assert rows(result, "orders", "shares") == [(16_600,), (7100,)]


def test_stops_are_given_at_the_prices_that_are_traded():
    stops = {"stop_loss": 0.1, "trailing_stop": 0.2, "take_profit": 0.5, "max_hold": 30}
    strategy = {"entry": "x == 0", "short_entry": "x == -1", "portfolio": {"n": 2} | stops}
    last = [(30, 30, 40, 30), (70,) * 4, (10,) * 4]
    result = placed(strategy, "S00,100\nS01,-43", last=last, capital=6000)
    assert result.table("orders").is_empty()
    assert rows(
        result, "stops", "side", "shares", "stop", "target", "bars_left", "assumed_fill"
    ) == [
        ("sell", -100, 32, 45, 8, None),
        ("buy", 43, 77, 35, 8, None),
    ]


def test_a_holding_whose_stop_was_hit_within_a_bar_is_sold():
    strategy = {"score": "x", "portfolio": {"n": 2, "stop_loss": 0.1, "rebalance": "yearly"}}
    last = [(30, 30, 30, 26), (70,) * 4, (10,) * 4]
    result = placed(strategy, "S00,100\nS01,43", last=last, cash=0)
    assert rows(result, "orders", "symbol", "shares") == [("S00", -100)]
    assert rows(result, "stops", "symbol", "stop") == [("S01", 63)]


@pytest.mark.parametrize(
    ("key", "times", "kind", "expected"),
    [
        ("limit", 0.9, "limit", [(27, 222, 2), (63, 63, 2)]),
        ("stop_entry", 1.1, "stop", [(33, 181, 2), (77, 51, 2)]),
    ],
)
def test_resting_entries_can_all_be_paid_for(key, times, kind, expected):
    portfolio = {key: f"close * {times}", "good_for": 3, "n": 2, "size": 0.6, "stop_loss": 0.5}
    result = placed({"entry": "bar == 21", "score": "x", "portfolio": portfolio}, cash=10_000)
    assert set(result.table("orders")["type"]) == {kind}
    assert rows(result, "orders", "price", "shares", "good_for") == expected
    assert rows(result, "stops", "assumed_fill", "stop") == [(p, p / 2) for p, _, _ in expected]


@pytest.mark.parametrize("gross", [1, 2])
def test_a_halted_holding_takes_its_room_from_the_purchases(gross):
    strategy = {"score": "x", "portfolio": {"n": 2, "gross": gross}}
    last = [(30,) * 4, (70,) * 4, (NAN,) * 4]
    result = placed(strategy, "S02,580", last=last, capital=10_000)
    each = (gross * 10_000 - 5800) // 2
    assert rows(result, "orders", "shares") == [(each // 30,), (each // 70,)]


def test_a_holding_that_is_left_alone_takes_its_room_too():
    strategy = {"score": "x", "portfolio": {"n": 2, "band": 0.05}}
    result = placed(strategy, "S00,180", capital=10_000)
    assert rows(result, "orders", "symbol", "shares") == [("S01", 4600 // 70)]


def test_a_backtest_that_has_drifted_into_debt_does_not_make_the_account_borrow():
    close = np.c_[[10] * 3 + [30] * 5, [10] * 8]
    prices = long_table(close=close, x=np.c_[[1] * 8, [0] * 5 + [1] * 3])
    strategy = {"score": "x", "portfolio": {"rule": "threshold", "enter": 0.5}}
    result = netedge.orders(config_of(prices, {"s": strategy}), cash=10_000, cache=False)
    assert result.table("targets")["weight"].sum() > 1.2
    assert 0 <= result.manifest["account"]["cash_after"] < 40


def test_the_backtests_own_account_gets_the_backtests_own_orders():
    """To the share, on a ragged market, with shorts, lots and commissions."""
    bars = random_bars(1)
    strategy = {
        "entry": "close > open",
        "exit": "close < open",
        "short_entry": "close < 0.98 * open",
        "short_exit": "close > open",
        "score": "ret(close, 1)",
        "portfolio": {"n": 3, "size": 0.4, "trailing_stop": 0.05},
    }
    prices = saved(long_table(**{"close": bars.close, **vars(bars)}))
    sections = {
        "capital": 50_000,
        "account": {"lot": 5},
        "costs": {"min_commission": 2},
        "execution": {"fill": "same_close"},
    }
    run = backtest(prices, {"s": strategy}, **sections)
    trades, returns = run.table("trades"), run.table("returns")
    for day in trades.filter(reason="entry")["timestamp"].unique().sort()[3::9]:
        today = (pl.col("timestamp") == day) & pl.col("reason").is_in(["entry", "exit"])
        before = trades.filter(pl.col("timestamp") <= day, ~today)
        own = trades.filter(today).sort("symbol")
        result = netedge.orders(
            config_of(prices, {"s": strategy}, **sections),
            holdings=before.group_by("symbol").agg(pl.sum("shares").round(6)),
            capital=returns.filter(timestamp=day)["equity"][0] + own["fees"].sum(),
            as_of=day,
            cache=False,
        )
        assert sorted(rows(result, "orders", "symbol", "shares")) == [
            (symbol, round(shares)) for symbol, shares in own["symbol", "shares"].rows()
        ]
