from types import SimpleNamespace

import numpy as np
import pytest

from netedge.core.errors import InputError
from netedge.data.panel import DAY
from netedge.data.sessions import next_bar

calendars = pytest.importorskip("exchange_calendars")


def daily_bars_to(last):
    days = np.busday_offset(last, np.arange(-20, 1), roll="backward").astype("datetime64[us]")
    return SimpleNamespace(timestamps=days, thin=np.zeros(21, bool), spacing=DAY, intraday=False)


@pytest.mark.parametrize("name", ["us_futures", "US_Futures", "xnys"])
def test_an_exchange_is_found_in_any_case(name):
    assert next_bar(daily_bars_to("2024-03-28"), name) == np.datetime64("2024-04-01")


def test_a_calendar_serves_to_the_end_of_its_last_year():
    shanghai = calendars.get_calendar("XSHG")
    end = np.datetime64(shanghai.bound_max(), "D")
    early = daily_bars_to(end - 20 * DAY)
    assert next_bar(early, "XSHG") == np.busday_offset(end - 20 * DAY, 1, roll="backward")
    assert next_bar(daily_bars_to(end), "XSHG") == np.busday_offset(end, 1, roll="backward")
    with pytest.raises(InputError, match=f"end on {end}"):
        next_bar(daily_bars_to(end + 10 * DAY), "XSHG")
