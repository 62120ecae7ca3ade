"""Each bar is dated by the day of its close, however the file stamps it."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest

from netedge.core.errors import InputError
from netedge.folds.frequency import periods_per_year
from tests.data.inputs import inputs_of, prices_of, written
from tests.support import long_table, weekdays

DAYS = weekdays(15, "2024-01-08")
MONTHS = np.arange("2024-01", "2024-07", dtype="datetime64[M]").astype("datetime64[D]")
DAY = np.timedelta64(1, "D")


def stamped(symbol, days, clock):
    return [f"{day}T{clock},{symbol},{100 + number}" for number, day in enumerate(days)]


def dates_of(*rows, **keys):
    panel = prices_of(written("p.csv", "\n".join(["date,symbol,close", *rows])), **keys).panel
    assert panel.priced.all()
    return panel.timestamps.astype("datetime64[D]").tolist()


@pytest.mark.parametrize("clock", ["22:00:00", "17:00:00-05:00", "15:00:00Z", "18:30:00Z"])
def test_a_session_that_starts_the_evening_before(clock):
    assert dates_of(*stamped("A", DAYS - DAY, clock)) == DAYS.tolist()


def test_each_symbol_has_its_own_midnight_and_london_changes_its_own():
    tokyo, new_york = stamped("A", DAYS - DAY, "15:00:00Z"), stamped("B", DAYS, "21:00:00Z")
    london = stamped("C", DAYS[:5], "00:00:00Z") + stamped("C", DAYS[5:] - DAY, "23:00:00Z")
    assert dates_of(*tokyo, *new_york, *london) == DAYS.tolist()


def test_a_market_that_trades_on_sundays_keeps_its_dates():
    assert dates_of(*stamped("A", DAYS - DAY, "17:25:00+02:00")) == (DAYS - DAY).tolist()


@pytest.mark.parametrize(
    ("days", "clock"), [(DAYS - DAY, "12:00:00Z"), (DAYS[0] + np.arange(15) * DAY, "16:00:00Z")]
)
def test_a_time_that_may_be_an_open_or_a_close_is_refused(days, clock):
    rows = stamped("A", days, clock)
    with pytest.raises(InputError, match="set stamp: close or stamp: open"):
        dates_of(*rows)
    assert dates_of(*rows, stamp="close") == days.tolist()
    assert dates_of(*rows, stamp="open") == (days + DAY).tolist()


def test_two_midnights_in_a_wide_table_are_refused():
    rows = [f"{day - DAY}T15:00:00Z,1,\n{day}T05:00:00Z,,2" for day in DAYS]
    with pytest.raises(InputError, match="midnights of different zones"):
        prices_of(written("p.csv", "\n".join(["date,A,B", *rows])))


def test_monthly_bars_dated_the_first_meet_other_series_at_the_months_end():
    days = weekdays(130, "2024-01-01")
    month = days.astype("datetime64[M]").astype(int) % 12
    prices = long_table(MONTHS, close=np.arange(1, 7))
    features = [
        {"path": long_table(days, x=month + 1), "max_age": "4D"},
        long_table(MONTHS, y=np.arange(1, 7)),
    ]
    index = long_table(days, ["Z"], close=month + 1 - 0.5 * (days.astype("M8[M]") == days))
    inputs = inputs_of(prices, benchmark={"path": index}, features=features)
    assert inputs.panel.when(1) == "2024-02-29"
    daily, monthly = inputs.features
    for series in (inputs.panel.close[:, 1], daily.grid("x")[:, 0], monthly.grid("y")[:, 0]):
        assert series.tolist() == [1, 2, 3, 4, 5, 6]
    assert inputs_of(prices, stop=datetime(2024, 3, 15)).panel.when(-1) == "2024-02-29"
    assert prices_of(prices, stamp="close").panel.when(1) == "2024-02-01"


def test_a_weekly_symbol_dated_on_mondays_closes_with_the_daily_ones():
    days = weekdays(20, "2024-01-08")
    weekly = long_table(days[::5], ["W"], close=np.ones(4))
    table = pl.concat([long_table(days, ["A"], close=np.ones(20)), weekly])
    assert np.flatnonzero(prices_of(table).panel.priced[:, 1]).tolist() == [4, 9, 14, 19]


@pytest.mark.parametrize(("step", "count"), [(21, 15), (5, 400)])
def test_a_change_of_frequency_is_refused_with_its_date(step, count):
    days = weekdays(step * count + 60, "2010-01-05")
    days = np.append(days[: step * count : step], days[step * count :])
    panel = prices_of(long_table(days, close=np.ones(len(days)))).panel
    with pytest.raises(InputError, match=f"change their frequency on {days[count]}"):
        periods_per_year(panel)
    assert periods_per_year(panel.window(range(count, len(days)))) == 252
