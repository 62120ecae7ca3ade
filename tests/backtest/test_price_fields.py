"""A run reads the columns of the price table that it can use, and no others."""

import numpy as np
import pytest

from netedge.backtest.price_fields import used_fields
from netedge.config.load import load_config
from netedge.data.prices import read_prices
from tests.data.inputs import written
from tests.support import long_table, weekdays

BAR = ["open", "high", "low"]
OPTIONAL = [*BAR, "mkt_cap"]
AT_CLOSE = {"fill": "next_close", "stops": "close"}
FOLDS = {"evaluation": {"train_size": "5Y", "val_size": "1Y"}}
MEMBERS = {"a": {"score": "high"}, "b": {"score": "mkt_cap"}}


def fields(strategy, grid=None, fill="next_close", others=None, **sections):
    ones = dict.fromkeys(("close", "volume", *OPTIONAL), np.ones((3, 2)))
    long_table(weekdays(3), ["A", "B"], **ones).write_parquet("x.parquet")
    written("own.py", "def f(x):\n    return x\n")
    config = {"data": {"prices": "x.parquet"}, "execution": {"fill": fill}, **sections}
    experiment = load_config({**config, "strategies": {"s": strategy, **(others or {})}}).experiment
    panel = read_prices(experiment.data.prices, print, uses=used_fields(experiment, grid)).panel
    assert {"close", "volume"} <= panel.fields.keys()
    return [name for name in OPTIONAL if name in panel.fields]


@pytest.mark.parametrize(
    ("strategy", "keys", "read"),
    [
        ({"score": "close"}, {}, []),
        ({"score": "close"}, {"fill": None}, ["open"]),
        ({"score": "1 +\nhigh"}, {}, ["high"]),
        ({"score": "atr(5)"}, {}, ["high", "low"]),
        ({"score": "mkt_cpa"}, {}, ["mkt_cap"]),
        ({"score": "x"}, {"features": {"define": {"x": "low"}}}, ["low"]),
        ({"score": "close"}, {"universe": {"where": "mkt_cap > 0"}}, ["mkt_cap"]),
        ({"score": "close"}, {"features": {"sets": ["ohlcv"]}}, ["open", "high", "low"]),
        ({"score": "close", "portfolio": {"stop_loss": 0.1}}, {}, ["open", "high", "low"]),
        ({"score": "close"}, {"grid": {"portfolio.stop_loss": [0.1]}}, ["open", "high", "low"]),
        ({"score": "close"}, {"grid": {"execution.fill": [None]}}, ["open"]),
        ({"score": "close"}, {"grid": {"strategies.s.score": ["low", "mkt_cap"]}}, OPTIONAL[2:]),
        ({"score": 'col("mkt_cap")'}, {}, ["mkt_cap"]),
        ({"score": 'symbol == "LOW"'}, {}, []),
        ({"score": "close"}, {"label": {"column": "mkt_cap", "horizon": 1}}, ["mkt_cap"]),
        ({"score": "close", "tune": {"grid": {"score": ["high", "close"]}}}, FOLDS, ["high"]),
        ({"entry": "high > 1", "exit": "mkt_cap < 1"}, {}, ["high", "mkt_cap"]),
        ({"entry": "close > 1", "exit": "close < 1", "portfolio": {"limit": "close"}}, {}, BAR),
        ({"score": "close", "portfolio": {"trailing_stop": "2 * mkt_cap"}}, {}, OPTIONAL),
        ({"score": "close", "portfolio": {"stop_loss": 0.1}}, {"execution": AT_CLOSE}, []),
        ({"weights": {"A": "low > 1", "B": 0.5}}, {}, ["low"]),
        ({"combine": {"a": 0.5, "b": 0.5}}, {"others": MEMBERS}, ["high", "mkt_cap"]),
        ({"score": "close", "portfolio": {"rule": "own.py:f"}}, {}, OPTIONAL),
        ({"score": "f(low)"}, {"features": {"functions": {"f": "own.py:f"}}}, ["low"]),
    ],
)
def test_what_is_read(strategy, keys, read):
    assert fields(strategy, **keys) == read
