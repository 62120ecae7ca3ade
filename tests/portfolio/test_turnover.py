import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.portfolio.trading import steady, traded
from tests.support import long_table

NAN = np.nan
SWITCH = [[2, 1], [1, 2], [1, 2], [1, 2]]


def test_a_cap_spares_the_first_entry_and_the_last_exit():
    run = traded(steady(SWITCH), {"n": 1, "max_turnover": 0.4})
    assert_allclose(run.after, [[1, 0], [0.6, 0.4], [0.2, 0.8], [0, 1]])
    assert_allclose(run.simulation.traded[0], [1, 0.8, 0.8, 0.4, 1])


def test_coming_back_from_cash_is_capped():
    run = traded(steady([[1, 0], [NAN, NAN], [NAN, NAN], [1, 0]]), {"n": 1, "max_turnover": 0.25})
    assert_allclose(run.after[:, 0], [1, 0.5, 0, 0.5])


def test_partial_trading_goes_part_of_the_way_and_closes_the_last_remnant():
    run = traded(steady(SWITCH + [[1, 2]] * 14), {"n": 1, "trade_fraction": 0.5})
    assert_allclose(run.after[:4, 0], [1, 0.5, 0.25, 0.125])
    assert run.after[-1, 0] == 0


def test_a_band_leaves_small_drifts_alone():
    prices = long_table(close=[[100, 100], [104, 96], [120, 80], [120, 80]])
    run = traded(prices, {"rule": "all", "band": 0.05}, strategy={})
    assert_allclose(run.simulation.traded[0], [1, 0, 0.2, 1])


def test_a_band_opens_and_closes_positions_and_borrows_nothing():
    prices = long_table(close=[[100] * 3] + [[110, 90, 100]] * 2, x=[[3, 2, 1]] + [[3, 1, 2]] * 2)
    assert_allclose(traded(prices, {"n": 2, "band": 0.9}).after[1], [0.55, 0, 0.45])


def test_a_halted_holding_takes_none_of_the_cap():
    close = np.full((9, 3), 100.0)
    close[1, 0] = NAN
    prices = long_table(close=close, x=[[3, 2, 1]] + [[3, 1, 2]] * 8)
    run = traded(prices, {"n": 2, "max_turnover": 0.1})
    assert run.after[1, 0] == 0.5
    assert run.after[1].sum() == pytest.approx(1)
    assert run.simulation.traded[0, 1] == pytest.approx(0.2)


def test_a_weight_cap_comes_before_the_turnover_cap():
    prices = long_table(close=[[100, 100], [300, 100], [300, 100]])
    run = traded(prices, {"rule": "all", "max_weight": 0.6, "max_turnover": 0.01}, strategy={})
    assert_allclose(run.after[1], [0.6, 0.25])
