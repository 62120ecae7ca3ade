"""Functions in the user's own Python."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import netedge
from netedge.core.errors import InputError
from netedge.runtime import user_code
from tests.support import backtest, config_of, long_table, random_closes, study_of

CLOSE = random_closes(0, 120, 6, ragged=True)[:, 1:]
CHANGE = """\
import numpy as np

def change(x, n, kind="ratio"):
    earlier = np.vstack([np.full((n, x.shape[1]), np.nan), x[:-n]])
    x /= earlier  # it may write to what it is given
    return x - 1 if kind == "ratio" else np.log(x)
"""
FEATURES = {"functions": {"change": "mine.py:change"}}


def called(source, text, close=CLOSE):
    Path("mine.py").write_text(source)
    user_code._source.cache_clear()
    study = study_of(long_table(close=close), features=FEATURES)
    node = study.dataset.catalog.parse(text)
    return node, study.dataset.scorer.engine(range(120)).grids([node], np.arange(120))[0]


def test_it_gets_arrays_numbers_and_words_and_nests_like_any_other():
    close = random_closes(0, 120, 6)
    text = 'sma(change(2 * close, n=1 + 2, kind="log"), 2) + close - sma(log(1 + ret(close, 3)), 2)'
    assert_allclose(called(CHANGE, text, close)[1][4:], close[4:])


def test_it_can_be_tuned_from_a_file_or_as_an_object():
    def change(x, n):
        return x / np.vstack([np.full((n, x.shape[1]), np.nan), x[:-n]]) - 1

    Path("mine.py").write_text(CHANGE)
    tune = {"grid": {"params.n": [2, 9]}}
    prices, folds = long_table(close=random_closes(0, 120, 6)), {"train_size": 60, "val_size": 30}
    strategies = {
        name: {"score": f"{name}(close, n)", "tune": tune} for name in ("ret", "change", "own")
    }
    features = {"functions": {**FEATURES["functions"], "own": change}}
    config = config_of(prices, strategies, features=features, evaluation=folds, portfolio={"n": 2})
    scores = netedge.run(config, cache=False).scores
    for name in ("change", "own"):
        assert_allclose(
            scores.filter(strategy=name)["score"], scores.filter(strategy="ret")["score"]
        )


def test_its_key_is_its_code_and_it_travels_without_its_file():
    node, values = called(CHANGE, "change(close, 2)")
    assert called(CHANGE.replace("x - 1", "x - 2"), "change(close, 2)")[0] != node
    assert called(CHANGE, "change(close, 3)")[0] != node
    Path("mine.py").unlink()
    user_code.executed.cache_clear()
    sent = pickle.loads(pickle.dumps(node))
    engine = study_of(long_table(close=CLOSE)).dataset.scorer.engine(range(120))
    assert_allclose(engine.grids([sent], np.arange(120))[0], values)


@pytest.mark.parametrize(
    "body",
    [
        "x - np.nanmean(x, axis=0)",
        "np.roll(x, -1, axis=0)",
        "pd.DataFrame(x).rolling(9, center=True).mean()",
        "pd.DataFrame(x).bfill()",
        "pd.DataFrame(x).shift(-1) > 1.04 * x",
        "pd.DataFrame(x).rolling(21, center=True).max() == x",
    ],
)
def test_one_that_looks_ahead_is_refused(body):
    source = f"import numpy as np, pandas as pd\ndef change(x):\n    return {body}\n"
    with pytest.raises(InputError, match=r"change\(\) looks ahead"):
        called(source, "change(ret(close, 1) + 1)", CLOSE[:, -1:])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x.reshape(7)", r"ValueError.*\n.*mine.py, line 2, in change\n +return x.reshape\(7\)"),
        ("x[1:]", r"\(120, 5\) for bars and symbols; got one of shape \(119, 5\)"),
        ("None", "got None"),
    ],
)
def test_its_faults_are_named(body, message):
    with pytest.raises(InputError, match=message):
        called(f"def change(x):\n    return {body}\n", "change(close)")


@pytest.mark.parametrize(
    ("functions", "message"),
    [
        ({"other": "mine.py:change"}, "unknown function 'change'"),
        ({"change": "mine.py:chang"}, "has no function or class 'chang'"),
        ({"change": "absent.py:change"}, "does not exist"),
        ({"sma": "mine.py:change"}, "built-in"),
    ],
)
def test_faults_in_the_config(functions, message):
    Path("mine.py").write_text(CHANGE)
    strategies = {"s": {"score": "change(close, 2)"}}
    with pytest.raises(InputError, match=message):
        backtest(long_table(close=CLOSE), strategies, features={"functions": functions})
