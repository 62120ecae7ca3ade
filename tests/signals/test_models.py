"""The models against plain scikit-learn pipelines, on features with missing values."""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble, linear_model
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from netedge.core.errors import InputError
from netedge.runtime.user_code import executed
from netedge.signals.models import Model
from tests.support import (
    backtest,
    bt,
    config_of,
    long_table,
    random_closes,
    rows_of,
    saved,
    write_config,
)

BARS, SYMBOLS, HORIZON = 700, 24, 5
# Training windows of 9,480 rows span whole blocks of moments and parts of others.
SECTIONS = {
    "label": {"horizon": HORIZON},
    "evaluation": {"n_splits": 2, "train_size": 400, "val_size": 100},
    "portfolio": {"rebalance": "every_bar"},
}
CLOSE = random_closes(0, BARS, SYMBOLS)
LABEL = CLOSE[HORIZON:] / CLOSE[:-HORIZON] - 1


def make_features():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(6, BARS, SYMBOLS))
    x[0, :-HORIZON] += 8 * LABEL  # something to learn
    x[1] = 1000 + x[1] + x[0]
    x[2, :350][rng.random((350, SYMBOLS)) < 0.3] = np.nan
    x[3] += np.linspace(0, 5, BARS)[:, None]
    x[3, 650:, :2] = np.nan
    x[4] = 7.0
    return x.astype(np.float32).astype(float)


X = make_features()


def run_models(strategies, close=CLOSE, **sections):
    features = saved(long_table(**{f"f{i}": x for i, x in enumerate(X)}))
    return backtest(
        long_table(close=close), strategies, data={"features": features}, **SECTIONS | sections
    )


def expected_scores(estimator, *, scale=True):
    scores, rows = [], lambda bars: X[:, bars].reshape(len(X), -1).T
    for start in (500, 600):
        train = slice(start - 400, start - HORIZON)
        pipeline = make_pipeline(SimpleImputer(), StandardScaler() if scale else None, estimator)
        if hasattr(estimator, "predict_proba"):
            pipeline.fit(rows(train), LABEL[train].ravel() > 0)
            scores.append(pipeline.predict_proba(rows(slice(start, start + 100)))[:, 1])
        else:
            pipeline.fit(rows(train), LABEL[train].ravel())
            scores.append(pipeline.predict(rows(slice(start, start + 100))))
    return np.concatenate(scores)


def logistic(**params):
    return linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **params)


STOPPING = {"early_stopping": True}
FOREST = {
    "n_estimators": 3,
    "max_depth": 3,
    "min_samples_leaf": 20,
    "max_features": 4,
    "max_samples": 0.5,
}


@pytest.mark.filterwarnings("ignore::FutureWarning")  # later scikit-learn renames C
@pytest.mark.parametrize(
    ("model", "params", "estimator", "tolerance"),
    [
        ("ridge", {}, linear_model.Ridge(), 1e-11),
        ("ridge", {"alpha": 5000}, linear_model.Ridge(5000), 1e-11),
        ("ridge", {"fit_intercept": False}, linear_model.Ridge(fit_intercept=False), 1e-11),
        ("ols", {}, linear_model.LinearRegression(), 1e-11),
        ("logistic", {}, logistic(C=1), 1e-6),
        ("logistic", {"C": 0.001}, logistic(C=0.001), 1e-6),
        (
            "logistic",
            {"C": 0.001, "tol": 1e-9, "fit_intercept": False},
            logistic(C=0.001, fit_intercept=False),
            1e-6,
        ),
        ("lasso", {"alpha": 0.001}, linear_model.Lasso(0.001), 1e-6),
        ("elastic_net", {"alpha": 0.001}, linear_model.ElasticNet(0.001), 1e-6),
        ("sklearn.linear_model.BayesianRidge", {}, linear_model.BayesianRidge(), 1e-9),
    ],
)
def test_linear_models_match_scikit_learn(model, params, estimator, tolerance):
    result = run_models({"m": {"model": model, "params": params}})
    assert_allclose(
        result.table("scores")["score"], expected_scores(estimator), rtol=0, atol=tolerance
    )
    last_weights = result.table("feature_weights").filter(fold=1)["weight"]
    assert_allclose(last_weights, estimator.coef_.ravel(), rtol=0, atol=10 * tolerance)
    assert not [warning for warning in result.manifest["warnings"] if "fitting" in warning]


@pytest.mark.parametrize(
    ("model", "params", "estimator"),
    [
        ("gradient_boosting", {"max_iter": 5}, ensemble.HistGradientBoostingRegressor),
        ("random_forest", FOREST | {"random_state": 3}, ensemble.RandomForestRegressor),
    ],
)
def test_trees_match_scikit_learn(model, params, estimator):
    result = run_models({"m": {"model": model, "params": params}})
    expected = expected_scores(estimator(**params), scale=False)
    assert_allclose(result.table("scores")["score"], expected, atol=1e-9)
    assert result.table("feature_weights").sort("weight")["feature"][-1] == "f0"


def test_the_seed_fixes_a_random_model():
    forest = {"m": {"model": "random_forest", "params": FOREST}}
    first, again, other = (run_models(forest, seed=seed).table("scores") for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("objective", ["regression", "lambdarank", "binary"])
def test_lightgbm_learns_the_order(objective):
    pytest.importorskip("lightgbm")
    params = {"objective": objective, "n_estimators": 10, "num_leaves": 4}
    assert run_models({"m": {"model": "lightgbm", "params": params}}).table("ic")["ic"].mean() > 0.2


def test_logistic_converges_where_the_classes_nearly_separate():
    x = np.vstack([LABEL, np.zeros((HORIZON, SYMBOLS))])
    result = backtest(
        long_table(close=CLOSE, x=x), {"m": {"model": "logistic", "features": ["x"]}}, **SECTIONS
    )
    scores = result.table("scores").drop_nulls()
    assert ((scores["score"] > 0.5) == (scores["label"] > 0)).mean() > 0.99


def test_a_blend_averages_ranks():
    strategies = {"a": {"score": "f0"}, "b": {"model": "ridge"}, "mix": {"blend": {"a": 3, "b": 1}}}
    result = run_models(strategies)
    a, b, mix = (rows_of(result, "scores", name).to_pandas() for name in strategies)
    ranks = [(part.groupby("timestamp").score.rank() - 1) / (SYMBOLS - 1) - 0.5 for part in (a, b)]
    assert_allclose(mix.score, 0.75 * ranks[0] + 0.25 * ranks[1], atol=1e-12)


OWN = """
class Column:
    def __init__(self, sign=1):
        self.sign = sign
    def fit(self, x, y):
        return self
    def predict(self, x):
        return self.sign * x[:, 0]
"""


@pytest.mark.parametrize("model", ["own.py:Column", "own.Column"])
def test_an_estimator_in_a_file_beside_the_config(model):
    Path("study").mkdir()
    Path("study/own.py").write_text(OWN)
    strategy = {"model": model, "params": {"sign": -1}, "features": ["close"], "standardize": False}
    write_config(config_of(long_table(close=CLOSE), {"m": strategy}, **SECTIONS), "study/own.yaml")
    assert bt("run", "study/own.yaml", "--out", "out").status == 0
    assert_allclose(pl.read_parquet("out/scores.parquet")["score"], -CLOSE[500:].ravel(), rtol=1e-6)


def test_a_constant_from_another_file_is_part_of_the_cache_key(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("own.py").write_text("from own_sign import SIGN" + OWN.replace("self.sign *", "SIGN *"))
    strategy = {"model": "own.py:Column", "features": ["close"], "standardize": False}
    config = write_config(config_of(long_table(close=CLOSE), {"m": strategy}, **SECTIONS))
    for sign in (1, -1):
        Path("own_sign.py").write_text(f"SIGN = {sign}")
        assert bt("run", config, "--out", f"out{sign}").status == 0
        assert (pl.read_parquet(f"out{sign}/scores.parquet")["score"].sign() == sign).all()
        del sys.modules["own_sign"]  # as in a new process
        executed.cache_clear()


def test_what_an_estimator_prints_stays_out_of_the_json():
    Path("loud.py").write_text("print('loading')" + OWN.replace("return self\n", "print('fit')\n"))
    strategy = {"model": "loud.py:Column", "features": ["close"]}
    config = write_config(config_of(long_table(close=CLOSE), {"m": strategy}, **SECTIONS))
    done = bt("run", config, "--json")
    assert json.loads(done.out)
    assert {"loading", "fit"} <= set(done.err.split())


def test_a_whole_number_is_the_same_penalty():
    assert Model("ridge", {"alpha": 1}).key == Model("ridge", {}).key


def test_lightgbm_takes_its_aliases_and_refuses_a_misspelling():
    pytest.importorskip("lightgbm")
    Model("lightgbm", {"min_data_in_leaf": 5, "eta": 0.1, "importance_type": "split"}).check()
    with pytest.raises(InputError, match="Did you mean 'max_depth'"):
        Model("lightgbm", {"max_dept": 2}).check()


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"model": "rigde"}, "Did you mean 'ridge'"),
        ({"model": "ridge", "params": {"alhpa": 1}}, "Did you mean 'alpha'"),
        ({"model": "ridge", "params": {"alpha": -1}}, "0 or more"),
        ({"model": "lasso", "params": {"alpha": -1}}, "lasso failed on the fold"),
        (
            {"model": "gradient_boosting", "params": STOPPING | {"validation_fraction": 5}},
            "between 0 and 1",
        ),
        (
            {"model": "gradient_boosting", "params": STOPPING | {"validation_fraction": 0.99}},
            "leaves none",
        ),
        ({"model": "ridge", "select": {}}, "top, max_corr or both"),
        ({"score": "f0", "select": {"top": 1}}, "is for a model"),
        ({"model": "ridge", "sample_weight": "f0"}, "must be 0 or more"),
        ({"model": "sklearn.neighbors.KNeighborsRegressor", "sample_weight": "f4"}, "takes no"),
        ({"model": "sklearn.svm.LinearSVC"}, "without predict_proba"),
        ({"model": "nowhere.Model"}, "cannot import nowhere"),
        ({"model": "absent.py:Model"}, "does not exist"),
        ({"model": "ridge", "features": ["f00"]}, "Did you mean 'f0'"),
    ],
)
def test_a_model_that_cannot_work_is_refused(strategy, message):
    with pytest.raises(InputError, match=message):
        run_models({"m": strategy})


def test_a_label_with_one_class_is_refused():
    rising = np.cumsum(np.abs(CLOSE), axis=0)
    with pytest.raises(InputError, match="one class"):
        run_models({"m": {"model": "logistic"}}, close=rising)
