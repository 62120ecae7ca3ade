"""The simulated market has the traits that it is said to have."""

import numpy as np
import pytest
from scipy.stats import kurtosis

from netedge.data.samples.markets import sample_table
from tests.support import study_of


@pytest.fixture(scope="module")
def panel():
    return study_of("sample:etfs").panel


def test_the_funds_and_their_lives(panel):
    assert (len(panel.symbols), panel.when(0), panel.when(-1)) == (100, "2006-01-02", "2025-12-31")
    assert (np.count_nonzero(~panel.priced[0]), np.count_nonzero(panel.ended)) == (25, 6)
    prices = {name: grid[panel.priced] for name, grid in panel.fields.items()}
    assert (prices["low"] <= np.minimum(prices["open"], prices["close"])).all()
    assert (prices["high"] >= np.maximum(prices["open"], prices["close"])).all()


def test_returns_have_fat_tails_clusters_and_asset_classes(panel):
    whole = panel.priced.all(axis=0)
    returns = np.diff(np.log(panel.close[:, whole]), axis=0)
    assert kurtosis(returns).min() > 2
    size = np.abs(returns).mean(axis=1)
    assert np.corrcoef(size[1:], size[:-1])[0, 1] > 0.2
    classes = dict(sample_table("etf_groups").iter_rows())
    kind = np.array([classes[symbol] for symbol in np.compress(whole, panel.symbols)])
    alike, correlation = kind == kind[:, None], np.corrcoef(returns.T)
    np.fill_diagonal(correlation, np.nan)
    assert np.nanmean(correlation[alike]) > correlation[~alike].mean() + 0.1


def test_the_samples_are_seeded():
    assert sample_table("coin").equals(sample_table("coin"))
