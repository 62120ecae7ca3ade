import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.core.errors import InputError
from tests.portfolio.trading import market, sectors, steady, traded
from tests.support import long_table

NAN = np.nan
HEDGED = {"rule": "long_short"}


@pytest.mark.parametrize(
    ("portfolio", "scores", "weights"),
    [
        ({"n": 2}, [3, 2, 2, 1], [0.5, 0.5, 0, 0]),
        ({"n": 3}, [NAN, 2, NAN, -1], [0, 0.5, 0, 0.5]),
        ({"n": 2, "gross": 1.5}, [1, 2, 3, 4], [0, 0, 0.75, 0.75]),
        ({"n": 3, "min_score": 3}, [1, 2, 3, 4], [0, 0, 1 / 3, 1 / 3]),
        ({"n": 2, "min_score": 0}, [-1, -2, -3, 4], [0, 0, 0, 0.5]),
        ({"quantile": 0.4}, [1, 2, 3, 4, 5], [0, 0, 0, 0.5, 0.5]),
        ({"quantile": 0.01}, [1, 2, 3], [0, 0, 1]),
        ({"rule": "all"}, [1, NAN, 3, 4], [0.25] * 4),
        (HEDGED | {"n": 2}, [5, 1, 3, 4, 2], [0.25, -0.25, 0, 0.25, -0.25]),
        (HEDGED | {"n": 1, "gross": 2}, [5, 1, 3], [1, -1, 0]),
        (HEDGED | {"n": 9}, [5, 1, 3, NAN], [0.5, -0.5, 0, 0]),
        (HEDGED | {"n": 1}, [5, NAN], [0, 0]),
        (HEDGED | {"n": 1}, [1, 1, 1], [0.5, 0, -0.5]),
        (HEDGED | {"quantile": 0.2}, range(10), [-0.25] * 2 + [0] * 6 + [0.25] * 2),
        (HEDGED | {"n": 2, "min_score": 2}, [3, 2, -1, -2], [0.25, 0.25, 0, -0.25]),
    ],
)
def test_who_is_chosen(portfolio, scores, weights):
    assert_allclose(traded(steady([list(scores)]), portfolio).after[0], weights)


def test_ties_go_by_name_whatever_the_row_order():
    prices = steady([[3, 2, 2, 1]]).reverse()
    assert_array_equal(traded(prices, {"n": 2}).after[0], [0.5, 0.5, 0, 0])


def test_long_short_by_hand():
    close = [[100, 100, 100], [110, 100, 80], [99, 100, 100], [99, 100, 100]]
    prices = long_table(close=close, x=np.tile([3, 2, 1], (4, 1)))
    run = traded(prices, HEDGED | {"n": 1, "rebalance": 2})
    # Equity is 1 + 0.05 + 0.1, then 1 - 0.005 + 0; the long is then 0.495 and the short 0.5.
    assert_allclose(run.simulation.gross[0], [0, 0.15, 0.995 / 1.15 - 1, 0])
    assert_allclose(run.simulation.traded[0], [1, 0, 0.005 / 0.995, 1])


def test_neutral_selects_and_balances_within_groups():
    prices, data = steady([[9, 8, 7, 3, 2, 5, 99]]), sectors(*"aaabbc", None)
    neutral = {"n": 1, "neutral": "sector"}
    assert_allclose(
        traded(prices, neutral, data=data).after[0], np.array([1, 0, 0, 1, 0, 1, 0]) / 3
    )
    hedged = traded(prices, neutral | HEDGED, data=data)
    assert_allclose(hedged.after[0], [0.25, 0, -0.25, 0.25, -0.25, 0, 0])


@pytest.mark.parametrize(
    ("data", "message"), [(dict, "needs data.groups"), (lambda: sectors(*"ab"), "'sector'")]
)
def test_an_unknown_group_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        traded(steady([[1, 2]]), {"neutral": "sectr"}, data=data())


def test_a_holding_stays_until_its_rank_is_worse_than_n_plus_buffer():
    scores = [[4, 3, 2, 1], [4, 2, 3, 1], [4, 1, 3, 2], [4, 3, 2, 1]]
    held = traded(steady(scores), {"n": 2, "buffer": 1}).after > 0
    assert_array_equal(held, [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 1, 0], [1, 0, 1, 0]])


def test_a_buffer_does_not_protect_what_could_not_be_bought():
    close = np.full((5, 3), 100.0)
    close[1, 0] = NAN
    scores = [[3, 2, 1]] * 2 + [[2, 3, 1]] * 3
    portfolio = {"n": 1, "buffer": 1, "rebalance": 2}
    run = traded(long_table(close=close, x=scores), portfolio, execution={"fill": "next_close"})
    assert_array_equal(run.after, [[0, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("groups", ["a" * 12, "aaaaaaabbbbb"])
@pytest.mark.parametrize("buffer", [1, 3, 50])
def test_a_hedged_buffer_matches_sets_kept_by_hand(groups, buffer):
    grids, n = market(2, 60), 2
    expected = np.zeros((59, 12))
    for group in set(groups):
        held = {1: set(), -1: set()}
        for bar, side in ((bar, side) for bar in range(59) for side in held):
            inside = [i for i in range(12) if groups[i] == group]
            order = sorted(inside, key=lambda i: -side * grids["x"][bar, i])
            stay = held[side] & set(order[: min(n + buffer, len(order) - n)])
            held[side] = stay | set([i for i in order if i not in stay][: n - len(stay)])
            expected[bar, list(held[side])] = side
    portfolio = HEDGED | {"n": n, "buffer": buffer, "neutral": "sector"}
    run = traded(long_table(**grids), portfolio, data=sectors(*groups))
    assert_allclose(run.after, expected / np.abs(expected).sum(axis=1, keepdims=True))


def test_smoothing_averages_each_score_with_its_past():
    scores = [[4, 0], [0, 3], [0, 3], [NAN, 1], [2, 2]]  # the first: 4, 2, 1, none, 2
    run = traded(steady(scores), {"n": 2, "weighting": "score", "smoothing": 0.5})
    smooth = np.array([[4, 0], [2, 1.5], [1, 2.25], [0, 1.625], [2, 1.8125]])
    invested = np.array([0.5, 1, 1, 1, 1])[:, None]  # a score of 0 leaves its slot in cash
    assert_allclose(run.after, invested * smooth / smooth.sum(axis=1, keepdims=True))
    assert_array_equal(run.simulation.scores[0, :5], scores)


@pytest.mark.parametrize(
    ("portfolio", "scores", "sides"),
    [
        ({"enter": 2}, [1, 2, 3, 1.9, -2, 0], [0, 1, 1, 0, -1, 0]),
        ({"enter": 2, "exit": 1}, [2, 1.5, 1, 1.5, -2, -1.5, 2], [1, 1, 0, 0, -1, -1, 1]),
        ({"enter": 2, "exit": 0, "short": False}, [-3, 2, NAN, 1], [0, 1, 0, 0]),
        ({"enter": 2, "smoothing": 0.5}, [0, 3, 3, 0], [0, 0, 1, 0]),
        ({"rule": "crossover"}, [1, 2, -1, 0, -2, 3], [0, 0, -1, -1, -1, 1]),
        ({"rule": "crossover", "short": False}, [-1, 0, 1, -1], [0, 0, 1, 0]),
    ],
)
def test_threshold_and_crossover(portfolio, scores, sides):
    run = traded(steady([[x] for x in scores]), {"rule": "threshold"} | portfolio)
    assert_array_equal(run.simulation.holdings[:-1, 0], sides)
