"""The cosine test against SciPy, and how often it rejects a true null."""

import numpy as np
import pytest
from scipy import fft, stats

from netedge.stats.significance import CosineTest, corrected_p_values, student_p_value


def overlapping(seed, markets, periods, overlap):
    """Sums of `overlap` shocks with fat tails, as the ICs of a slow feature are."""
    sums = np.random.default_rng(seed).standard_t(5, (markets, periods + overlap)).cumsum(axis=1)
    return sums[:, overlap:] - sums[:, :-overlap]


@pytest.mark.parametrize("degrees", [1, 2, 7, 60, 2000])
def test_students_tail_matches_scipy(degrees):
    for t in (0, 1e-9, -0.4, 2, 2.999, 3, -8, 30, 1e200):
        expected = 2 * stats.t.sf(abs(t), degrees)
        assert student_p_value(t, degrees) == pytest.approx(expected, rel=1e-8, abs=1e-150)


@pytest.mark.parametrize(("overlap", "terms"), [(1, 40), (21, 15)])
def test_the_variance_is_that_of_the_slowest_cosines(overlap, terms):
    series = 0.5 + overlapping(0, 1, 1000, overlap)[0]
    error = np.sqrt(np.mean(fft.dct(series, norm="ortho")[1 : terms + 1] ** 2) / 1000)
    test = CosineTest.of(np.insert(series, 5, np.nan), overlap)
    assert (test.degrees, test.t) == (terms, pytest.approx(series.mean() / error))


@pytest.mark.parametrize("series", [[], [0.1] * 100, np.arange(29.0)])
def test_there_is_no_test_of_a_constant_or_of_under_three_overlaps(series):
    assert np.isnan(CosineTest.of(np.array(series), 10).p_value)


@pytest.mark.parametrize(("periods", "overlap"), [(60, 1), (120, 12), (500, 21)])
def test_a_true_null_is_rejected_one_time_in_twenty(periods, overlap):
    tests = (CosineTest.of(series, overlap) for series in overlapping(1, 2300, periods, overlap))
    p = np.array([test.p_value for test in tests])
    assert 0.035 < np.mean(p < 0.05) < 0.07
    false_finds = [corrected_p_values(family)[0].min() < 0.05 for family in p.reshape(-1, 23)]
    assert np.mean(false_finds) < 0.12
