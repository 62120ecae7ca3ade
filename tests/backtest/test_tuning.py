import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from tests.support import backtest, long_table, random_closes, rows_of, summary_of, weekdays

CLOSE = random_closes(0, 400, 8)
DAYS = weekdays(401).astype(str)
FOLDS = {"n_splits": 2, "train_size": 200, "val_size": 80}
SECTIONS = {
    "evaluation": FOLDS,
    "portfolio": {"n": 2, "rebalance": "weekly"},
    "label": {"horizon": 5},
}


def tuned(strategy, grid, close=CLOSE, **tune):
    return backtest(
        long_table(close=close), {"t": strategy | {"tune": {"grid": grid, **tune}}}, **SECTIONS
    )


def sharpe_between(strategy, stop, **evaluation):
    sections = SECTIONS | {"evaluation": evaluation | {"holdout_start": DAYS[stop]}}
    return summary_of(backtest(long_table(close=CLOSE), {"s": strategy}, **sections), "s")[
        "sharpe_net"
    ]


def test_each_figure_is_that_of_a_run_on_its_window():
    table = tuned({"score": "ret(close, k)"}, {"params.k": [5, 20], "portfolio.n": [1, 3]}).table(
        "tuning"
    )
    for row in table.iter_rows(named=True):
        fixed = {"score": f"ret(close, {row['params.k']})", "portfolio": {"n": row["portfolio.n"]}}
        start = 240 + 80 * row["fold"]
        assert row["in_sample"] == pytest.approx(
            sharpe_between(fixed, start, n_splits=1, val_size=200)
        )
        assert row["out_of_sample"] == pytest.approx(
            sharpe_between(fixed, start + 80, n_splits=1, val_size=80)
        )
    assert table["chosen"].equals(
        table.select(pl.col("in_sample") == pl.max("in_sample").over("fold")).to_series()
    )


def test_a_model_is_judged_through_purged_inner_folds():
    model = {"model": "ridge", "features": ["ret_5d", "vol_10d"]}
    table = tuned(model, {"params.alpha": [1, 1e5]}).table("tuning").filter(fold=0)
    # Four parts of 50 bars; the first only trains. Features are warm before bar 40.
    for alpha, in_sample in table["params.alpha", "in_sample"].iter_rows():
        scores = []
        for start in (90, 140, 190):
            evaluation = {
                "n_splits": 1,
                "val_size": 50,
                "train_size": start - 40,
                "holdout_start": DAYS[start + 50],
            }
            sections = SECTIONS | {"evaluation": evaluation, "portfolio": {"rebalance": 1}}
            fold = backtest(
                long_table(close=CLOSE), {"m": model | {"params": {"alpha": alpha}}}, **sections
            )
            scores.append(fold.table("scores")["timestamp", "symbol", "score"])
        pl.concat(scores).write_parquet("inner.parquet")
        assert in_sample == pytest.approx(sharpe_between({"predictions": "inner.parquet"}, 240))


@pytest.mark.parametrize(
    "rule", [{"rule": "top_n"}, {"rule": "crossover"}, {"rule": "threshold", "exit": 0}]
)
def test_the_folds_are_joined_into_one_portfolio(rule):
    fixed = {"score": "ret(close, k)", "portfolio": rule}
    strategies = {
        "fixed": fixed | {"params": {"k": 9}},
        "tuned": fixed | {"tune": {"grid": {"params.k": [9]}}},
    }
    result = backtest(
        long_table(close=random_closes(0, 400, 8, ragged=True)), strategies, **SECTIONS
    )
    first, second = (rows_of(result, "returns", name).drop("strategy") for name in strategies)
    assert first.equals(second)


def test_each_fold_trades_its_own_choice():
    result = tuned({"score": "ret(close, 10)"}, {"portfolio.n": "1..6"}, random_closes(5, 400, 8))
    held = result.table("holdings").group_by("timestamp", maintain_order=True).len()["len"]
    chosen = result.table("tuning").filter("chosen")["portfolio.n"].to_list()
    assert chosen[0] != chosen[1]
    assert [held[0], held[-1]] == chosen


def test_ties_go_to_the_first_and_turnover_is_better_low():
    assert (
        tuned({"score": "close * k"}, {"params.k": [2, 1]}).table("tuning")["chosen"].to_list()
        == [True, False] * 2
    )
    table = tuned({"score": "ret(close, k)"}, {"params.k": [1, 30]}, metric="ann_turnover").table(
        "tuning"
    )
    assert table.filter("chosen")["params.k"].to_list() == [30, 30]


def test_a_window_is_flat_where_no_variant_has_a_metric():
    result = tuned({"score": "log(fill(lag(close, k), 0))"}, {"params.k": [250, 260]})
    assert result.table("tuning").filter("chosen")["fold"].to_list() == [1]
    gross = result.table("returns")["gross"].to_numpy()
    assert_allclose(gross[:80], 0)
    assert np.any(gross[80:])
    assert any("flat" in warning for warning in result.manifest["warnings"])


def test_the_terminal_describes_the_windows():
    text = (tuned({"score": "ret(close, k)"}, {"params.k": "2..9"}).path / "summary.md").read_text()
    assert "in and out of sample, by window" in text
    assert "2 windows: too few" in text


def test_inner_folds_that_purging_empties_are_blamed_on_tuning():
    strategy = {"model": "ridge", "features": ["ret_5d"]}
    with pytest.raises(InputError, match=r"cut into 41 parts.*lower inner_splits"):
        tuned(strategy, {"params.alpha": [1, 2]}, inner_splits=40)


def test_a_training_window_with_nobody_eligible_is_not_called_too_short():
    strategy = {"model": "ridge", "features": ["ret_5d"]}
    late = {"where": "lag(close, 300) > 0"}
    with pytest.raises(InputError, match="under two training rows are eligible"):
        backtest(long_table(close=CLOSE), {"r": strategy}, universe=late, **SECTIONS)
