"""The bootstrap of the greatest t, and the series that it reads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013
from scipy import stats

from benchmarks import error_rates
from netedge.stats.bootstrap import stationary_counts
from netedge.stats.luck import Luck, Tries
from netedge.stats.periods import MISSING, Periods, unpacked
from tests.support import weekdays

NOISE = np.random.default_rng(0).standard_normal((50, 120))


def tries(sums: np.ndarray, first: int = 0, unit: str = "month") -> Tries:
    numbers = np.arange(sums.shape[1])
    return Tries(unit, first, unpacked(Periods(unit, numbers, numbers).packed(sums)))


def needed(*groups: Tries, independent: int = 0) -> float:
    return Luck.of(groups, independent).t_at(0.05, 120)


def by_sidak(count: int) -> float:
    return stats.t.ppf(0.95 ** (1 / count), 119)


@pytest.mark.parametrize(
    ("times", "unit"),
    [
        (weekdays(600), "month"),
        (weekdays(200), "week"),
        (weekdays(40), "day"),
        (np.arange("2020-01", "2021-01", dtype="datetime64[M]"), "month"),
        (np.arange("2020-01-01", "2020-01-04", dtype="datetime64[m]"), "hour"),
    ],
)
def test_periods_are_months_unless_those_are_too_few(times, unit):
    assert Periods.of(times.astype("datetime64[us]")).unit == unit


def test_the_sums_of_parts_of_a_span_add_up():
    days, values = weekdays(600), np.random.default_rng(1).normal(size=(2, 600))
    periods, months = Periods.of(days), days.astype("datetime64[M]")
    by_hand = np.array([values[:, months == month].sum(axis=1) for month in np.unique(months)]).T
    assert_allclose(periods.sums(values), by_hand)
    assert_allclose(periods.sums(values[:, :250]) + periods.sums(values[:, 250:], 250), by_hand)


def test_a_packed_series_keeps_its_shape_and_its_gaps():
    periods = Periods("day", np.array([7, 8, 11]), np.arange(3))
    packed = unpacked(periods.packed(np.array([[1.0, 2, 6]])))
    assert_array_equal(packed, [[-85, -42, MISSING, MISSING, 127]])


def test_every_draw_has_as_many_periods_and_favours_none():
    counts = stationary_counts(30, 4000, 3, np.random.default_rng(0))
    assert (counts.sum(axis=1) == 30).all()
    assert_allclose(counts.mean(axis=0), 1, atol=0.06)
    # Neighbours are mostly drawn together.
    assert np.corrcoef(counts[:, 0], counts[:, 1])[0, 1] > 0.5


def test_unrelated_tries_count_in_full_and_copies_not_at_all():
    assert needed(tries(NOISE)) == approx(by_sidak(50), abs=0.2)
    assert needed(tries(np.tile(NOISE[0], (50, 1)))) == needed(tries(NOISE[:1]))
    assert needed(tries(NOISE[:1]), independent=999) == approx(by_sidak(1000), abs=0.03)


def test_tries_on_other_dates_share_their_draws():
    whole = [tries(NOISE[:10])]
    later, misplaced = (tries(NOISE[:10, 12:], first) for first in (12, 0))
    assert needed(*whole, later) < needed(*whole) + 0.15 < needed(*whole, misplaced)


def test_a_try_that_seldom_trades_does_not_swamp_the_others():
    one_loss = np.where(np.arange(120) == 5, -1.0, 1e-3 * NOISE[1])
    assert needed(tries(np.array([NOISE[0], one_loss]))) < by_sidak(2) + 0.2


@pytest.mark.parametrize("name", ["10 independent, one real", "One; autocorrelation 0.3"])
def test_luck_seldom_passes_and_a_real_edge_often_does(name):
    (luck, _, skill), covered = error_rates.rates(error_rates.DESIGNS[name], 50, seed=0)
    assert luck <= 0.12
    assert skill >= 0.45
    assert covered >= 0.8
