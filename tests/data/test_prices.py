"""Returns, worked by hand, from each way that a file can give them."""

import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from netedge.core import limits
from netedge.core.errors import NO_IDENTIFIERS, InputError
from tests.data.inputs import column_of, inputs_of, listed, prices_of, written
from tests.support import backtest, long_table, random_closes, weekdays

HOLD = {"hold": {"portfolio": {"rule": "all"}}}
FREE = {"costs": {"bps": 0}, "execution": {"fill": "same_close"}}


def daily(header: str, *rows: str) -> str:
    lines = [
        f"{day},{row}" for day, row in zip(weekdays(len(rows), "2024-01-01"), rows, strict=True)
    ]
    return written("a.csv", "\n".join([f"date,{header}", *lines]))


def total(run) -> float:
    return (run.table("returns")["gross"] + 1).product() - 1


def test_size_never_tells_prices_from_returns():
    assert column_of(daily("A", "0.80", "0.84")) == {"A": [0.05]}
    assert column_of(daily("A", "-0.1", "1.5"), "close", values="returns") == {"A": [0.9, 2.25]}
    for cells in (("-10", "150"), ("-10%", "150%")):
        assert column_of(daily("A", *cells), values="percent_returns") == {"A": [-0.1, 1.5]}


def test_an_adjusted_close_starts_at_the_first_price_scales_the_bar_and_leaves_the_raw_close():
    fields = prices_of(daily("open,close,adj close", "98,100,50", "50,51,51")).panel.fields
    assert {name: grid[:, 0].tolist() for name, grid in fields.items()} == {
        "close": [100, 102],
        "open": [98, 100],
        "raw_close": [100, 51],
    }


def test_a_split_is_applied_only_if_the_close_still_shows_it():
    assert column_of(daily("close,split", "100,1", "51,2")) == {"A": [0.02]}
    assert column_of(daily("close,split", "50,1", "51,2")) == {"A": [0.02]}


def test_dividends_are_added_only_when_asked():
    path = daily("close,dividend", "100,0", "99,2")
    assert column_of(path, adjusted=False) == {"A": [0.01]}
    assert column_of(path, adjusted=True) == {"A": [-0.01]}
    assert column_of(daily("Close,Dividends,Stock Splits", "100,0,0", "99,2,0")) == {"A": [-0.01]}


def test_a_failed_ticker_is_named_and_takes_no_prices_with_it():
    content = "Price,Adj Close,Close,Close\nTicker,GONE,A,GONE\nDate,,,\n2024-01-02,,5,\n"
    prices = prices_of(written("x.csv", content), warnings := [])
    assert prices.panel.symbols == ("A",)
    assert "no prices: GONE" in warnings[0]


def test_crsp_returns_codes_and_delistings():
    path = daily(
        "PERMNO,TICKER,PRC,RET,DLRET,CFACPR,RETX",
        "7,X,100,C,,2,C",
        "7,X,-110,0.12,,2,0.1",
        "7,X,,B,,2,B",
        "7,Y,60.5,-66,A,1,0.1",
        "7,Y,,,-0.5,1,",
    )
    prices = prices_of(path)
    assert column_of(path) == {"7": [0.12, -0.45]}
    assert column_of(path, "raw_close") == {"7": [100, 110, 60.5]}
    assert set(prices.panel.fields) == {"close", "raw_close"}
    assert prices.panel.delisting_return.tolist() == [-0.5]
    before = inputs_of(path, stop=datetime(2024, 1, 5)).panel
    assert np.isnan(before.delisting_return).all()


def test_repeats_merge_and_equal_prices_on_other_days_stay():
    rows = "date,close\n2024-01-01,100\n2024-01-02,110\n2024-01-02,110\n2024-01-03,99\n"
    assert column_of(written("a.csv", rows)) == {"A": [0.1, -0.1]}
    assert column_of(daily("close", "10", "11", "10", "12")) == {
        "A": [0.1, round(-1 / 11, 10), 0.2]
    }


def test_the_ticker_na_is_held():
    path = written("x.csv", "date,A,NA\n2024-01-01,1,1\n2024-01-02,1.02,1.06\n")
    assert total(backtest(path, HOLD, **FREE)) == pytest.approx(0.04)


@pytest.mark.parametrize(
    ("own", "default", "result"),
    [("", None, 0.1), ("-0.3", None, -0.05), ("", -0.3, -0.05), ("0", -1, 0.1)],
)
def test_a_holding_whose_prices_end(own, default, result):
    days = weekdays(9, "2024-01-01")
    rows = [f"{day},A,{close}," for day, close in zip(days, [10, 11, *[12] * 7], strict=True)]
    rows += [f"{days[0]},B,20,", f"{days[1]},B,20,{own}"]
    path = written("x.csv", "\n".join(["date,symbol,close,dlret", *rows]))
    run = backtest(path, HOLD, universe={"delisting_return": default}, **FREE)
    assert total(run) == pytest.approx(result)


def test_the_default_delisting_return_spares_a_halt():
    close = np.ones((20, 3))
    close[-2:, 0] = np.nan
    panel = inputs_of(long_table(close=close), universe={"delisting_return": -1}).panel
    assert np.isnan(panel.delisting_return).all()


def test_a_return_of_minus_one_is_an_ending():
    table = long_table(ret=[[0, 0], [-1, 0], [np.nan, 0]])
    assert total(backtest(table, HOLD, **FREE)) == pytest.approx(-0.5)


def test_forward_returns_are_earned_by_the_next_bar_and_cannot_be_read():
    path = daily("prediction,fwd_ret", "1,0.1", "-1,-0.1", "1,0.2")
    strategy = {"predictions": path, "portfolio": {"rule": "threshold", "enter": 0.5}}
    run = backtest(path, {"s": strategy}, costs={"bps": 0})
    assert run.table("returns")["gross"][-3:].to_list() == pytest.approx([0.1, 0.1, 0.2])
    assert listed(prices_of(path).panel.close[:, 0].round(9)) == [1, 1.1, 0.99, 1.188]
    for data in ({}, {"features": path}):
        with pytest.raises(InputError, match="unknown name 'fwd_ret'"):
            backtest(path, {"s": {"score": "fwd_ret"}}, data=data)


def test_returns_beside_prices_are_no_fields_and_are_compared_with_them():
    path = daily("close,return,forward_return", "10,,0.5", "11,0.2,0.5", "12,0.2,0.5")
    assert set(prices_of(path, warnings := []).panel.fields) == {"close", "raw_close"}
    assert "values: returns" in warnings[0]
    assert column_of(path, values="returns") == {"A": [0.2, 0.2]}
    with pytest.raises(InputError, match="ignore: fwd_ret"):
        prices_of(path, ignore="close")


def test_a_forward_return_into_the_holdout_is_not_earned():
    table = long_table(weekdays(10, "2024-01-01"), fwd_ret=np.arange(10) / 100)
    panel = inputs_of(table, stop=datetime(2024, 1, 10)).panel
    assert panel.when(-1) == "2024-01-09"  # the return of the 9th ends on the 10th
    assert panel.close[-1, 0] == pytest.approx(np.prod(1 + np.arange(6) / 100))


@pytest.mark.parametrize(
    ("days", "added"),
    [
        (["2024-01-04", "2024-01-05"], "2024-01-08"),
        (["2024-01-06", "2024-01-07"], "2024-01-08"),
        (["2023-12-31", "2024-01-31"], "2024-02-29"),
        (["2024-01-01", "2024-02-01"], "2024-03-01"),
    ],
)
def test_a_bar_is_added_to_earn_the_last_forward_return(days, added):
    inputs = inputs_of(long_table(np.array(days, "datetime64[D]"), fwd_ret=[0.1, 0.2]))
    assert inputs.panel.when(-1) == added
    assert inputs.members[:, 0].tolist() == [True, True, False]


def test_a_stray_row_of_forward_returns_is_a_thin_bar():
    ahead = np.full((4, 3), 0.1)
    ahead[1, 1:] = np.nan
    panel = inputs_of(long_table(fwd_ret=ahead)).panel
    assert panel.thin.tolist() == [False, True, False, False, False]
    assert panel.close[-1] == pytest.approx(1.1 ** np.array([4, 3, 3]))


@pytest.mark.parametrize("value", ["close", "ret", "fwd_ret"])
def test_row_order_and_the_holdout_change_nothing(value):
    close = random_closes(3, 60, 5, ragged=True)
    table = long_table(**{value: close if value == "close" else close / 1e4}, volume=close)
    stop = datetime(2020, 3, 2)
    late = pl.col("timestamp") >= stop.date()
    other = table.with_columns(pl.when(late).then(-5).otherwise(value).alias(value))
    first, *others = (
        inputs_of(rows, stop=stop).panel
        for rows in (table, other.sample(fraction=1, shuffle=True, seed=1), table.filter(~late))
    )
    for panel in others:
        np.testing.assert_equal(dict(panel.fields), dict(first.fields))
        np.testing.assert_equal(panel.implied, first.implied)


def test_a_grid_past_the_limit_is_refused():
    count = int(limits.PANEL_CELLS**0.5) + 1
    rows = pl.select(
        timestamp=pl.int_range(count).cast(pl.Date), symbol=pl.int_range(count), close=1
    )
    with pytest.raises(InputError, match="past the limit of 1,000,000,000 cells"):
        prices_of(rows)


def test_every_vendors_form_gives_its_returns(shared):
    forms = [folder for folder in sorted((shared / "forms").iterdir()) if folder.is_dir()]
    assert len(forms) > 15
    for form in forms:
        shutil.copytree(form, form.name, ignore=shutil.ignore_patterns("expected.csv"))
        values = "percent_returns" if "french" in form.name else None
        table = prices_of(form.name, values=values).long_table().drop_nulls("ret")
        types = {"timestamp": pl.Date, "symbol": pl.String}
        expected = pl.read_csv(form / "expected.csv", schema_overrides=types)
        assert_frame_equal(
            table[expected.columns], expected, check_row_order=False, abs_tol=1e-11, rel_tol=0
        )


def test_a_panel_without_identifiers_is_sent_to_the_screen():
    rows = "".join(f"2024-01-0{day},0.0{n},{n},train\n" for day in (2, 3) for n in range(4))
    with pytest.raises(InputError, match=NO_IDENTIFIERS):
        prices_of(written("panel.csv", "date,ret,size,split\n" + rows))
    repeated = written("A.csv", "date,close\n" + "2024-01-02,10\n2024-01-03,11\n" * 4)
    assert column_of(repeated) == {"A": [0.1]}
