import numpy as np
import pytest

from netedge.core.errors import InputError
from netedge.data.sessions import next_bar
from netedge.portfolio.schedule import decision_bars
from tests.support import long_table, study_of

HOLIDAYS = ["2024-03-29", "2024-12-25", "2025-01-01"]


def panel_of(times):
    return study_of(
        long_table(times, close=np.ones(len(times))), execution={"fill": "same_close"}
    ).panel


def sessions(first, last):
    days = np.arange(np.datetime64(first), np.datetime64(last) + np.timedelta64(1, "D"))
    return panel_of(days[np.is_busday(days, holidays=HOLIDAYS)])


def decided(panel, rebalance, start=0, **more):
    bars = decision_bars(panel, range(start, panel.n_bars), rebalance, **more)
    return [panel.when(bar)[5:] for bar in bars]


def test_a_month_ends_on_its_last_session():
    assert decided(sessions("2024-03-01", "2024-04-10"), "monthly") == ["03-01", "03-28", "04-10"]


def test_the_week_across_new_year_is_one_week():
    days = decided(sessions("2024-12-23", "2025-01-10"), "weekly")
    assert days == ["12-23", "12-27", "01-03", "01-10"]


def test_quarters_and_counts_of_bars():
    panel = sessions("2024-02-01", "2024-07-01")
    assert decided(panel, "quarterly") == ["02-01", "03-28", "06-28", "07-01"]
    assert decided(panel, 50) == ["02-01", "04-12", "06-21"]


def test_an_offset_counts_sessions_from_the_periods_end():
    panel = sessions("2024-02-26", "2024-04-10")
    assert decided(panel, "monthly", offset=3) == ["02-26", "03-05", "04-03"]
    assert decided(panel, "monthly", start=4, offset=3) == ["03-01", "03-05", "04-03"]
    assert decided(panel, 20, offset=2) == ["02-26", "02-28", "03-27"]


def test_the_last_bar_ends_its_period_only_if_the_next_starts_another():
    panel = sessions("2024-03-01", "2024-03-28")
    assert decided(panel, "monthly", following=next_bar(panel, None)) == ["03-01"]
    pytest.importorskip("exchange_calendars")
    assert decided(panel, "monthly", following=next_bar(panel, "NYSE")) == ["03-01", "03-28"]
    with pytest.raises(InputError, match="Did you mean 'XNYS'"):
        next_bar(panel, "XNYSE")


def hours(days, first, last):
    start = np.datetime64("2024-03-04", "us") + np.arange(days)[:, None] * np.timedelta64(1, "D")
    return (start + np.arange(first, last + 1) * np.timedelta64(1, "h")).ravel()


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (np.arange("2024-01-01", "2024-03-30", dtype="datetime64[D]"), "2024-03-30"),
        (np.array(["2024-06-28", "2024-07-31", "2024-08-30"], "datetime64[D]"), "2024-09-30"),
        (np.array(["2024-06-14", "2024-06-21", "2024-06-28"], "datetime64[D]"), "2024-07-05"),
        (hours(5, 15, 21), "2024-03-11"),
        (hours(5, 15, 21)[:-1], "2024-03-08T21"),
    ],
)
def test_when_the_next_bar_is_due(times, following):
    assert next_bar(panel_of(times), None) == np.datetime64(following)
