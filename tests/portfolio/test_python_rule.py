"""A rule in Python: what it is shown, what is made of its answers, and what it cannot know."""

import json
import re
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import netedge
from netedge.backtest.prepare import prepare, read_inputs
from netedge.backtest.result import backtest as trade_all
from netedge.backtest.runner import Resources, Runner
from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.runtime.cache import MemoryCache
from netedge.runtime.tasks import LocalExecutor
from netedge.runtime.user_code import UserCode, name_object
from netedge.verdict.trials import Identities
from tests.support import backtest, bt, config_of, long_table, random_closes, weekdays, write_config

pytestmark = pytest.mark.filterwarnings("ignore::netedge.StudyWarning")

CLOSE = random_closes(3, 80, 5)
BEST_TWO = """
    import numpy as np

    def decide(bar, window):
        gain = bar.history("ret(close, window)", 1)[0]
        best = [i for i in np.argsort(-gain)[:2] if np.isfinite(gain[i]) and bar.eligible[i]]
        return {bar.symbols[i]: 1 / len(best) for i in best}
"""
FOLDS = {"train_size": 30, "val_size": 15, "anchor": "start"}
SEEN = []


def written(code: str, name: str = "mine.py") -> str:
    Path(name).write_text(dedent(code))
    return f"{Path(name).absolute()}:decide"


def results(strategies, close=CLOSE, **sections):
    experiment = load_config(config_of(long_table(close=close), strategies, **sections)).experiment
    progress = Progress()
    study = prepare(experiment, read_inputs(experiment, progress), progress.warn)
    return list(trade_all(Runner(study, Resources(LocalExecutor(), MemoryCache(None), progress))))


def alone(rule, close=CLOSE, params={}, portfolio={}, **sections):  # noqa: B006
    strategy = {"params": params, "portfolio": {"rule": rule, **portfolio}}
    return results({"mine": strategy}, close, **sections)[0]


def equity(result):
    return 1_000_000 * np.cumprod(1 + result.simulation.performance.net[0])


@pytest.mark.parametrize(
    ("shared_keys", "execution"),
    [
        ({}, {}),
        ({"rebalance": "weekly"}, {"fill": "same_close"}),
        ({"rebalance": 1}, {"delay": 2}),
        ({"rebalance": 10, "stop_loss": 0.02, "cooldown": 3}, {}),
        ({"max_weight": 0.3, "max_turnover": 0.2}, {}),
    ],
)
def test_it_trades_as_the_built_in_rule_that_it_imitates(shared_keys, execution):
    keys = {"rebalance": "every_bar", **shared_keys}
    mine, built_in = results(
        {
            "mine": {"params": {"window": 5}, "portfolio": {"rule": written(BEST_TWO), **keys}},
            "top": {"score": "ret(close, 5)", "portfolio": {"n": 2, **keys}},
        },
        execution=execution,
    )
    assert len(mine.simulation.log("fills")["bar"]) > 10
    np.testing.assert_allclose(equity(mine), equity(built_in), rtol=1e-12)


def test_a_tuned_rule_chooses_and_trades_as_the_built_in_one():
    tune = {"grid": {"params.window": [2, 4, 6]}}
    own = {"rule": written(BEST_TWO), "warm_up": "ret(close, window)"}
    mine, built_in = results(
        {
            "mine": {"tune": tune, "portfolio": own},
            "top": {"tune": tune, "score": "ret(close, window)", "portfolio": {"n": 2}},
        },
        portfolio={"rebalance": "every_bar"},
        evaluation=FOLDS,
        execution={"delay": 2},
    )
    assert (
        len({one.variants[0].portfolio.arguments["window"] for one in mine.schedule.segments}) > 1
    )
    np.testing.assert_allclose(equity(mine), equity(built_in), rtol=1e-12)


@pytest.mark.parametrize("delay", [0, 2])
def test_a_bar_shows_its_own_close_and_nothing_later(delay):
    rule = written("""
        import json

        def decide(bar):
            past = bar.history("close", 3)
            arrays = past, bar.scores, bar.weights, bar.eligible
            assert all(array.base is None for array in arrays)
            with open("seen.jsonl", "a") as file:
                seen = [str(bar.timestamp.date()), past.tolist(), bar.scores.tolist(), bar.equity]
                print(json.dumps([*seen, bar.weights[0]]), file=file)
            past[:] = bar.scores[:] = 0
            return None if bar.weights.any() else {"S00": 0.5}
    """)
    strategy = {"score": "2 * close", "portfolio": {"rule": rule}}
    (result,) = results({"mine": strategy}, execution={"delay": delay})
    seen = list(map(json.loads, Path("seen.jsonl").read_text().splitlines()))
    assert len(seen) > 70
    for bar, (day, past, scores, money, weight) in enumerate(seen):
        assert day == str(weekdays(80)[bar])
        np.testing.assert_allclose(past, CLOSE[max(bar - 2, 0) : bar + 1])
        np.testing.assert_allclose(scores, 2 * CLOSE[bar])
        assert money == pytest.approx(equity(result)[bar])
        grown = CLOSE[bar, 0] / CLOSE[min(bar, 1 + 2 * delay), 0] * (bar > delay)
        assert weight == pytest.approx(grown / (1 + grown))


def test_a_symbol_outside_the_universe_has_a_history_and_is_not_bought():
    def decide(bar):
        assert np.isfinite(bar.history("close", 2)).all()
        assert bar.eligible.tolist() == [True, False, True, True, True]
        return {"S00": 0.5, "S01": 0.5}

    simulation = alone(decide, universe={"where": "symbol != 'S01'"}).simulation
    assert simulation.holdings.any(axis=0).tolist() == [True, False, False, False, False]
    assert {one.kind for one in simulation.windows[0].events} == {"not_eligible"}


def test_the_summary_says_that_it_asked_for_a_symbol_outside_the_universe():
    rule = {"portfolio": {"rule": lambda bar: {"S00": 0.5, "S01": 0.5}}}
    run = backtest(long_table(close=CLOSE), {"it": rule}, universe={"exclude": ["S01"]})
    said = (run.path / "summary.md").read_text()
    assert "it asked for symbols that were outside the universe" in said
    assert "lacked the history" not in said


def remembers(bar, window):
    assert not SEEN or SEEN[-1] < bar.timestamp
    SEEN.append(bar.timestamp)
    return {"S00": 1 / window}


class Remembers:
    seen = []  # noqa: RUF012

    def __init__(self, window=1):
        self.window = window

    def decide(self, bar, **params):
        assert not self.seen or self.seen[-1] < bar.timestamp
        self.seen.append(bar.timestamp)
        return {"S00": 1 / self.window}


@pytest.mark.parametrize("kind", ["file", "function", "class", "instance"])
def test_no_state_passes_between_variants_folds_or_replays(kind):
    in_file = written("""
        def decide(bar, window, seen=[]):
            assert not seen or seen[-1] < bar.timestamp
            seen.append(bar.timestamp)
            return {"S00": 1 / window}
    """)
    rules = {"file": in_file, "function": remembers, "class": Remembers, "instance": Remembers()}
    strategy = {"tune": {"grid": {"params.window": [1, 2]}}, "portfolio": {"rule": rules[kind]}}
    config = config_of(long_table(close=CLOSE), {"mine": strategy}, evaluation=FOLDS)
    assert netedge.run(config, cache=False).summary["ann_turnover"][0] > 0
    assert SEEN == Remembers.seen == []


def test_a_copy_of_a_class_is_another_class():
    code = UserCode.of(name_object(Remembers))
    assert len({code.fresh(), code.fresh(), Remembers}) == 3


def test_its_state_lasts_while_the_folds_choose_the_same_params():
    class Once:
        def __init__(self, names):
            self.answers = iter([dict.fromkeys(names, 0.5)])

        def decide(self, bar):
            return next(self.answers, None)

    strategy = {"params": {"names": ["S01"]}, "tune": {"grid": {"portfolio.max_hold": [500]}}}
    (result,) = results({"mine": {**strategy, "portfolio": {"rule": Once}}}, evaluation=FOLDS)
    assert len(result.schedule.segments) > 1
    assert len(result.simulation.log("fills")["bar"]) == 2  # and the second is the last bar's exit


def test_results_start_after_its_warm_up():
    result = alone(lambda bar: None, portfolio={"warm_up": 10})
    assert result.simulation.bars[0] == 9


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", r"\(window=3\) failed on 2020-01-01: ZeroD.*line 2.*return 1 / 0"),
        ("bar.history('clsoe', 1)", "unknown name 'clsoe'.*line 2"),
        ("bar.history('close', -1)", "1 bar or more"),
        ("bar.history('close', window / 2)", "a whole number, 1 bar or more; got 1.5"),
        ("return {'S00': 60, 'S01': 40}", "weight of 60 .* 0.25 for 25%, and at most 10"),
        ("bar.history('lag(close, -1)', 1)", "line 2"),
        ("return {'S00': float('nan')}", "'S00' a weight of nan on 2020-01-01. Expected a finite"),
        ("return {'S00': -float('inf')}", "weight of -inf"),
        ("return {'S00': '0.5'}", "weight of '0.5'"),
        ("return {'S00': None}", "weight of None"),
        ("return {'S00': bar.weights}", "weight of array"),
        ("return {'S0O': 0}", "no such symbol. Did you mean"),
        ("return bar.weights", "returned ndarray on 2020-01-01"),
    ],
)
def test_a_fault_names_the_bar_and_the_line(body, message):
    with pytest.raises(InputError, match=re.compile(message, re.DOTALL)):
        alone(written(f"def decide(bar, window):\n    {body}"), params={"window": 3})


@pytest.mark.parametrize(
    ("code", "params", "message"),
    [
        ("def decide(bar, window): ...", {}, "missing a required argument: 'window'"),
        ("def decide(bar, window=1): ...", {"windw": 2}, "takes no such argument"),
        ("def decide(): ...", {}, "must take the bar"),
        ("class decide: ...", {}, "needs a method decide"),
        ("def decides(bar): ...", {}, "no function or class 'decide'"),
    ],
)
def test_code_that_does_not_fit_is_refused(code, params, message):
    with pytest.raises(InputError, match=message):
        alone(written(code), params=params)


def test_a_trial_is_known_by_its_code_and_not_by_its_path():
    def trial(rule, window=5, **sections):
        result = alone(rule, params={"window": window}, **sections)
        study = result.simulation.study
        return Identities(study).of_schedule(result.schedule, study.cost_model())[0]

    first = trial(written(BEST_TWO))
    assert trial(written(BEST_TWO, "moved.py")) == first
    assert trial(written(BEST_TWO), window=6) != first
    assert trial(written(BEST_TWO), features={"define": {"x": "close"}}) != first
    assert trial(written(BEST_TWO.replace(":2]", ":3]"), "edited.py")) != first


def test_a_written_config_finds_a_rule_that_is_tuned_over():
    rule = written("def decide(bar): ...")
    strategy = {"score": "close", "tune": {"grid": {"portfolio.rule": ["top_n", "mine.py:decide"]}}}
    config = config_of("sample:coin", {"mine": strategy}, evaluation=FOLDS)
    values = load_config(write_config(config)).experiment.written_out()
    assert values["strategies"]["mine"]["tune"]["grid"]["portfolio.rule"] == ["top_n", rule]


def test_the_commands_take_it_from_beside_the_config():
    Path("study").mkdir()
    written(
        BEST_TWO.replace("        gain =", "        print(bar)\n        gain ="), "study/mine.py"
    )
    strategy = {"params": {"window": 5}, "portfolio": {"rule": "mine.py:decide", "rebalance": 5}}
    config = write_config(config_of(long_table(close=CLOSE), {"mine": strategy}), "study/a.yaml")
    for command in (
        ["sweep", "--grid", "params.window=3,5"],
        ["audit"],
        ["orders", "--capital", 1000],
    ):
        done = bt(command[0], config, *command[1:], "--json")
        assert done.status == 0, done.err
        assert json.loads(done.out)
