from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netedge.config.feature_sets import read_sets
from netedge.core.errors import InputError
from netedge.features.expression import AnyNames, ExpressionError, names_in, parse
from netedge.features.operators import OPERATORS
from tests.support import backtest, long_table, random_closes, saved, study_of, write_config

CLOSE = random_closes(0, 400, 6)
FOLDS = {"n_splits": 1, "val_size": 60}


@pytest.mark.parametrize(
    ("text", "message", "marked"),
    [
        ("lag(close, -1)", "would look ahead", "-1"),
        ("1 + sma(close)", r"expected sma\(x, n\); got 1", "sma(close)"),
        ("smaa(close, 5)", "Did you mean 'sma'", "smaa"),
        ("sma(close, 2.5)", "whole number", "2.5"),
        ("std(close, 1)", "2 or more", "1"),
        ("max(close, 0)", r"use maximum\(x, y\)", "0"),
        ("rank(close, group=x)", "'group' does not fit", "group=x"),
        ("close.shift(1)", "expected numbers", "close.shift(1)"),
        ("close[1]", "expected numbers", "close[1]"),
        ("__import__('os')", "unknown function", "__import__"),
        ("größe + 'a'", "expected numbers", "'a'"),
        ("resi(close, 5)", r"Write residual\(x, n\)", "resi"),
        ("Rank(close, 5)", "is ts_rank", "Rank"),
        ("rank(close, 5)", "ts_rank", "5"),
        ("Ts_ArgMax(close, 5)", "n - argmax", "Ts_ArgMax"),
        ("Ref($close, 1)", r"not \$close", "$"),
        ("close ^ 2", r"Write \*\*", "close ^ 2"),
        ("weekly(monthly(close))", "inside it", "weekly(monthly(close))"),
        ('hour("Paris")', "Europe/Paris", '"Paris"'),
        ("close + * 2", "not an expression", "*"),
    ],
)
def test_faults_point_at_their_place(text, message, marked):
    with pytest.raises(ExpressionError, match=message) as caught:
        parse(text, AnyNames(functions=()))
    _, shown, mark = str(caught.value).splitlines()
    assert shown[mark.index("^") : len(mark)] == marked


@pytest.mark.parametrize(
    "text", ["-" * 5000 + "x", "abs(" * 150 + "x" + ")" * 150, "x+" * 9000 + "x"]
)
def test_oversized_expressions_are_refused(text):
    with pytest.raises(ExpressionError, match="limit"):
        names_in(text)


@pytest.mark.parametrize(
    ("score", "define", "message"),
    [
        ("ret_126", {}, "unknown name 'ret_126'. Did you mean 'ret_126d'"),
        ("a", {"a": "b + 1", "b": "lag(a, 1)"}, "cycle"),
        ("atr(5)", {}, "no 'high' column"),
        ("sma(close, close)", {}, "must be a number"),
        ("lag(close, 1 - k)", {"k": "2"}, "look ahead"),
        ("rank(close, by=sector)", {}, "data.groups has no column 'sector'"),
        ('symbol in ("S00", "SPY")', {}, "'SPY' has no prices"),
        ("symbol + 1", {}, "'symbol' is not a number"),
        ("adv20", {}, r"sma\(close \* volume, 20\)"),
        ('of(close, "S0")', {}, "'S0' has no prices"),
    ],
)
def test_names_are_checked_against_the_data(score, define, message):
    with pytest.raises(InputError, match=message):
        backtest(long_table(close=CLOSE), {"s": {"score": score}}, features={"define": define})


def test_definitions_nest_as_deep_as_the_limit_and_no_deeper():
    define = {"f0": "close"} | {f"f{i + 1}": f"abs(f{i})" for i in range(101)}
    study = study_of(long_table(close=CLOSE[:5]), features={"define": define})
    catalog, engine = study.dataset.catalog, study.dataset.scorer.engine(range(5))
    assert_allclose(engine.grids([catalog.parse("f100")], np.arange(5))[0], CLOSE[:5])
    with pytest.raises(ExpressionError, match="limit of 100"):
        catalog.parse("f101")


def test_a_grid_computes_each_shared_window_once_and_nothing_unused(monkeypatch):
    windows = []

    def counted(x, n, sma=OPERATORS["sma"].definition):
        windows.append(n)
        return sma(x, n)

    monkeypatch.setitem(OPERATORS, "sma", replace(OPERATORS["sma"], definition=counted))
    monkeypatch.setattr("netedge.runtime.tasks.CORES", 1)
    grid = {"params.fast": "2..5", "params.slow": "4..8"}
    strategy = {"score": "quick - sma(close, slow)", "tune": {"grid": grid}}
    define = {"quick": "sma(close, fast)", "unused": "sma(close, 99)"}
    as_traded = {"prices": {"path": saved(long_table(close=CLOSE)), "adjusted": False}}
    backtest("", {"s": strategy}, data=as_traded, evaluation=FOLDS, features={"define": define})
    assert sorted(windows) == [2, 3, 4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("name", "columns"), [("price", []), ("ohlcv", ["open", "high", "low", "volume"])]
)
def test_every_feature_of_a_set_has_values(name, columns):
    rng = np.random.default_rng(0)
    scale = {"open": (0.99, 1.01), "high": (1.01, 1.03), "low": (0.97, 0.99), "volume": (1e3, 1e4)}
    others = {column: CLOSE * rng.uniform(*scale[column], CLOSE.shape) for column in columns}
    study = study_of(long_table(close=CLOSE, **others))
    nodes = [study.dataset.catalog.feature(feature) for feature in read_sets([name])]
    assert len(set(nodes)) == len(nodes) >= 48
    assert np.isfinite(study.dataset.scorer.engine(range(400)).rows(nodes)[:, -6:]).all()


def test_a_users_own_set_and_exclusions_reach_the_model():
    write_config("week: ret(close, 5)\nmonth: ret(close, 21)\n", "mine.yaml")
    features = {"sets": ["mine.yaml"], "define": {"gap": "week - month"}, "exclude": ["month"]}
    result = backtest(
        long_table(close=CLOSE), {"m": {"model": "ridge"}}, features=features, evaluation=FOLDS
    )
    assert result.table("feature_weights")["feature"].to_list() == ["week", "gap"]


def test_a_column_that_is_no_plain_word_is_read_with_col():
    features = saved(long_table(**{"P/E": CLOSE * 2}))
    result = backtest(
        long_table(close=CLOSE), {"s": {"score": '-col("P/E")'}}, data={"features": features}
    )
    assert_allclose(result.table("scores")["score"][:6], -2 * CLOSE[0])
