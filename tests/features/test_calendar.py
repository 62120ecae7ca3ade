"""Longer bars and the calendar, against pandas."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.core.errors import InputError
from netedge.data.sessions import cut_short
from netedge.features.engine import Engine
from netedge.portfolio.schedule import decision_bars
from tests.features.evaluation import values_of
from tests.support import long_table, random_closes, study_of, weekdays

MERGED = {"open": "first", "high": "max", "low": "min", "close": "last", "volume": "sum"}
DAYS = weekdays(150, "2024-01-10")
GOOD_FRIDAY = np.datetime64("2024-03-29")


def hours(days, first=14, count=7):
    return (
        (days.astype("M8[h]")[:, None] + np.arange(first, first + count).astype("m8[h]"))
        .ravel()
        .astype("M8[us]")
    )


def bars_of(times):
    close = random_closes(0, len(times), 8, ragged=True)
    wobble = np.random.default_rng(0).uniform(0, 0.01, (4, *close.shape))
    return {
        "close": close,
        "open": close * (1 + wobble[0]),
        "high": close * (1.01 + wobble[1]),
        "low": close * (1 - wobble[2]),
        "volume": 1e6 * wobble[3] + 0 * close,
    }


@pytest.mark.parametrize(
    ("name", "period", "times"),
    [("monthly", "M", DAYS), ("weekly", "W", DAYS), ("daily", "D", hours(DAYS[:20])[:-3])],
)
def test_longer_bars_are_known_from_their_last_bar(name, period, times):
    grids = bars_of(times)
    texts = [f"{name}({field})" for field in MERGED] + [f"{name}(sma(high - low, 2)) / close"]
    got = values_of(texts, long_table(times, **grids))
    periods = pd.DatetimeIndex(times).to_period(period)
    ends = np.flatnonzero(periods[1:] != periods[:-1])  # the last period has not ended
    for column in range(8):
        own = pd.DataFrame({field: grids[field][:, column] for field in MERGED}, periods)
        longer = own.dropna().groupby(level=0).agg(MERGED)
        longer["range"] = (longer.high - longer.low).rolling(2).mean()
        at_ends = longer.reindex(periods[ends], method="ffill").set_axis(ends)
        expected = at_ends.reindex(range(len(times)), method="ffill")
        expected["range"] /= own.close.to_numpy()
        expected[own.close.isna().to_numpy()] = np.nan
        assert_allclose(got[:, :, column].T, expected)


def test_a_month_ends_where_a_monthly_rebalance_falls():
    days = np.arange(np.datetime64("2024-01-01"), np.datetime64("2024-07-10"))
    close = random_closes(0, len(days), 5)
    close[~np.is_busday(days) | (days == GOOD_FRIDAY), 1:] = np.nan  # one symbol has weekends
    table = long_table(days, close=close)
    monthly, left, ranks = values_of(
        ["monthly(close)", "bars_to_month_end", "monthly(rank(close))"], table
    )
    rebalances = decision_bars(study_of(table).panel, range(len(days)), "monthly")[1:-1]
    assert days[rebalances[2]] == np.datetime64("2024-03-28")
    assert_array_equal(monthly[rebalances], close[rebalances])
    assert_array_equal(np.flatnonzero(left[:, 1] == 0), rebalances)
    assert_array_equal(ranks[rebalances], close[rebalances].argsort().argsort() / 4 - 0.5)


@pytest.mark.parametrize(
    ("last", "calendar", "left"),
    [("02-28", None, 1), ("02-29", None, 0), ("03-28", None, 1), ("03-28", "XNYS", 0)],
)
def test_the_last_bar_of_the_data_ends_its_month_only_if_no_other_is_due(last, calendar, left):
    days = DAYS[np.datetime64(f"2024-{last}") >= DAYS]
    close = random_closes(0, len(days), 2)
    table, evaluation = long_table(days, close=close), {"calendar": calendar}
    monthly, bars = values_of(
        ["monthly(close)", "bars_to_month_end()"], table, evaluation=evaluation
    )
    assert bars[-1, 0] == left
    assert (monthly[-1, 0] == close[-1, 0]) == (left == 0)


@pytest.mark.parametrize("times", [DAYS, hours(DAYS[:22])])
def test_cutting_off_the_future_changes_no_past_value(times):
    texts = [f"{name}(ret(close, 1) * volume)" for name in ("daily", "weekly", "monthly")]
    texts += ["bars_to_month_end()", "days_to_month_end()"]
    close = random_closes(0, len(times), 2)
    whole = values_of(texts, long_table(times, close=close, volume=close))
    for cut in (16, 21, 109, 112):
        part = values_of(texts, long_table(times[:cut], close=close[:cut], volume=close[:cut]))
        assert_array_equal(part, whole[:, :cut])


def test_the_audits_cut_still_knows_of_a_holiday():
    days = DAYS[DAYS != GOOD_FRIDAY]
    dataset = study_of(long_table(days, close=random_closes(0, len(days), 2))).dataset
    nodes = [dataset.catalog.parse(text) for text in ("monthly(close)", "bars_to_month_end()")]
    bars = np.arange(stop := int(np.searchsorted(days, GOOD_FRIDAY)))
    short = replace(dataset.inputs, panel=cut_short(dataset.panel, stop, None))
    assert_array_equal(
        Engine(short, dataset.eligible[:stop], range(stop)).grids(nodes, bars),
        dataset.scorer.engine(range(len(days))).grids(nodes, bars),
    )


def test_the_parts_of_a_bars_time():
    times = hours(DAYS[35:48], first=0, count=24)  # New York's clocks change within these
    utc = pd.DatetimeIndex(times, tz="UTC")
    local = utc.tz_convert("America/New_York")
    in_month = pd.Series(utc.normalize()).groupby(utc.month)
    expected = {
        "year()": utc.year,
        "month": utc.month,
        "day()": utc.day,
        "weekday()": utc.day_of_week + 1,
        "hour()": utc.hour,
        "minute()": utc.minute,
        'hour("America/New_York")': local.hour,
        'weekday("America/New_York")': local.day_of_week + 1,
        "bars_to_month_end()": in_month.cumcount(ascending=False) + 24 * 10 * (utc.month == 3),
        "days_to_month_end()": in_month.rank("dense", ascending=False) - 1 + 10 * (utc.month == 3),
    }
    got = values_of(list(expected), long_table(times, close=random_closes(0, len(times), 1)))
    assert_array_equal(got[:, :, 0], list(expected.values()))


def test_a_value_does_not_stand_across_a_long_gap():
    close = random_closes(0, len(DAYS), 3)
    close[30:120, 0] = np.nan
    (monthly,) = values_of(["monthly(close)"], long_table(DAYS, close=close))
    assert np.isnan(monthly[120, 0])
    assert monthly[-1, 0] in close[120:, 0]


def test_shorter_bars_cannot_be_made_from_longer_ones():
    with pytest.raises(InputError, match="7 days apart"):
        values_of(["daily(close)"], long_table(DAYS[::5], close=random_closes(0, 30, 2)))
