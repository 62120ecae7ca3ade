"""`bt audit` and `bt holdout`."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

from netedge.config.load import load_config
from netedge.features.operators import OPERATORS
from netedge.workflows.audit import audit
from netedge.workflows.holdout import holdout
from netedge.workflows.options import Options
from tests.support import (
    CONFIGS,
    backtest,
    bt,
    config_of,
    long_table,
    random_closes,
    saved,
    weekdays,
    write_config,
)

SECTIONS = {
    "label": {"horizon": 10},
    "evaluation": {"train_size": 100, "val_size": 100},
    "portfolio": {"n": 3},
}
TWO_FEATURES = {"sets": [], "define": {"fast": "ret(close, 5)", "slow": "ret(close, 30)"}}


def moved(values: np.ndarray, bars: int) -> np.ndarray:
    """Row t holds what belongs on row t + `bars`."""
    return values[np.clip(np.arange(len(values)) + bars, 0, len(values) - 1)]


def series(close: np.ndarray) -> dict[str, np.ndarray]:
    noise = np.random.default_rng(9).normal(0, 0.02, close.shape)
    slow = close / moved(close, -126) - 1
    return {
        "honest": slow,
        "last_return": close / moved(close, -1) - 1,
        "the_label": moved(close, 10) / close - 1,
        "noisy_next": moved(close, 1) / close - 1 + 2 * noise,
        "negated": 1 - moved(close, 2) / moved(close, 1) + 2 * noise,
        "a_bar_early": moved(slow, 1),
    }


def found(prices, strategies, **sections) -> set[tuple[str, str]]:
    config = load_config(config_of(prices, strategies, **SECTIONS | sections))
    return set(audit(config, Options()).table("findings")["kind", "name"].rows())


def test_a_series_that_is_some_bars_early_is_found():
    close = random_closes(1, 600, 12)
    early = saved(long_table(early=moved(series(close)["honest"], 4)))
    sections = {"data": {"features": early}, "label": {"horizon": 40}}
    faults = found(long_table(close=close), {"m": {"score": "early"}}, **sections)
    assert faults == {("feature", "early")}


@pytest.mark.parametrize(("ahead", "kinds"), [(60, {"predictions"}), (0, set())])
def test_rare_predictions_are_compared_with_the_return_until_the_next(ahead, kinds):
    close = random_closes(1, 1200, 12)
    scores = moved(close, ahead) / moved(close, ahead - 60) - 1
    scores += np.random.default_rng(0).normal(0, 0.2, close.shape)
    path = saved(long_table(weekdays(1200)[::60], score=scores[::60]))
    strategies = {"m": {"predictions": {"path": path, "max_age": 60}}}
    faults = found(long_table(close=close), strategies, label={"horizon": 1})
    assert {kind for kind, _ in faults} == kinds


@pytest.mark.parametrize("symbols", [1, 12])
def test_the_audit_names_each_planted_leak_and_nothing_else(symbols):
    close = random_closes(0, 700, symbols)
    data = {"features": saved(long_table(**series(close)))}
    assert found(long_table(close=close), {"s": {"score": "honest"}}, data=data) == {
        ("feature", name) for name in ("the_label", "noisy_next", "negated", "a_bar_early")
    }


@pytest.mark.parametrize(("name", "status"), [("honest", 0), ("a_bar_early", 1), ("noisy_next", 1)])
def test_shifted_predictions_exit_1_and_a_run_warns_of_them(name, status):
    close = random_closes(1, 400, 12)
    strategies = {"mine": {"predictions": saved(long_table(score=series(close)[name]))}}
    config = write_config(config_of(long_table(close=close), strategies, **SECTIONS))
    audited, ran = bt("audit", config), bt("run", config)
    assert (audited.status, ran.status) == (status, 0)
    assert ("implausible" in audited.out) == ("implausible" in ran.said) == bool(status)
    assert ("Look-ahead in mine" in ran.said) == bool(status)
    assert "implausible" not in ran.err  # it is said once


def test_an_excluded_column_is_let_be_unless_the_universe_reads_it():
    close = random_closes(0, 400, 12)
    data = {"features": saved(long_table(the_label=series(close)["the_label"]))}
    study = (long_table(close=close), {"s": {"score": "ret(close, 5)"}})
    sections = {"data": data, "features": {"exclude": "the_label"}}
    assert not found(*study, **sections)
    assert found(*study, **sections, universe={"where": "the_label > -0.1"}) == {
        ("feature", "the_label")
    }


def test_a_run_traces_a_models_scores_to_a_leak_in_a_large_file(monkeypatch):
    monkeypatch.setattr("netedge.verdict.leakage._SMALL_FILE_CELLS", 0)
    close = random_closes(2, 400, 12)
    columns = {name: series(close)[name] for name in ("honest", "the_label")}
    strategies = {"ridge": {"model": "ridge"}, "clean": {"score": "honest"}}
    data = {"features": saved(long_table(**columns))}
    result = backtest(long_table(close=close), strategies, data=data, **SECTIONS)
    assert ["the_label" in text for text in result.manifest["warnings"] if "implaus" in text] == [
        True
    ]
    ridge, clean = ([c["name"] for c in v["checks"]] for v in result.verdict["strategies"])
    assert ("look_ahead" in ridge, "look_ahead" in clean) == (True, False)


@pytest.mark.parametrize("seed", range(3))
def test_short_honest_samples_raise_nothing(seed):
    rng = np.random.default_rng(seed)
    close = random_closes(seed, 90, 5)
    columns = {f"f{n}": rng.normal(size=close.shape).cumsum(axis=0) for n in range(40)}
    data = {"features": saved(long_table(**columns, level=close))}
    assert not found(long_table(close=close), {"s": {"score": "f0"}}, data=data, evaluation={})


@pytest.mark.parametrize(("symbols", "is_leak"), [(6, False), (60, True)])
def test_an_ic_that_a_few_symbols_can_honestly_have(symbols, is_leak):
    signal = np.random.default_rng(0).normal(size=(60, symbols)).repeat(21, axis=0)
    close = random_closes(1, 1260, symbols) * np.exp(0.0032 * moved(signal, -1).cumsum(axis=0))
    result = backtest(long_table(close=close, z=signal), {"s": {"score": "z"}}, portfolio={"n": 2})
    assert result.table("summary")["ic_mean"][0] > 0.22
    assert result.manifest["outcomes"] == {"cannot judge" if is_leak else "pass": 1}


def test_an_estimator_that_reads_its_whole_test_window_is_caught():
    Path("peek.py").write_text(
        "class Peek:\n"
        "    def fit(self, x, y): return self\n"
        "    def predict(self, x): return -abs(x[:, 0] - x[:, 0].mean())\n"
    )
    strategies = {"peek": {"model": "peek.py:Peek"}, "ridge": {"model": "ridge"}}
    prices = long_table(close=random_closes(3, 400, 12))
    sections = {"features": TWO_FEATURES, "portfolio": {"n": 3, "rebalance": 2}}
    assert found(prices, strategies, **sections) == {("score", "peek"), ("target", "peek")}


def test_an_operator_that_looks_ahead_is_caught(monkeypatch):
    centred = replace(OPERATORS["sma"], definition=lambda x, n: np.roll(x, -1, axis=-1))
    monkeypatch.setitem(OPERATORS, "sma", centred)
    features = {"define": {"smooth": "sma(close, 3) / close"}}
    prices = long_table(close=random_closes(4, 300, 6))
    assert ("feature", "smooth") in found(prices, {"s": {"score": "smooth"}}, features=features)


@pytest.mark.parametrize("scheme", ["walk_forward", "cpcv"])
def test_gaps_listings_and_endings_raise_nothing(scheme):
    close = random_closes(5, 400, 8, ragged=True)
    close[130:330, 4] = np.nan  # a halt so long that any cut within it looks like an ending
    strategies = {
        "equal": {"portfolio": {"rule": "all"}},
        "ridge": {"model": "ridge", "portfolio": {"buffer": 1, "stop_loss": 0.05}},
        "tuned": {"score": "ret(close, n)", "tune": {"grid": {"params.n": [5, 20]}}},
        "cross": {"score": "fast", "portfolio": {"rule": "crossover"}},
    }
    evaluation = SECTIONS["evaluation"] | {"scheme": scheme}
    sections = {"features": TWO_FEATURES, "evaluation": evaluation}
    assert not found(long_table(close=close), strategies, **sections)


# One downloads its prices, and the other is for `bt factors` alone.
SHIPPED = sorted(
    {p.name for p in CONFIGS.glob("*.yaml")} - {"etfs_yahoo.yaml", "characteristics.yaml"}
)


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_configs_raise_nothing(name, monkeypatch):
    monkeypatch.setattr("netedge.verdict.diagnostics.DRAWS", 4)
    monkeypatch.setattr("netedge.verdict.permutation._SOLVED_DRAWS", 1)
    monkeypatch.setattr("netedge.verdict.truncation.CUTS", 1)
    smaller = [] if name == "thresholds.yaml" else ["--max-symbols", 12, "--max-folds", 1]
    finished = bt("audit", CONFIGS / name, *smaller, "--json")
    assert finished.status == 0, finished.said
    assert json.loads(finished.out)["findings"] == []


CLOSE = random_closes(6, 500, 8)
DAYS = weekdays(500)
STRATEGIES = {
    "ridge": {"model": "ridge"},
    "tuned": {"score": "ret(close, n)", "tune": {"grid": {"params.n": [5, 20, 40]}}},
    "both": {"blend": ["ridge", "tuned"]},
}


def with_holdout(close=CLOSE, **keys) -> dict:
    evaluation = SECTIONS["evaluation"] | {"holdout_start": str(DAYS[300])} | keys
    sections = SECTIONS | {"evaluation": evaluation, "features": TWO_FEATURES}
    return config_of(long_table(close=close), STRATEGIES, **sections)


@pytest.mark.parametrize("name", STRATEGIES)
def test_the_holdout_is_the_same_schedule_carried_on(name):
    result = holdout(load_config(with_holdout()), name, Options())
    sections = SECTIONS | {"evaluation": SECTIONS["evaluation"] | {"n_splits": 2}}
    plain = backtest(long_table(close=CLOSE), STRATEGIES, features=TWO_FEATURES, **sections)
    assert_frame_equal(result.table("folds"), plain.table("folds"))
    assert_frame_equal(result.table("returns"), plain.table("returns").filter(strategy=name))
    again = holdout(load_config(result.path / "config.yaml"), name, Options())
    assert_frame_equal(result.table("returns"), again.table("returns"))


@pytest.mark.parametrize("last", [349, 400])
@pytest.mark.parametrize("isolated", [False, True])
def test_nothing_after_holdout_end_is_read(last, isolated):
    changed = CLOSE.copy()
    changed[last + 1 :] *= 2
    keys = {"holdout_end": str(DAYS[last]), "isolate_windows": isolated}
    one, other = (
        holdout(load_config(with_holdout(close, **keys)), "both", Options()).table("returns")
        for close in (CLOSE, changed)
    )
    assert one["timestamp"][-1] == DAYS[last].item()
    assert_allclose(one["net"], other["net"])


def test_looks_are_counted_and_shown():
    config = write_config(with_holdout() | {"prior_trials": 9})
    validated = json.loads(bt("run", config, "--json").out)["summary"][0]
    first = json.loads(bt("holdout", config, "--strategy", "ridge", "--json").out)
    assert first["holdout"]["validation_sharpe_net"] == validated["sharpe_net"]
    assert (first["holdout"]["look"], first["summary"][0]["n_trials"]) == (1, 1)
    copy = write_config(with_holdout(), "copy.yaml")
    assert "Look 2 at this holdout" in bt("holdout", copy, "--strategy", "ridge").out
    third = bt("holdout", copy, "--strategy", "tuned").said
    assert all(text in third for text in ("Look 3", "looked at before", first["id"], "2 trials"))
    assert "Look 3" in bt("show", "latest").out
    after = bt("run", config).said
    assert "The holdout has had 3 looks" in after
    assert "12 trials" in after


def test_a_holdout_that_a_run_has_seen_says_so():
    backtest(long_table(close=CLOSE), {"m": {"score": "close"}})
    assert (
        "no longer unseen"
        in bt("holdout", write_config(with_holdout()), "--strategy", "ridge").said
    )


@pytest.mark.parametrize(
    ("keys", "words", "said"),
    [
        ({"holdout_start": None}, ["--strategy", "ridge"], "keeps no holdout"),
        ({"holdout_start": "2030-01-01"}, ["--strategy", "ridge"], "the holdout has 0 bar"),
        ({}, ["--strategy", "rigde"], "Did you mean 'ridge'"),
        ({}, [], "Choose one strategy"),
    ],
)
def test_a_holdout_is_refused_clearly(keys, words, said):
    finished = bt("holdout", write_config(with_holdout(**keys)), *words)
    assert (finished.status, said in finished.said, Path("runs").exists()) == (2, True, False)


def test_cuts_wait_until_a_symbol_is_eligible():
    prices, late = long_table(close=random_closes(0, 60, 2)), {"where": "lag(close, 40) > 0"}
    config = config_of(prices, {"equal": {"portfolio": {"rule": "all"}}}, universe=late)
    result = audit(load_config(config), Options())
    assert result.table("findings").is_empty()
    assert min(result.manifest["audit"]["cuts"]) > str(weekdays(60)[40])


def test_a_cut_may_fall_in_a_gap_after_the_first_prediction():
    scores = np.full((12, 2), np.nan)
    scores[[0, 11]] = [1, 2]
    sparse = {"predictions": {"path": saved(long_table(score=scores)), "max_age": 0}}
    config = config_of(long_table(close=random_closes(0, 12, 2)), {"p": sparse})
    assert audit(load_config(config), Options()).table("findings").is_empty()


def test_a_listing_in_the_holdout_takes_no_place_of_max_symbols():
    close = random_closes(0, 30, 3)
    close[:22, 0] = np.nan
    config = config_of(
        long_table(close=close),
        {"equal": {"portfolio": {"rule": "all", "rebalance": 2}}},
        universe={"max_symbols": 2},
        evaluation={"holdout_start": str(weekdays(30)[20])},
    )
    traded = holdout(load_config(config), None, Options()).table("trades")["symbol"]
    assert set(traded) == {"S01", "S02"}


def test_predictions_that_come_more_often_later_on_are_no_finding():
    scores = np.random.default_rng(0).normal(size=(40, 2))
    scores[:20][np.arange(20) % 5 != 0] = np.nan
    strategy = {"predictions": saved(long_table(score=scores)), "portfolio": {"rebalance": 1}}
    config = config_of(long_table(close=random_closes(0, 40, 2)), {"p": strategy})
    assert audit(load_config(config), Options()).table("findings").is_empty()
