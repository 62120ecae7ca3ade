"""A model that flips every bar."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from tests.support import backtest, long_table, random_closes, rows_of, saved, summary_of, weekdays


def run_predictions(scores, returns, *, bps=10, **portfolio):
    strategy = {
        "predictions": saved(long_table(score=scores)),
        "portfolio": {"rule": "threshold", **portfolio},
    }
    return backtest(long_table(fwd_ret=returns), {"model": strategy}, costs={"bps": bps})


def test_a_perfect_predictor_that_flips_every_bar_loses_to_its_costs():
    moves = np.tile([0.1, -0.1], 50)
    result = run_predictions(moves, moves, bps=600, enter=0.05)
    returns = result.table("returns")[-100:]
    assert_allclose(returns["gross"], 0.1)
    # A reversal pays 6% on what it closes, and 6% on what it opens with the rest.
    assert_allclose(returns["net"][1:-1:2], 1.1 * (1 - 0.06 * 0.9 / 1.1) / 1.06 - 1)
    assert_allclose(returns["net"][2:-1:2], 1.1 * (1 - 0.06) / 1.06 - 1)
    assert (1 + returns["gross"]).product() > 10_000
    assert summary_of(result, "model")["ann_return_net"] < 0
    assert any("even a correct prediction" in warning for warning in result.manifest["warnings"])
    assert summary_of(result, "model")["breakeven_bps"] < 600


def test_two_longs_trade_once_zero_is_flat_and_the_last_exit_is_charged():
    returns = run_predictions([0.1, 0.1, 0.0, 0.0, 0.1], [0.01, 0.02, 0.03, 0.04, 0.05]).table(
        "returns"
    )
    assert_allclose(returns["traded"], [1, 1, 0, 1, 1])
    assert_allclose(returns["gross"][-5:], [0.01, 0.02, 0, 0, 0.05])
    assert returns["cost"][-1] == pytest.approx(0.001)


def test_enter_defaults_to_the_round_trip():
    result = run_predictions([0.0019, 0.002, 0.0019, -0.002], [0.01] * 4)
    assert_allclose(result.table("returns")["gross"][-4:], [0, 0.01, 0, -0.01])


def test_a_lower_exit_cuts_the_turnover_of_a_noisy_signal():
    rng = np.random.default_rng(0)
    scores = 0.01 * np.sin(np.arange(500) / 20) + rng.normal(0, 0.004, 500)
    runs = (
        run_predictions(scores, rng.normal(0, 0.01, 500), enter=0.005, exit=e)
        for e in (0.005, 0.001)
    )
    tight, loose = (summary_of(result, "model")["ann_turnover"] for result in runs)
    assert loose < 0.6 * tight


@pytest.mark.parametrize(
    ("fill", "gross"), [("same_close", [0, 0.02, 0, 0]), (None, [0, 0, 0.03, 0])]
)
def test_a_prediction_earns_only_what_follows_it(fill, gross):
    strategy = {
        "predictions": saved(long_table(score=[1, 0, 0, 0])),
        "portfolio": {"rule": "threshold"},
    }
    result = backtest(
        long_table(ret=[0.01, 0.02, 0.03, 0.04]), {"m": strategy}, execution={"fill": fill}
    )
    assert_allclose(result.table("returns")["gross"], gross, atol=1e-15)


def test_all_strategies_are_judged_on_the_span_of_the_predictions():
    predictions = saved(long_table(weekdays(100)[30:60], score=np.ones((30, 2))))
    strategies = {"equal": {"portfolio": {"rule": "all"}}, "model": {"predictions": predictions}}
    result = backtest(long_table(close=random_closes(0, 100, 2)), strategies)
    assert (
        rows_of(result, "returns", "equal")["timestamp"].to_list() == weekdays(100)[30:60].tolist()
    )
    assert any("judged on that part" in warning for warning in result.manifest["warnings"])


def test_a_classifiers_probability_is_centred():
    prices = long_table(close=random_closes(0, 400, 1))
    sections = {"label": {"horizon": 1}, "evaluation": {"n_splits": 1, "val_size": 100}}
    model = {"m": {"model": "logistic", "features": ["ret_1d", "ret_5d"]}}
    with pytest.raises(InputError, match="not returns"):
        backtest(prices, model, portfolio={"rule": "threshold"}, **sections)
    result = backtest(prices, model, portfolio={"rule": "threshold", "enter": 0.01}, **sections)
    lead = result.table("scores")["score"].to_numpy() - 0.5
    wanted = np.where(np.abs(lead) >= 0.01, np.sign(lead), 0)
    moves = np.diff(prices["close"][-100:])
    assert set(wanted) == {-1, 0, 1}
    assert_allclose(np.sign(result.table("returns")["gross"][2:]), wanted[:-2] * np.sign(moves[1:]))
