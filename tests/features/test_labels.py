import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from tests.support import backtest, long_table, random_closes, saved, study_of

CLOSE = pd.DataFrame(random_closes(0, 200, 6))
OPEN = CLOSE * np.random.default_rng(1).uniform(0.99, 1.01, CLOSE.shape)
AHEAD = CLOSE.shift(-5) / CLOSE - 1
FOLDS = {"n_splits": 1, "val_size": 50}


@pytest.mark.parametrize(
    ("label", "fill", "expected", "purge"),
    [
        ({}, "next_open", AHEAD, 5),
        ({"kind": "demeaned"}, "next_open", AHEAD.sub(AHEAD.mean(axis=1), axis=0), 5),
        ({"kind": "rank"}, "next_open", (AHEAD.rank(axis=1) - 1) / 5 - 0.5, 5),
        (
            {"kind": "vol_scaled"},
            "next_open",
            AHEAD / CLOSE.pct_change().rolling(63).std() / 5**0.5,
            5,
        ),
        ({"from": "fill"}, "next_open", OPEN.shift(-6) / OPEN.shift(-1) - 1, 6),
        ({"from": "fill"}, "next_close", AHEAD.shift(-1), 6),
        ({"from": "fill"}, "same_close", AHEAD, 5),
    ],
)
def test_labels_and_their_purge(label, fill, expected, purge):
    prices = long_table(close=CLOSE, open=OPEN)
    study = study_of(
        prices, label={"horizon": 5, **label}, execution={"fill": fill}, evaluation=FOLDS
    )
    assert_allclose(study.labels, expected, atol=1e-10)
    assert study.folds[0].train == (range(150 - purge),)


def test_a_label_runs_to_the_last_price_and_never_into_the_holdout():
    close = CLOSE.to_numpy(copy=True)
    close[52:, 0] = np.nan
    prices = long_table(close=close)
    holdout = prices["timestamp"].unique().sort()[100]
    labels = study_of(prices, label={"horizon": 5}, evaluation={"holdout_start": holdout}).labels
    assert labels[50, 0] == pytest.approx(close[51, 0] / close[50, 0] - 1)
    assert labels.shape[0] == 100
    assert np.isnan(labels[95:]).all()


def test_a_users_label_column_is_learnt_and_is_no_feature():
    x = np.random.default_rng(2).normal(size=CLOSE.shape)
    sections = {
        "data": {"features": saved(long_table(x=x, target=3 * x))},
        "label": {"column": "target", "horizon": 2},
        "evaluation": FOLDS,
    }
    result = backtest(long_table(close=CLOSE), {"m": {"model": "ols"}}, **sections)
    assert result.table("feature_weights")["feature"].to_list() == ["x"]
    scores = result.table("scores").drop_nulls()
    assert_allclose(scores["score"], scores["label"], atol=1e-5)
    with pytest.raises(InputError, match="'target' is the label"):
        backtest(long_table(close=CLOSE), {"s": {"score": "target"}}, **sections)


def test_a_symbols_last_forward_return_is_in_its_label():
    ahead = np.full((12, 2), 0.1)
    ahead[3, 0], ahead[4:, 0] = -0.5, np.nan
    labels = study_of(long_table(fwd_ret=ahead), label={"horizon": 2}).labels
    assert_allclose(labels[1:4, 0], [1.1 * 1.1 - 1, 1.1 * 0.5 - 1, -0.5])
