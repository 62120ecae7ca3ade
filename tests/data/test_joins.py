"""What each bar sees of the other files."""

from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

from netedge.core.errors import InputError
from netedge.data.settings import DatedSource
from netedge.data.sources.predictions import read_predictions
from tests.data.inputs import flat, inputs_of, listed, written
from tests.support import backtest, long_table, study_of, weekdays

HOURS = np.datetime64("2024-01-01T00", "us") + np.arange(30) * np.timedelta64(1, "h")
HOURLY = long_table(HOURS, ["A"], close=np.ones(30))


def seen(content, prices=None, warnings=None, **keys):
    """The first symbol's x on each bar."""
    source = {"path": written("x.csv", content), **keys}
    inputs = inputs_of(flat(6) if prices is None else prices, warnings, features=source)
    return listed(inputs.features[0].grid("x")[:, 0])


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [None, 1, None, None, None, None]),
        ({"max_age": 2}, [None, 1, 1, 1, None, 2]),
        ({"max_age": "1D"}, [None, 1, 1, None, None, None]),
        ({"lag": "2D", "max_age": "9D"}, [None, None, None, 1, 1, 2]),
        ({"lag": 1, "max_age": 0}, [None, None, 1, None, None, None]),
        ({"lag": 2, "max_age": "1D"}, [None, None, None, 1, 1, None]),
    ],
)
def test_lag_and_max_age(keys, expected):
    later = "2024-01-06,A,2\n" if keys else ""  # a Saturday
    assert seen("date,symbol,x\n2024-01-02,A,1\n" + later, **keys) == expected


def test_as_of_joins_agree_with_pandas():
    rng = np.random.default_rng(5)
    rows = pd.DataFrame(
        {
            "timestamp": np.datetime64("2023-11-01", "us")
            + rng.integers(0, 300, 60).astype("m8[D]"),
            "symbol": rng.choice(list("ABZ"), 60),
            "x": rng.normal(size=60),
        }
    ).drop_duplicates(["timestamp", "symbol"])
    source = {"path": rows, "lag": "10D", "max_age": "12D", "sets_universe": True}
    inputs = inputs_of(flat(150), features=source)
    cells = flat(150).cast({"timestamp": pl.Datetime("us")}).to_pandas()
    published = rows.assign(timestamp=rows["timestamp"] + pd.Timedelta(days=10))
    expected = pd.merge_asof(
        cells,
        published.sort_values("timestamp"),
        "timestamp",
        by="symbol",
        tolerance=pd.Timedelta(days=12),
    )["x"]
    np.testing.assert_equal(inputs.features[0].grid("x").ravel(), expected.to_numpy())
    np.testing.assert_equal(inputs.members.ravel(), expected.notna().to_numpy())


def test_a_macro_series_holds_for_all_and_skips_its_holidays():
    content = "DATE,x\n2024-01-01,1\n2024-01-02,.\n2024-01-03,3\n"
    inputs = inputs_of(flat(3), features={"path": written("x.csv", content), "max_age": "5D"})
    assert inputs.features[0].grid("x").tolist() == [[1, 1], [1, 1], [3, 3]]


def test_rows_in_the_holdout_do_not_set_the_default_age():
    early = "date,x\n2024-01-01,1\n2024-01-08,2\n"
    late = "".join(f"{day},3\n" for day in weekdays(30, "2024-03-01"))
    assert seen(early, flat(20), lag=0) == seen(early + late, flat(20), lag=0)
    assert seen(early, flat(20), lag=0).count(2) == 9  # for one and a half of its own steps


def test_slow_rows_ask_for_a_lag_and_dates_that_are_not_bars_for_max_age():
    quarters = "date,x\n2023-12-31,1\n2024-03-31,2\n2024-06-30,3\n2024-09-30,4\n"
    for keys in ({}, {"max_age": "4M"}):
        with pytest.raises(InputError, match="about 91 days apart"):
            seen(quarters, flat(250), **keys)
    assert seen(quarters, flat(250), lag=0, max_age="4M")[64:66] == [1, 2]
    with pytest.raises(InputError, match="give it a max_age"):
        seen("date,x\n2024-01-06,1\n2024-01-13,2\n2024-01-20,3\n", flat(20))


def test_a_features_file_sets_the_universe_only_if_it_says_so():
    path = written("x.csv", "date,symbol,x\n2024-01-02,A,1\n")
    assert inputs_of(flat(3), features=path).members.all()
    members = inputs_of(flat(3), features={"path": path, "sets_universe": True}).members
    assert np.argwhere(members).tolist() == [[1, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,symbol,x\n2024-01-02,Q,1\n", r"No symbol of .* \(Q\)"),
        ("date,x\n2020-01-02,1\n", "No row of .* is current"),
        ("date,symbol,x\n2024-01-02,A,big\n", "no column of numbers"),
        ("date,symbol,x\n2024-01-02,A,1\n2024-01-02,a,2\n", "disagree for A on 2024-01-02"),
    ],
)
def test_features_that_cannot_be_joined(content, message):
    with pytest.raises(InputError, match=message):
        seen(content)


def test_text_columns_and_misspelt_symbols_are_reported():
    content = "date,symbol,x,sector\n2024-01-02,a,1,oil\n2024-01-02,a,1,oil\n2024-01-02,B.N,1,oil\n"
    assert seen(content, warnings=(warnings := []))[1] == 1
    assert "not features: sector" in warnings[0]
    assert "no row for B and has B.N" in warnings[1]


def test_two_files_with_one_column_name():
    first, second = (written(name, "date,x\n2024-01-02,1\n") for name in ("a.csv", "b.csv"))
    with pytest.raises(InputError, match="both have a column 'x'"):
        inputs_of(flat(3), features=[first, second])
    inputs = inputs_of(flat(3), features=[first, {"path": second, "columns": {"x_2": "x"}}])
    assert [file.columns for file in inputs.features] == [("x",), ("x_2",)]


@pytest.mark.parametrize(
    ("prices", "rows", "first_bar"),
    [
        (None, None, 4),
        ("open", None, 4),
        ("open", "open", 4),
        ("open", "close", 3),  # the bar from 03:00 closes at 04:00
        ("close", "open", 5),
        (None, "open", 5),
    ],
)
def test_stamps_keep_intraday_joins_from_looking_ahead(prices, rows, first_bar):
    content = "time,x\n2024-01-01 04:00,1\n2024-01-01 05:00,2\n"
    assert seen(content, {"path": HOURLY, "stamp": prices}, stamp=rows).index(1) == first_bar


def test_slower_rows_wait_until_their_period_is_over():
    assert seen("date,x\n2024-01-01,1\n", HOURLY, max_age="1D").index(1) == 24
    four_hourly = "time,x\n2024-01-01 04:00,1\n2024-01-01 08:00,2\n"
    assert seen(four_hourly, HOURLY, max_age="4H").index(1) == 8
    assert seen(four_hourly, HOURLY, max_age="4H", stamp="close").index(1) == 4


def test_a_row_after_the_close_waits_for_the_next_daily_bar():
    closes = flat(3).with_columns(pl.col("timestamp").dt.combine(pl.time(16)))
    content = "time,x\n2024-01-01 16:00,1\n2024-01-02 16:01,2\n"
    assert seen(content, closes, max_age=1) == [1, 1, 2]
    assert seen(content, flat(3), max_age=1) == [None, 1, 2]
    assert seen(content, flat(3), stamp="close") == [1, 2, None]


def test_times_with_no_zone_are_not_set_against_local_ones():
    local = HOURLY.with_columns(pl.col("timestamp").dt.replace_time_zone("America/New_York"))
    content = "time,x\n2024-01-01 09:00,1\n"
    with pytest.raises(InputError, match="set timezone"):
        seen(content, local)
    assert seen(content, local, timezone="America/New_York").index(1) == 9


def predicted(content, prices=None, warnings=None, **keys):
    panel = inputs_of(flat(6) if prices is None else prices).panel
    source = DatedSource(path=written("p.csv", content), **keys)
    return read_predictions(source, panel, ([] if warnings is None else warnings).append).grid(
        "score"
    )


def test_predictions_long_wide_or_for_one_asset():
    long = predicted("Date,Ticker,y_pred,note\n2024-01-02,A,1,x\n2024-01-02,B,0,3\n")
    np.testing.assert_equal(predicted("Date,A,B\n2024-01-02,1,0\n"), long)
    np.testing.assert_equal(predicted("Date,Score\n2024-01-02,1\n", flat(6, "A")), long[:, :1])
    assert listed(long[:3, 1]) == [None, 0, 0]  # until a second row shows how long one lasts


def test_a_prediction_between_bars_counts_from_the_next():
    scores = predicted("date,A,Q\n2024-01-06,1,1\n", flat(8), warnings := [], max_age="3D")
    assert listed(scores[4:, 0]) == [None, 1, 1, None]
    for part in ("have no prices: Q", "no prediction for B", "1 of its 1 timestamps are not bars"):
        assert part in " ".join(warnings)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        *[(f"2024-01-02,A,{bad}", "for A on 2024-01-02") for bad in ("NaN", "-inf", "", "n/a")],
        ("2024-01-02,A,high", "line 2: 'high' in score"),
        ("2024-01-02,Q,1", "No symbol"),
        ("2019-01-02,A,1", "raise max_age"),
        ("2024-01-02,A,1\n2024-01-02,A,2", "disagree"),
    ],
)
def test_bad_predictions_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        predicted(f"timestamp,symbol,score\n{rows}\n")


def test_groups_are_text_and_may_change():
    path = written("g.csv", "Ticker;sic;sector\nA;0100;Oil\nB;100;OIL\nC;100;Oil\n")
    groups = inputs_of(flat(2, "ABC"), groups=path).groups
    assert (groups["sic"].names, groups["sector"].names) == (("0100", "100"), ("Oil",))
    path = written("g.csv", "symbol,date,sector\nA,2024-01-03,y\nA,2020-01-01,x\nA,2030-01-01,z\n")
    sector = inputs_of(flat(3), groups=path).groups["sector"]
    assert (sector.names, sector.codes.T.tolist()) == (("x", "y"), [[0, 0, 1], [-1] * 3])


@pytest.mark.parametrize(
    "content",
    [
        "symbol,start,end\nA,,2023-12-29\nB,2024-01-01,\nGONE,2024-01-01,NA\n",
        "Ticker;From;Thru\nA;01.01.2020;31.12.2023\nB;01.01.2024;01.01.2024\nB;02.01.2024;31.12.9999\nGONE;;\n",
        "symbol,eligible_year\nA,2023\nB,2024\nGONE,2024\n",
        'date,tickers\n2023-06-30,A\n2023-12-31,"B,GONE"\n',
        "date,symbol,member\n2023-06-30,A,1\n2024-01-01,A,0\n2024-01-01,B,1\n2024-01-01,GONE,1\n",
    ],
)
def test_membership_in_each_form(content):
    universe = {"membership": written("m.csv", content)}
    inputs = inputs_of(flat(4, start="2023-12-28"), warnings := [], universe=universe)
    assert inputs.members.T.tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]
    assert "members have no prices: GONE" in warnings[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("symbol,start,end\nA,2024-02-01,2024-01-01\n", "A ends on 2024-01-01, before"),
        ("symbol,joined,left\nA,2024-01-01,2024-02-01\n", "columns: {start: NAME, end: NAME}"),
        ("symbol,start,end\nA,2024-01-01,soon\n", "'soon' in end is no date"),
    ],
)
def test_bad_membership(content, message):
    with pytest.raises(InputError, match=message):
        inputs_of(flat(3), universe={"membership": written("m.csv", content)})


@pytest.mark.parametrize(
    ("lists", "hours"),
    [
        ("2024-01-01 02:00,A\n2024-01-01 05:30,B\n", range(2, 6)),
        ("2024-01-01,A\n", range(24, 30)),
    ],
)
def test_a_list_of_members_is_not_known_earlier_in_its_day(lists, hours):
    universe = {"membership": written("m.csv", "timestamp,symbol\n" + lists)}
    assert np.flatnonzero(inputs_of(HOURLY, universe=universe).members).tolist() == list(hours)


def test_the_real_eligibility_file(shared):
    universe = {"membership": str(shared / "data/etfs_eligibility.csv")}
    inputs = inputs_of(str(shared / "data/etfs.parquet"), warnings := [], universe=universe)
    acwi = inputs.members[:, inputs.panel.symbols.index("ACWI")]
    assert inputs.panel.when(acwi.argmax()) == "2011-01-03"
    assert "no prices: MDY" in warnings[0]


@pytest.mark.parametrize(
    ("universe", "held"),
    [
        ({"symbols": ["ON", "0050"]}, {"ON", "0050"}),
        ({"exclude": "REF", "where": "close > of(close, 'REF')"}, {"BIG", "NEW"}),
        ({"where": "raw_close > 5 and lag(close, 2) > 0"}, {"BIG", "REF"}),
        ({"where": "sma(raw_close * volume, 2) > 90"}, {"0050"}),
        ({"where": "top(raw_close, 1)"}, {"NEW"}),
    ],
)
def test_the_universe(universe, held):
    close = np.tile([1.0, 2, 8, 9, 20], (6, 1))
    close[:2, 4] = np.nan
    volume = np.tile([1, 50, 1, 1, 1], (6, 1))
    table = long_table(None, ["ON", "0050", "REF", "BIG", "NEW"], close=close, volume=volume)
    study = study_of(table, universe=universe)
    assert set(study.panel.own_symbols(study.eligible[3])) == held


def test_unknown_symbols_in_the_universe_are_errors():
    with pytest.raises(InputError, match=r"'SPYY' has no prices. Did you mean 'SPY'"):
        inputs_of(flat(3, ["SPY"]), universe={"symbols": "SPYY"})


def test_a_benchmark_keeps_its_moves_on_days_that_the_prices_lack():
    rows = "date,close\n2024-01-05,100\n2024-01-06,102\n2024-01-08,103.02\n"
    data = {"benchmark": written("A.csv", rows)}
    scores = written("p.csv", "date,score\n2024-01-05,1\n2024-01-08,1\n")
    run = backtest(
        flat(2, "A", "2024-01-05"),
        {"s": {"predictions": scores}},
        data=data,
        execution={"fill": "same_close"},
    )
    assert run.table("benchmark")["benchmark"].to_list() == pytest.approx([0, 0.0302])
    assert set(run.table("holdings")["symbol"]) == {"A"}


FRENCH = """In percent.

,Mkt-RF,SMB,RF
20240101, 1.0,-2, 0.02
20240102,-2.0, 3, 0.01
20240103, 1.0, 0, 0.03
"""


def test_ken_frenchs_market_is_its_excess_return_plus_the_rate():
    source = {"path": written("f.csv", FRENCH), "values": "percent_returns"}
    inputs = inputs_of(flat(3), benchmark=source)
    level = inputs.panel.close[:, inputs.benchmark]
    assert level[1:] / level[:-1] - 1 == pytest.approx([-0.0199, 0.0103])


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (flat(30), "choose one with symbol"),
        (flat(9, "M"), "Extend it"),
        (flat(40, "M")[::10], "longer bars"),
    ],
)
def test_bad_benchmarks(table, message):
    with pytest.raises(InputError, match=message):
        inputs_of(flat(30), benchmark=table)


def test_a_benchmarks_holdout_is_not_read():
    benchmark = flat(9, "M").with_columns(close=pl.Series([1.0] * 5 + [-1] * 4))
    assert inputs_of(flat(9), stop=datetime(2024, 1, 8), benchmark=benchmark).panel.n_bars == 5


@pytest.mark.parametrize(
    ("content", "keys", "rates"),
    [
        ("date,rate\n2023-12-29,0.01\n2024-01-02,0.02\n", {}, [0.01, 0.01, 0.02, 0.02]),
        ("observation_date,DGS3MO\n2024-01-01,0.05\n2024-01-02,\n", {}, [0, 5e-4, 5e-4, 5e-4]),
        (FRENCH, {}, [0, 0.0504, 0.0252, 0.0756]),
        (",Mkt-RF,RF\n202311,1,0.4\n202312,1,0.5\n202401,1,9\n", {}, [0.06] * 4),
        ("date,bill\n2023-12-29,4%\n", {}, [0.04] * 4),
        ("date,bill\n2023-12-29,4\n", {"unit": "percent_a_year"}, [0.04] * 4),
    ],
)
def test_a_rate_is_known_before_the_bar_that_earns_it(content, keys, rates):
    source = {"path": written("r.csv", content), **keys}
    assert inputs_of(flat(4), risk_free=source).risk_free == pytest.approx(rates)


@pytest.mark.parametrize("content", ["date,bill\n2023-12-29,0.04\n", "date,rate\n2023-12-29,4\n"])
def test_a_rates_unit_is_never_guessed(content):
    with pytest.raises(InputError, match="set unit"):
        inputs_of(flat(4), risk_free=written("r.csv", content))
