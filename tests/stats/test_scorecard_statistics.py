import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from netedge.metrics.formulas import track_record
from netedge.stats.inference import probabilistic_sharpe
from netedge.stats.quantiles import QuantilePortfolios
from netedge.stats.ranking import average_ranks, information_coefficient


@pytest.mark.parametrize(("periods", "years"), [(252, 2.73), (52, 2.83), (12, 3.24)])
def test_the_published_track_records(periods, years):
    bars = track_record(2 / periods**0.5, 0.0, 3.0, 0.95, hurdle=1 / periods**0.5)
    assert bars / periods == pytest.approx(years, abs=0.005)


def test_the_published_probabilistic_sharpe():
    sharpe, skew, kurtosis = np.array([[0.458], [-2.448], [10.164]])
    assert probabilistic_sharpe(sharpe, 24, skew, kurtosis) == pytest.approx(0.913361, abs=1e-6)


def test_ranks_keep_infinities_apart_from_gaps():
    ranks = average_ranks(np.array([np.inf, np.nan, 1, 1, -np.inf]))
    assert_allclose(ranks, [4, np.nan, 2.5, 2.5, 1])


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_ic_is_undefined_for_constants_and_few_symbols(method):
    labels = np.arange(7.0)
    scores = np.array([[0.1] * 7, [1, 2, 3, 4, np.nan, np.nan, np.nan], -labels])
    assert_allclose(information_coefficient(scores, labels, method), [np.nan, np.nan, -1])


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_of_equal_count_and_cover_every_symbol(seed):
    rng = np.random.default_rng(seed)
    scores, returns = rng.normal(size=(2, 20, 37))
    scores[rng.random(scores.shape) < 0.3] = np.nan
    quantiles = QuantilePortfolios.of(scores, returns, 4)
    assert np.ptp(quantiles.counts, axis=1).max() <= 1
    totals = np.where(np.isnan(scores), 0, returns).sum(axis=1)
    assert_allclose((quantiles.counts * quantiles.returns).sum(axis=1), totals)
    assert quantiles.order == pytest.approx(stats.spearmanr(range(4), quantiles.returns.mean(0))[0])


def test_a_yes_or_no_score_still_has_a_top_and_a_bottom():
    quantiles = QuantilePortfolios.of(
        np.array([[0.0, 0, 0, 1, 1, 1], [1] * 6]), np.tile(np.arange(6.0), (2, 1)), 5
    )
    assert_allclose(quantiles.top_minus_bottom, [3, np.nan])


def test_large_grids_are_ranked_in_batches_to_the_same_result():
    rng = np.random.default_rng(0)
    scores, labels = rng.normal(size=(2, 300, 400)), rng.normal(size=(300, 400))
    scores[0, rng.random(labels.shape) < 0.1] = np.nan
    one_by_one = [information_coefficient(scores[:, bar], labels[bar]) for bar in range(300)]
    assert_allclose(information_coefficient(scores, labels), np.transpose(one_by_one))
    last = QuantilePortfolios.of(scores[0, -1:], labels[-1:], 5)
    assert_allclose(QuantilePortfolios.of(scores[0], labels, 5).returns[-1:], last.returns)
