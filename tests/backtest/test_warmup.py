"""Results start on the first bar on which every strategy can decide."""

import numpy as np
import pytest

from netedge.backtest.prepare import prepare, read_inputs
from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.workflows.options import Options
from netedge.workflows.sweep import sweep
from tests.support import backtest, config_of, long_table, random_closes, saved, weekdays

PRICES = long_table(close=random_closes(0, 400, 3))
DAYS = weekdays(400).astype(str).tolist()
SLOW = {"score": "ret(close, 30)"}


def study(strategy, warnings=None, prices=PRICES, **sections):
    experiment = load_config(config_of(prices, {"s": strategy}, **sections)).experiment
    warn = ([] if warnings is None else warnings).append
    return prepare(experiment, read_inputs(experiment, Progress()), warn)


def test_the_benchmark_and_every_strategy_start_with_the_slowest():
    close = [100, 120, 140, 160, 180, 200, 202, 210]
    strategies = {"slow": {"score": "ret(close, 5)"}, "fast": {"score": "close"}}
    free = {"costs": {"bps": 0}, "execution": {"fill": "same_close"}, "portfolio": {"n": 1}}
    result = backtest(long_table(close=close), strategies, **free)
    assert result.table("scorecard")["total_return"].to_list() == pytest.approx([0.05, 0.05])
    assert result.table("benchmark").height == 3
    assert result.manifest["study"]["warm_up"] == {"until": DAYS[5], "cause": "the score of slow"}


@pytest.mark.parametrize(
    ("strategy", "first"),
    [
        ({"score": "close"}, 0),
        ({"score": "rank(sma(ret(close, 5), 10)) - lag(close, 3)"}, 14),
        ({"score": "lag(close, 350)"}, 350),
        ({"score": "lag(close, 500)"}, 0),  # never ready
        ({"score": "log(ret(close, 3) - 10)"}, 3),  # ready, and chooses to have no score
        ({"score": "fill(ret(close, 30), ret(close, 2))"}, 2),
        ({"score": "close - sma(close, 10)", "portfolio": {"rule": "crossover"}}, 10),
        ({"portfolio": {"rule": "all", "weighting": "inverse_vol"}}, 20),
        ({"score": "close", "portfolio": {"target_vol": 0.1, "risk_window": 7}}, 7),
        ({"portfolio": {"rule": "all", "weighting": "sma(close, 4)"}}, 3),
    ],
)
def test_what_a_strategy_waits_for(strategy, first):
    assert study(strategy).validation == range(first, 400)


def test_the_universe_warms_up_but_may_then_choose_to_be_empty():
    where = "lag(close, 8) > 0 and x > 50"
    prices = long_table(close=np.ones(99), x=np.arange(99))
    found = study({"score": "close"}, prices=prices, universe={"where": where})
    assert (found.validation.start, found.warm_up.cause) == (8, "universe.where")


def test_events_are_waited_for_only_until_the_first():
    surprise = np.full((400, 3), np.nan)
    surprise[[12, 200], [0, 1]] = 1
    data = {"features": saved(long_table(surprise=surprise))}
    assert study({"score": "surprise"}, data=data).validation.start == 12
    assert study({"score": "fill(surprise, 0)"}, data=data).validation.start == 0


def test_a_given_start_wins_and_isolated_windows_are_left_alone():
    assert study(SLOW, evaluation={"start": DAYS[50]}).validation.start == 50
    assert study(SLOW, warnings := [], evaluation={"start": DAYS[4]}).validation.start == 4
    assert "time in cash" in warnings[0]
    folds = {"train_size": 20, "val_size": 20}
    assert study(SLOW, evaluation=folds).validation.start == 30
    assert study(SLOW, evaluation=folds | {"isolate_windows": True}).validation.start == 20
    with pytest.raises(InputError, match="no bars to judge"):
        study(SLOW, evaluation={"start": "2030-01-01"})


def test_tuned_variants_are_compared_on_the_same_bars():
    always = {
        "score": "lag(close, n) > 0",
        "portfolio": {"rule": "weights"},
        "tune": {"grid": {"params.n": [1, 90]}},
    }
    result = backtest(
        long_table(close=random_closes(0, 300, 1)), {"s": always}, evaluation={"val_size": 100}
    )
    # The first fold's training window is nearly all warm-up.
    assert result.manifest["study"]["warm_up"] == {"until": DAYS[200], "cause": "the tuning of s"}
    quick, slow = result.table("tuning")["in_sample"]
    assert quick == pytest.approx(slow)


@pytest.mark.parametrize(
    ("score", "grid"),
    [
        ("lag(close, n) > 0", {"params.n": [1, 40]}),
        ("x > 0", {"features.define.x": ["lag(close, 1)", "lag(close, 40)"]}),
    ],
)
def test_a_sweep_starts_with_its_slowest_variant(score, grid):
    strategy = {"score": score, "portfolio": {"rule": "weights"}}
    config = config_of(
        long_table(close=random_closes(0, 90, 1)),
        {"s": strategy},
        features={"define": {"x": "close"}},
    )
    result = sweep(load_config(config), grid, Options(use_cache=False))
    assert result.manifest["study"]["start"] == DAYS[40]
    quick, slow = result.table("sweep")["sharpe_net"]
    assert quick == pytest.approx(slow)


@pytest.mark.parametrize(
    ("step", "rebalance", "horizon"),
    [((7, "D"), "monthly", 4), ((30, "D"), "monthly", 1), ((1, "h"), "daily", 24)],
)
def test_the_default_horizon_follows_the_bars(step, rebalance, horizon):
    times = np.datetime64("2020-01-03", "us") + np.arange(100) * np.timedelta64(*step)
    sections = {"portfolio": {"rebalance": rebalance}, "execution": {"fill": "same_close"}}
    found = study({"score": "close"}, prices=long_table(times, close=np.ones(100)), **sections)
    assert found.experiment.label.horizon == horizon
