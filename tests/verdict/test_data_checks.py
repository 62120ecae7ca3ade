"""A run warns of the prices that it uses, and not of the rest of the file."""

import pytest

from tests.support import backtest, long_table, random_closes

CLOSE = random_closes(0, 800, 12)
CLOSE[400, 11] *= 5
HALF = {"weights": {"S00": 0.5}}
TWO = {"symbols": ["S00", "S01"]}


def warnings_of(strategy: dict, **sections) -> str:
    run = backtest(long_table(close=CLOSE), {"it": strategy}, **sections)
    return " ".join(run.manifest["warnings"])


def test_symbols_that_the_universe_leaves_out_are_not_warned_of():
    whole, part = warnings_of(HALF), warnings_of(HALF, universe=TWO)
    for words in ("like bad ticks: S11", "survivors"):
        assert words in whole
        assert words not in part


@pytest.mark.parametrize(
    ("strategy", "data"),
    [
        ({"weights": {"S00": 'of(ret(close, 5), "S11") > 0'}}, {}),
        (HALF | {"portfolio": {"cash_symbol": "S11"}}, {}),
        (HALF, {"benchmark": "S11"}),
    ],
    ids=["read", "held", "benchmark"],
)
def test_one_outside_the_universe_is_warned_of_if_it_is_used(strategy, data):
    assert "like bad ticks: S11" in warnings_of(strategy, universe=TWO, data=data)
