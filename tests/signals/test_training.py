"""What a model is given inside a fold: selected features, weights, dates and a tail to stop on."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import spearmanr
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from netedge.signals.design_matrix import DesignMatrix, RowKeys, Training
from netedge.signals.models import Model
from tests.support import backtest, long_table, random_closes, saved, weekdays

BARS, SYMBOLS, HORIZON, TESTED = 160, 12, 4, 120
TRAIN, TEST = slice(TESTED - HORIZON), slice(TESTED, None)
CLOSE = random_closes(0, BARS, SYMBOLS)
LABEL = np.vstack([CLOSE[HORIZON:] / CLOSE[:-HORIZON] - 1, np.zeros((HORIZON, SYMBOLS))])


def make_features():
    noise = np.random.default_rng(1).normal(size=(5, BARS, SYMBOLS))
    strong, later = 25 * LABEL + noise[0], np.arange(BARS)[:, None] >= TRAIN.stop
    features = {
        "noise": noise[1],
        "twin": strong + 0.4 * noise[2],
        "strong": strong,
        "contrary": noise[3] - 8 * LABEL,
        "works_later": np.where(later, 100 * LABEL, noise[4]),
    }
    return {name: x.astype(np.float32).astype(float) for name, x in features.items()}


X = make_features()


def run_model(columns=X, **strategy):
    return backtest(
        long_table(close=CLOSE),
        {"m": strategy},
        data={"features": saved(long_table(**columns))},
        label={"horizon": HORIZON},
        evaluation={"n_splits": 1, "val_size": BARS - TESTED},
        portfolio={"rebalance": "every_bar", "n": 3},
    )


def rows(bars, names=X):
    return np.column_stack([X[name][bars].ravel() for name in names])


def training(values, labels):
    """One symbol, and a bar for each label."""
    keys = RowKeys(weekdays(len(labels)), None)
    cells = np.ones((len(labels), 1), bool)
    design = DesignMatrix(values.astype(np.float32), labels.copy(), cells, keys, purge=1)
    return Training(design, (range(len(labels)),))


@pytest.mark.parametrize(
    ("select", "kept"),
    [({"top": 2}, ["strong", "twin"]), ({"top": 2, "max_corr": 0.7}, ["strong", "contrary"])],
)
def test_select_keeps_the_largest_t_of_the_training_rows(select, kept):
    result = run_model(model="ridge", select=select)
    picked = result.table("selected_features")
    assert picked["feature"].to_list() == kept
    ic = [spearmanr(x, y).statistic for x, y in zip(X[kept[1]][TRAIN], LABEL[TRAIN], strict=True)]
    fit = sm.OLS(ic, np.ones(len(ic))).fit(cov_type="HAC", cov_kwds={"maxlags": 6})
    assert picked["t_nw"][1] == pytest.approx(fit.tvalues[0])
    model = make_pipeline(StandardScaler(), Ridge()).fit(rows(TRAIN, kept), LABEL[TRAIN].ravel())
    assert_allclose(result.table("scores")["score"], model.predict(rows(TEST, kept)), atol=1e-12)
    weighted = result.table("feature_weights").filter(pl.col("weight") != 0)
    assert set(weighted["feature"]) == set(kept)


def test_select_can_be_tuned():
    result = run_model(model="logistic", tune={"grid": {"select.top": [1, 3]}, "inner_splits": 1})
    tried = result.table("tuning")
    assert tried["in_sample"].n_unique() == 2
    assert result.table("selected_features").height == tried.filter("chosen")["select.top"].item()


def test_a_symbol_with_no_feature_is_neither_learnt_from_nor_scored():
    x = np.where(np.arange(SYMBOLS) < 4, np.nan, X["strong"])
    scores = run_model({"all": CLOSE, "x": x}, model="ols", features=["x"]).table("scores")
    slope, intercept = np.polyfit(x[TRAIN, 4:].ravel(), LABEL[TRAIN, 4:].ravel(), 1)
    expected = slope * x[TEST, 4:].ravel() + intercept
    assert_allclose(scores["score"].drop_nulls().drop_nans(), expected, atol=1e-12)


def test_sample_weights_reach_the_last_step_of_a_pipeline():
    result = run_model(model=make_pipeline(Ridge(500)), sample_weight="abs(noise)")
    weights, scaler = np.abs(X["noise"][TRAIN]).ravel(), StandardScaler()
    x = scaler.fit_transform(rows(TRAIN))
    model = Ridge(500).fit(x, LABEL[TRAIN].ravel(), weights / weights.mean())
    assert_allclose(result.table("scores")["score"], model.predict(scaler.transform(rows(TEST))))


ASKS = """
import numpy as np

class Asks:
    def fit(self, x, y, dates, symbols, sample_weight=None):
        np.savez("fitted", x=x[:, 0], dates=dates, symbols=symbols, weight=sample_weight)
    def predict(self, x, dates, symbols):
        assert len(set(dates)) == 1
        return dates.astype("M8[D]").astype(int) + np.strings.slice(symbols, 1, 3).astype(int) / 100
"""


def test_an_estimator_that_asks_gets_dates_and_symbols_and_no_later_bar():
    Path("asks.py").write_text(ASKS)
    scores = run_model(model="asks.py:Asks", standardize=False).table("scores").to_pandas()
    given, expected = np.load("fitted.npz"), long_table(x=X["noise"][TRAIN], weight=1 + 0 * CLOSE)
    for name, column in {"x": "x", "dates": "timestamp", "symbols": "symbol"}.items():
        assert_array_equal(given[name], expected[column].to_numpy())
    assert_array_equal(given["weight"], expected["weight"])
    days = (scores.timestamp - pd.Timestamp(0)).dt.days
    assert_allclose(scores.score, days + scores.symbol.str[1:].astype(int) / 100, atol=1e-9)


HEAD, TAIL = slice(104 - HORIZON), slice(104, TRAIN.stop)  # a tenth of 116 bars, rounded up


def test_boosting_stops_on_the_purged_end_of_the_training_window():
    params = {"early_stopping": True, "n_iter_no_change": 2, "learning_rate": 0.5, "max_depth": 2}
    scores = run_model(model="gradient_boosting", params=params).table("scores")["score"]
    model = HistGradientBoostingRegressor(**params)
    model.fit(rows(HEAD), LABEL[HEAD].ravel(), X_val=rows(TAIL), y_val=LABEL[TAIL].ravel())
    assert model.n_iter_ < 100
    assert_allclose(scores, model.predict(rows(TEST)), atol=1e-9)


@pytest.mark.parametrize("stopping", [{"early_stopping": True}, {"early_stopping_rounds": 10}])
def test_lightgbm_stops_on_the_same_rows(stopping):
    lightgbm = pytest.importorskip("lightgbm")
    params = {"learning_rate": 0.5, "num_leaves": 4, "n_jobs": 1, "verbose": -1}
    result = run_model(model="lightgbm", params=params | stopping)
    model = lightgbm.LGBMRegressor(**params, early_stopping_round=10)
    model.fit(rows(HEAD), LABEL[HEAD].ravel(), eval_X=rows(TAIL), eval_y=LABEL[TAIL].ravel())
    assert model.best_iteration_ < 90
    assert_allclose(result.table("scores")["score"], model.predict(rows(TEST)), atol=1e-7)


@pytest.mark.parametrize("name", ["lightgbm", "lightgbm.LGBMRegressor"])
@pytest.mark.parametrize("share", ["subsample", "bagging_fraction"])
def test_lightgbm_subsamples_when_it_is_asked_to(name, share):
    pytest.importorskip("lightgbm")
    sample, small = training(rows(TRAIN).T, LABEL[TRAIN].ravel()), {"n_estimators": 2, "n_jobs": 1}
    fits = (Model(name, small | params).fit(sample, 0) for params in ({}, {share: 0.5}))
    assert not np.allclose(*(fit.predict(range(50)) for fit in fits))


def test_no_estimator_stops_on_random_rows_unasked_or_unremarked():
    by_path = Model("sklearn.ensemble.HistGradientBoostingRegressor", {})
    piped = Model("object", {}, prototype=make_pipeline(HistGradientBoostingRegressor()))
    assert by_path.estimator(0).early_stopping is piped.estimator(0)[-1].early_stopping is False
    asked = run_model(model="sklearn.linear_model.SGDRegressor", params={"early_stopping": True})
    assert any("rows drawn at random" in warning for warning in asked.manifest["warnings"])


@pytest.mark.filterwarnings("ignore::FutureWarning")  # later scikit-learn renames C
@pytest.mark.parametrize("seed", range(12))
def test_logistic_converges_on_awkward_features(seed):
    """Fat tails, near copies, far-off means, rare classes and all but separable ones."""
    rng = np.random.default_rng(seed)
    x = rng.standard_t(rng.choice([1.5, 5]), (6, 3000))
    x[1] = x[0] + 1e-3 * x[1]
    labels = rng.choice([0.1, 30]) * x[2] + rng.logistic(size=3000) - rng.choice([0, 4])
    x = x * 10.0 ** rng.integers(-9, 9, (6, 1)) + rng.choice([0, 1e3]) * (seed % 3 == 0)
    x, penalty = x.astype(np.float32).astype(float), rng.choice([0.01, 1, 1e4])
    exact = LogisticRegression(C=penalty, solver="newton-cholesky", tol=1e-12, max_iter=1000)
    expected = make_pipeline(StandardScaler(), exact).fit(x.T, labels > 0).predict_proba(x.T)[:, 1]
    fit = Model("logistic", {"C": float(penalty)}).fit(training(x, labels), 0)
    assert_allclose(fit.predict(range(3000)), expected, atol=2e-4)
