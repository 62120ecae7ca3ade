"""The statistics of choosing among many tries."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013

from netedge.stats.bootstrap import mean_block_length, resampled_sharpe_differences
from netedge.stats.deflation import expected_best, highest_hurdle, luck_hurdle
from netedge.stats.inference import probabilistic_sharpe
from netedge.stats.overfitting import block_sums, overfitting_probability


def test_published_psr():
    assert probabilistic_sharpe(np.array(0.458), 24, -2.448, 10.164) == approx(0.913361, abs=5e-7)


def test_published_expected_best_and_dsr():
    best = expected_best(100, 0.5 / 250)
    assert best == approx(0.113172, abs=5e-7)
    sharpe = np.array(2.5 / 250**0.5)
    assert probabilistic_sharpe(sharpe, 1250, -3, 10, best) == approx(0.900397, abs=5e-7)


@pytest.mark.parametrize(("year", "years"), [(252, 2.73), (52, 2.83), (12, 3.24)])
def test_psr_reaches_95_percent_at_the_published_least_track_record(year, years):
    sharpe, hurdle = np.array(2 / year**0.5), 1 / year**0.5
    before, after = (
        probabilistic_sharpe(sharpe, (years + step) * year, 0, 3, hurdle)
        for step in (-0.005, 0.005)
    )
    assert before < 0.95 < after


@pytest.mark.parametrize("correlation", [0, 0.5, 0.9])
def test_the_hurdle_is_the_mean_best_of_correlated_trials(correlation):
    rng = np.random.default_rng(0)
    common, own = rng.standard_normal((2000, 1)), rng.standard_normal((2000, 100))
    t = correlation**0.5 * common + (1 - correlation) ** 0.5 * own
    assert np.mean([luck_hurdle(row) for row in t]) == approx(t.max(axis=1).mean(), abs=0.08)


def test_real_differences_between_trials_are_not_luck():
    assert luck_hurdle(np.array([9.0, -9.0, 0.0])) == expected_best(3)


def test_trials_without_a_figure_are_independent():
    assert luck_hurdle(np.array([2.0])) == 0
    assert luck_hurdle(np.array([2.0]), unseen=99) == expected_best(100)
    assert luck_hurdle(np.array([2.0, np.nan])) == expected_best(2)


def test_near_copies_never_lower_the_hurdle():
    t = np.append(np.random.default_rng(1).standard_normal(20), np.zeros(2000))
    assert luck_hurdle(t) < luck_hurdle(t[:20]) == highest_hurdle(t, [20, 2020])


def pbo_of(returns: np.ndarray) -> float:
    bars = range(returns.shape[1])
    return overfitting_probability(block_sums(returns, np.array(bars), bars))


def test_pbo_against_the_definition():
    from scipy.stats import rankdata

    returns = np.random.default_rng(2).normal(0, 0.01, (12, 200))
    blocks, logits = np.split(np.arange(200), 10), []
    for half in combinations(range(10), 5):
        inside = np.isin(np.arange(200), [blocks[block] for block in half])
        train, test = (
            part.mean(axis=1) / part.std(axis=1, ddof=1)
            for part in (returns[:, inside], returns[:, ~inside])
        )
        rank = rankdata(test)[train.argmax()] / 13
        logits.append(np.log(rank / (1 - rank)))
    assert pbo_of(returns) == approx(np.mean(np.array(logits) <= 0))


def test_pbo_is_a_half_for_noise_and_nothing_for_a_real_winner():
    noise = np.random.default_rng(3).normal(0, 0.01, (60, 30, 200))
    assert np.mean([pbo_of(returns) for returns in noise]) == approx(0.5, abs=0.07)
    noise[0, 7] += 0.02
    assert pbo_of(noise[0]) == 0


def test_pbo_needs_variants_that_differ_and_enough_bars():
    returns = np.random.default_rng(4).normal(0, 0.01, (3, 100))
    assert np.isnan([pbo_of(returns[:1]), pbo_of(returns[[0, 0]]), pbo_of(returns[:, :15])]).all()


def test_block_sums_of_stretches_add_up():
    returns, bars = np.random.default_rng(5).normal(size=(2, 57)), np.arange(100, 157)
    span = range(100, 157)
    parts = [block_sums(returns[:, s], bars[s], span) for s in (slice(0, 20), slice(20, None))]
    assert_allclose(sum(parts), block_sums(returns, bars, span))


@pytest.mark.parametrize("bars", [600, 9000])
def test_the_bootstrap_agrees_with_arch(bars):
    from arch.bootstrap import StationaryBootstrap

    rng = np.random.default_rng(6)
    market, shocks = rng.normal(0.0005, 0.01, bars), rng.normal(0.0002, 0.004, bars)
    own = market + np.convolve(shocks, np.ones(3) / 2, "same")  # so that blocks matter
    theirs = StationaryBootstrap(mean_block_length(bars), own, market, seed=1).apply(
        lambda a, b: a.mean() / a.std(ddof=1) - b.mean() / b.std(ddof=1), 1000
    )
    ours = resampled_sharpe_differences(own, market, seed=1)
    assert ours.std() == approx(theirs.std(), rel=0.1)
    assert ours.mean() == approx(theirs.mean(), abs=0.15 * theirs.std())
    assert (ours == resampled_sharpe_differences(own, market, seed=1)).all()
