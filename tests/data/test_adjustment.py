"""Total-return prices and prices as traded, worked by hand."""

from datetime import datetime

import numpy as np
import pytest
from numpy.testing import assert_allclose

from netedge.core.errors import InputError
from netedge.data.quality import cheap_findings
from tests.data.inputs import column_of, inputs_of, prices_of, written
from tests.data.test_prices import daily
from tests.support import long_table, random_closes

YAHOO = "Close,Adj Close,Volume,Dividends,Stock Splits"


def fields_of(path, **keys):
    return {name: grid[:, 0] for name, grid in prices_of(path, **keys).panel.fields.items()}


def test_yahoos_splits_are_undone_even_those_past_the_last_bar_read():
    path = daily(YAHOO, "10,9,600,0,0", "11,9.9,600,0,2", "11,11,600,1.1,0", "12,12,600,0,3")
    fields = fields_of(path)
    assert_allclose(fields["raw_close"], [60, 33, 33, 12])
    assert_allclose(fields["close"], [60, 66, 66 / 0.9, 80])
    assert_allclose(fields["volume"], [100, 200, 200, 600])
    early = inputs_of(path, stop=datetime(2024, 1, 3))
    assert_allclose(early.panel.fields["raw_close"][:, 0], [60, 33])
    assert early.levels_as_traded


@pytest.mark.parametrize(
    ("header", "rows", "keys", "as_traded"),
    [
        ("close", ["10", "11"], {}, False),
        ("close", ["10", "11"], {"adjusted": False}, True),
        ("ret", ["0.1", "0.1"], {}, True),
        ("close,adj close", ["100,50", "51,51"], {}, True),
        ("close,adj close", ["50,49", "51,51"], {}, False),  # the close may hide a split too
        ("close,raw_close", ["50,100", "51,51"], {}, True),
        ("close,split", ["50,1", "51,2"], {}, True),
        ("Close,Dividends,Stock Splits", ["50,0,0", "51,1,0"], {}, False),
    ],
)
def test_whether_levels_are_as_traded(header, rows, keys, as_traded):
    assert prices_of(daily(header, *rows), **keys).panel.levels_as_traded == as_traded


@pytest.mark.parametrize(
    ("header", "rows", "returns"),
    [
        ("close,dividend", ["100,0", ",5", "95,0"], [0]),
        ("close,split", ["100,1", ",2", "51,1"], [0.02]),
        ("close,split", ["105,1", "103,1.05"], [0.03]),
        ("close,pre_close", ["100,99", "102,100", "55,50"], [0.02, 0.1]),
        ("close,adj_factor", ["100,3", "102,", "56.1,6"], [0.02, 0.1]),
        ("close,adj_factor", ["50,3", "55,6"], [0.1]),  # which is adjusted already
        ("close,cfacpr,dividend", ["100,2,0", "50,1,1"], [0.02]),
    ],
)
def test_no_action_is_lost(header, rows, returns):
    assert column_of(daily(header, *rows), adjusted=False) == {"A": returns}


def test_a_small_split_follows_the_large_ones_or_is_refused():
    assert column_of(daily("close,split", "210,1", "105,2", "103,1.05")) == {"A": [0, 0.03]}
    assert column_of(daily("close,split", "100,1", "100,2", "97,1.05")) == {"A": [0, -0.03]}
    with pytest.raises(InputError, match="too small to show"):
        prices_of(daily("close,split", "105,1", "103,1.05"))


def test_yahoos_intraday_closes_get_their_dividends():
    rows = ["08 14:30,100,0", "08 15:30,100,0", "09 14:30,97,3", "09 15:30,97,0"]
    lines = ["Datetime,Close,Dividends,Stock Splits", *(f"2024-01-{row},0" for row in rows)]
    assert_allclose(fields_of(written("a.csv", "\n".join(lines)))["close"], 100)


def test_the_ex_dates_open_is_right_for_a_seller_and_for_a_buyer():
    fields = fields_of(daily("open,close,dividend", "100,100,0", "95,104.5,5"), adjusted=False)
    assert_allclose(fields["open"][1] / fields["close"][0], 1)
    assert_allclose(fields["close"][1] / fields["open"][1], 1.1)


def test_opens_that_cannot_be_adjusted_are_left_out():
    header = "open,high,low,adj close"
    assert set(fields_of(daily(header, "50,51,49,30", "50,51,49,31"))) == {"close", "raw_close"}
    assert "open" in fields_of(daily(header, "30,32,29,30", "30,32,29,31"))


@pytest.mark.parametrize(("name", "factor"), [("open", 0.01), ("low", 0.1), ("high", 10)])
def test_a_bad_open_high_or_low_is_a_fault(name, factor):
    close = random_closes(1, 60, 1)
    grids = {"close": close, "open": close * 1.001, "high": close * 1.01, "low": close * 0.99}
    assert not cheap_findings(prices_of(long_table(**grids)).panel)
    grids[name][30] *= factor
    grids["low"] = np.minimum(grids["low"], grids["open"])
    (issue,) = cheap_findings(prices_of(long_table(**grids)).panel)
    assert (issue.is_fault, issue.bars.tolist()) == (True, [30])


def test_a_real_fall_by_half_is_no_split():
    close = random_closes(1, 60, 1)
    close[30:] *= close[29] / close[30] / 2
    every_day = np.datetime64("2020-01-01") + np.arange(60).astype("m8[D]")
    tables = {
        "unadjusted_split": [long_table(close=close)],
        "jump": [
            long_table(every_day, close=close),
            long_table(close=close, open=np.vstack([close[:1], close[:-1]])),
        ],
    }
    for kind, own in tables.items():
        for table in own:
            assert [issue.kind for issue in cheap_findings(prices_of(table).panel)] == [kind]
