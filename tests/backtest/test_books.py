"""Books, against plain pandas and against their own members."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.workflows.audit import audit
from netedge.workflows.holdout import holdout
from netedge.workflows.options import Options
from netedge.workflows.orders import Account, orders
from netedge.workflows.sweep import sweep
from tests.backtest.in_pandas import (
    assert_same,
    closes,
    held,
    month_ends,
    series_of,
    table_of,
    traded,
)
from tests.support import backtest, config_of, rows_of, saved, summary_of

CLOSE = closes(bars=300)
OPEN = CLOSE.shift(1).bfill() * np.exp(np.random.default_rng(1).normal(0, 0.005, CLOSE.shape))
BARS = table_of(
    CLOSE, open=OPEN, high=np.maximum(OPEN, CLOSE) * 1.005, low=np.minimum(OPEN, CLOSE) / 1.005
)
MIX = {"weights": {"SPY": 0.6, "AGG": 0.3}}
FAST = {"score": "ret(close, 5)", "portfolio": {"n": 2, "rebalance": 7}}
DIPS = {"entry": "ret(close, 2) < -0.02", "exit": "ret(close, 1) > 0.01", "portfolio": {"n": 1}}
BOOK = {"mix": MIX, "fast": FAST, "book": {"combine": {"mix": 0.7, "fast": 0.3}}}
FOLDS = {"evaluation": {"train_size": 100, "val_size": 60}, "label": {"horizon": 5}}
FRESH = Options(use_cache=False)


@pytest.mark.parametrize("delay", [0, 2])
def test_it_trades_to_the_sum_of_drifted_weights_whenever_a_member_trades(delay):
    run = traded(CLOSE, BOOK, execution={"fill": "same_close", "delay": delay})
    close = CLOSE.iloc[5:]

    def later(targets):
        places = close.index.get_indexer(targets.index) + delay
        return targets[places < len(close)].set_axis(close.index[places[places < len(close)]])

    mix = later(pd.DataFrame(MIX["weights"], month_ends(close).index.union(close.index[:1])))
    fast = later((CLOSE.pct_change(5).iloc[5::7].rank(axis=1, ascending=False) <= 2) / 2)
    total = 0.7 * held(close, mix)[1] + 0.3 * held(close, fast)[1]
    expected = held(close, total.loc[mix.index.union(fast.index)])[0]
    assert_same(series_of(run, "book")[delay:], expected)


@pytest.mark.parametrize("fill", ["next_open", "next_close"])
def test_a_book_of_one_is_its_member_with_no_further_delay(fill):
    Path("mine.py").write_text(
        "def decide(bar):\n"
        "    return {bar.symbols[bar.history('ret(close, 3)', 1)[-1].argmin()]: 0.8}\n"
    )
    members = {
        "dips": DIPS | {"portfolio": {"n": 1, "stop_loss": 0.02}},
        "tuned": FAST | {"tune": {"grid": {"portfolio.n": [1, 2]}}},
        "fitted": {"model": "ridge", "features": ["ret_5d"], "portfolio": {"n": 2}},
        "mine": {"portfolio": {"rule": "mine.py:decide"}},
    }
    books = {f"all {name}": {"combine": [name]} for name in members}
    books["nested"] = {"combine": ["all tuned"]}
    execution = {"fill": fill, "delay": 1, "stops": "close"}
    run = backtest(BARS, members | books, execution=execution, **FOLDS)
    for name in members:
        assert_same(series_of(run, f"all {name}"), series_of(run, name))
    assert_same(series_of(run, "nested"), series_of(run, "tuned"))


def test_a_stop_within_the_bar_is_followed_at_the_next_open():
    held_long = {"weights": {"SPY": 1}, "portfolio": {"stop_loss": 0.03, "rebalance": "yearly"}}
    run = backtest(BARS, {"own": held_long, "book": {"combine": ["own"]}})
    own, book = (rows_of(run, "trades", name).row(1, named=True) for name in ("own", "book"))
    next_day = CLOSE.index[CLOSE.index.get_loc(pd.Timestamp(own["timestamp"])) + 1]
    assert own["reason"] == "stop_loss"
    assert (pd.Timestamp(book["timestamp"]), book["weight_after"]) == (next_day, 0)
    assert book["price"] == pytest.approx(OPEN.loc[next_day, "SPY"])
    assert any("follows each at its next fill" in text for text in run.manifest["warnings"])


def test_opposite_members_cancel_and_all_their_costs_are_saved():
    timed = "0.5 * (ret(close, 5) > 0)"
    daily = {"portfolio": {"rebalance": "every_bar"}}
    strategies = {
        "long": {"weights": {"SPY": timed}, **daily},
        "short": {"weights": {"SPY": f"-{timed}"}, **daily},
        "book": {"combine": ["long", "short"]},
    }
    run = backtest(BARS, strategies)
    (netting,) = run.table("netting").to_dicts()
    apart = sum(series_of(run, name, "cost").mean() for name in ("long", "short")) * 252 / 2
    assert netting["cost"] == pytest.approx(0, abs=1e-12)
    assert netting["cost_saved"] == pytest.approx(apart)
    assert apart > 0.01
    pair = run.table("member_correlations").filter(member="long", other="short")
    expected = series_of(run, "long").corr(series_of(run, "short"))
    assert pair["correlation"].item() == pytest.approx(expected)
    assert "netting saved" in (run.path / "summary.md").read_text()


def test_its_own_dates_restore_the_shares_and_shared_keys_apply_once():
    strategies = {
        "stocks": {"weights": {"SPY": 1}},
        "bonds": {"weights": {"AGG": 1}},
        "book": {"combine": {"stocks": 0.6, "bonds": 0.4}, "portfolio": {"rebalance": "monthly"}},
        "mix": {"weights": {"SPY": 0.6, "AGG": 0.4}},
    }
    run = traded(CLOSE, strategies)
    assert_same(series_of(run, "book"), series_of(run, "mix"))
    run = traded(CLOSE, {"fast": FAST, "book": {"combine": ["fast"]}}, portfolio={"tranches": 3})
    assert_same(series_of(run, "book"), series_of(run, "fast"))


def test_the_last_bars_orders_are_those_that_the_backtest_goes_on_to_fill():
    fitted = {"model": "ridge", "features": ["ret_5d"], "portfolio": FAST["portfolio"]}
    strategies = {"mix": MIX, "fit": fitted, "book": {"combine": ["mix", "fit"]}}
    evaluation = {"train_size": 100, "val_size": 60, "anchor": "start"}
    sections = FOLDS | {
        "evaluation": evaluation,
        "execution": {"fill": "same_close", "delay": 1},
    }
    run = traded(CLOSE, strategies, **sections)
    day = rows_of(run, "trades", "fit")["timestamp"].unique().sort()[-3]
    expected = rows_of(run, "trades", "book").filter(timestamp=day, reason="rebalance")
    config = load_config(config_of(table_of(CLOSE[: str(day)]), strategies, **sections))
    placed = orders(config, "book", Account(1e6), FRESH)
    assert placed.manifest["account"]["is_rebalance"]
    found = dict(placed.table("targets").filter(pl.col("weight") != 0)["symbol", "weight"].rows())
    wanted = expected.filter(pl.col("weight_after") != 0)["symbol", "weight_after"]
    assert found == pytest.approx(dict(wanted.rows()))


def test_orders_refuse_a_member_whose_file_is_out_of_date():
    scores = table_of(CLOSE[:-5]).rename({"close": "score"})
    strategies = {
        "mine": {"predictions": saved(scores), "portfolio": {"n": 1, "rebalance": "every_bar"}},
        "book": {"combine": ["mine"]},
    }
    with pytest.raises(InputError, match="would sell everything"):
        orders(load_config(config_of(BARS, strategies)), "book", Account(1e6), FRESH)


def test_a_trial_goes_by_what_the_members_are_and_not_by_their_names():
    strategies = BOOK | {
        "again": FAST,
        "other": FAST | {"score": "ret(close, 4)"},
        "same": {"combine": {"again": 0.3, "mix": 0.7}},
        "changed": {"combine": {"other": 0.3, "mix": 0.7}},
    }
    trial = dict(traded(CLOSE[:60], strategies).table("trials")["strategy", "trial"].rows())
    assert trial.get("same", trial["book"]) == trial["book"] != trial["changed"]


def test_a_member_that_reads_the_future_taints_the_book_where_it_is_judged_alone():
    close = pd.concat([closes(seed, 120).add_suffix(str(seed)) for seed in range(3)], axis=1)
    prices = table_of(close, tip=close.pct_change().shift(-1).fillna(0))
    strategies = {
        "seer": {"score": "tip", "portfolio": {"n": 3, "rebalance": "every_bar"}},
        "book": {"combine": ["seer"]},
    }
    config = config_of(prices, strategies, evaluation={"holdout_start": "2020-02-03"})
    (verdict,) = holdout(load_config(config), "book", FRESH).verdict["strategies"]
    assert verdict["outcome"] == "cannot judge"


def test_shares_can_be_swept_and_tuned_and_an_audit_finds_nothing():
    strategies = {"fast": FAST, "dips": DIPS, "book": {"combine": {"dips": 0.7, "fast": 0.3}}}
    config = load_config(config_of(BARS.head(400), strategies))
    audited = audit(config, FRESH)
    assert audited.table("findings").is_empty()
    rows = rows_of(sweep(config, {"combine.fast": [0, 0.3]}, FRESH), "sweep", "book")
    assert rows["sharpe_net"][1] == pytest.approx(summary_of(audited, "book")["sharpe_net"])
    assert rows["sharpe_net"][0] != rows["sharpe_net"][1]

    tuned = {"combine": {"mix": 0.7, "fast": 0}, "tune": {"grid": {"combine.fast": [0.3]}}}
    run = backtest(BARS, BOOK | {"tuned": tuned}, **FOLDS)
    assert_same(series_of(run, "tuned"), series_of(run, "book"))


@pytest.mark.parametrize(
    ("book", "said"),
    [
        ({"combine": ["mixx"]}, "Did you mean 'mix'"),
        ({"combine": ["book"]}, "a cycle"),
        ({"combine": {"mix": 50}}, "0.6 for 60%"),
        ({"combine": {"mix": 0}}, "every share"),
        ({"combine": []}, "at least one"),
        ({"combine": ["mix"], "score": "close"}, "takes no score"),
        ({"combine": ["mix"], "portfolio": {"rule": "all"}}, "takes no other"),
        ({"portfolio": {"rule": "combine"}}, "go together"),
    ],
)
def test_bad_books_are_refused(book, said):
    with pytest.raises(InputError, match=said):
        load_config(config_of("prices.csv", {"mix": MIX, "book": book}))
