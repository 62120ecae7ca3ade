"""Downloads, through the real yfinance with its HTTP transport replaced. Nothing is sent."""

import json
from datetime import date, datetime, time, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import curl_cffi
import polars as pl
import pytest
import requests
import yfinance
from yfinance.data import YfData

from tests.support import bt, write_config

ZONE = "Pacific/Auckland"  # where a day opens on the day before in UTC
DAYS = [date(2024, 1, 8) + timedelta(n) for n in range(5)]


class FakeYahoo:
    def __init__(self):
        self.trouble: dict[str, str] = {}
        self.asked: list[str] = []
        self.days = DAYS
        self.zone = ZoneInfo(ZONE)
        self.now = datetime(2024, 6, 1, tzinfo=self.zone)
        self.events: dict[str, dict] = {}
        self.has_adjusted = True

    def at(self, day, hour):
        return int(datetime.combine(day, time(hour), self.zone).timestamp())

    def reply(self, method, url, params=None, **_):
        response = curl_cffi.requests.Response()
        response.url, response.content = url, b"crumb"
        symbol = url.rpartition("/")[2]
        if "/chart/" not in url:
            response.content = b"crumb" if "crumb" in url else b"{}"
        elif (trouble := self.trouble.get(symbol)) == "offline":
            raise curl_cffi.requests.exceptions.ConnectionError("no route")
        elif trouble == "limit":
            response.status_code = 429
        elif trouble == "unknown":
            error = {"code": "Not Found", "description": "No data found"}
            response.content = json.dumps({"chart": {"result": None, "error": error}}).encode()
        else:
            self.asked += [symbol] * ("period1" in params)
            response.content = json.dumps(
                {"chart": {"result": [self.chart(params)], "error": None}}
            ).encode()
        return response

    def chart(self, params):
        span = range(params.get("period1", 0), params.get("period2", 2**40))
        stamps = [stamp for day in self.days if (stamp := self.at(day, 10)) in span]
        close = [100.0 + n for n in range(len(stamps))]
        quote = dict.fromkeys(("open", "high", "low", "close", "volume"), close)
        today = self.now.date()
        hours = {"start": self.at(today, 10), "end": self.at(today, 16)}
        periods = {k: {**hours, "gmtoffset": 0, "timezone": ""} for k in ("pre", "regular", "post")}
        meta = {"exchangeTimezoneName": self.zone.key, "instrumentType": "ETF", "currency": "NZD"}
        indicators = {"quote": [quote]}
        if self.has_adjusted:
            indicators["adjclose"] = [{"adjclose": [c / 2 for c in close]}]
        meta["currentTradingPeriod"] = periods
        return {"meta": meta, "timestamp": stamps, "indicators": indicators, "events": self.events}


@pytest.fixture(autouse=True)
def yahoo(monkeypatch, tmp_path):
    def refuse(*_, **__):
        pytest.fail("a request got past the fake transport")

    class Clock(datetime):
        @classmethod
        def now(cls, tz=None):
            return fake.now.astimezone(tz)

    fake = FakeYahoo()
    monkeypatch.setattr("netedge.data.readers.yahoo.datetime", Clock)
    monkeypatch.setattr(
        curl_cffi.requests.Session, "request", lambda _, *a, **k: fake.reply(*a, **k)
    )
    monkeypatch.setattr(curl_cffi.Curl, "perform", refuse)
    monkeypatch.setattr(requests.Session, "send", refuse)
    yfinance.set_tz_cache_location(str(tmp_path / "yfinance"))
    YfData.cache_get.cache_clear()
    return fake


def config(symbols=("A", "NA", "Z"), **dates):
    download = {"symbols": list(symbols), **(dates or {"start": "2024-01-09", "end": "2024-01-12"})}
    prices = {"path": "data/prices.parquet", "yahoo": download}
    return write_config({"data": {"prices": prices}, "strategies": {"s": {"score": "close"}}})


def test_a_download_has_both_ends_and_both_closes(yahoo):
    assert "3 symbols, 12 rows, 2024-01-09 to 2024-01-12" in bt("fetch", config()).out
    first = pl.read_parquet("data/prices.parquet").row(0, named=True)
    assert (first["close"], first["adj_close"]) == (100, 50)
    assert "there already" in bt("fetch", config()).out
    assert yahoo.asked == ["A", "NA", "Z"]
    assert yfinance.config.debug.hide_exceptions
    assert (
        json.loads(bt("fetch", config(), "--refresh", "--json").out)["downloads"][0]["downloaded"]
        == 3
    )
    assert "4 symbols" in bt("fetch", config(["A", "B", "NA", "Z"])).out


@pytest.mark.parametrize(
    ("trouble", "reason", "left"),
    [
        ("unknown", "sent no prices", ["NA"]),
        ("offline", "no route", ["NA"]),
        ("limit", "wait", ["NA", "Z"]),
    ],
)
def test_a_failure_writes_nothing_and_the_next_try_resumes(yahoo, trouble, reason, left):
    yahoo.trouble["NA"] = trouble
    finished = bt("run", config())
    assert finished.status == 2
    assert "NA: " in finished.err
    assert reason in finished.err
    assert "delisted" not in finished.err
    assert not Path("data/prices.parquet").exists()
    yahoo.trouble, yahoo.asked = {}, []
    YfData.cache_get.cache_clear()
    assert "3 symbols" in bt("run", config()).out
    assert yahoo.asked == left
    assert [path.name for path in Path("data").iterdir()] == ["prices.parquet"]


def fetched(*options, symbols="A", **dates):
    assert bt("fetch", config(symbols, start="2024-01-01", **dates), *options).status == 0
    return pl.read_parquet("data/prices.parquet")


@pytest.mark.parametrize(
    ("zone", "now", "last"),
    [
        ("Asia/Tokyo", "2024-01-12 08:30", 11),
        ("America/New_York", "2024-01-12 21:00", 12),
        ("America/New_York", "2024-01-12 16:05", 11),
        (ZONE, "2024-01-12 12:00", 11),
    ],
)
def test_every_finished_bar_is_kept_and_no_other(yahoo, zone, now, last):
    yahoo.zone = ZoneInfo(zone)
    yahoo.now = datetime.fromisoformat(now).replace(tzinfo=yahoo.zone)
    assert fetched()["timestamp"].max() == date(2024, 1, last)


@pytest.mark.parametrize(("hours_later", "last"), [(6, 9), (50 * 24, 12)])
def test_a_failed_download_is_resumed_only_while_it_is_fresh(yahoo, hours_later, last):
    yahoo.now, yahoo.trouble["B"] = datetime(2024, 1, 10, 12, tzinfo=yahoo.zone), "offline"
    assert bt("fetch", config("AB", start="2024-01-01")).status == 2
    yahoo.now, yahoo.trouble = yahoo.now + timedelta(hours=hours_later), {}
    ends = fetched("--refresh", symbols="AB").group_by("symbol").agg(pl.max("timestamp"))
    assert ends["timestamp"].to_list() == [date(2024, 1, last)] * 2


def test_a_missing_adjusted_close_is_made_from_the_dividends(yahoo):
    yahoo.has_adjusted = False
    yahoo.events = {"dividends": {"0": {"date": yahoo.at(DAYS[2], 10), "amount": 10.1}}}
    table = fetched()
    assert table["adj_close"].to_list() == pytest.approx([90, 90.9, 102, 103, 104])
    assert table["dividends"].to_list() == [0, 0, 10.1, 0, 0]


def test_splits_are_kept_and_those_after_the_end_are_undone(yahoo):
    def split(day, ratio):
        when = yahoo.at(day, 10)
        return {"date": when, "numerator": ratio, "denominator": 1, "splitRatio": f"{ratio}:1"}

    yahoo.events = {"splits": {"0": split(DAYS[1], 2), "1": split(DAYS[4], 4)}}
    table = fetched(end="2024-01-10")
    assert table["stock_splits"].to_list() == [0, 2, 0]
    assert table.select("close", "volume").row(0) == (400, 25)


def test_a_file_of_the_users_is_never_replaced():
    Path("data").mkdir()
    pl.DataFrame({"mine": [1]}).write_parquet("data/prices.parquet")
    assert "left alone" in bt("fetch", config(), "--refresh").err
    assert pl.read_parquet("data/prices.parquet").columns == ["mine"]


def test_a_config_with_no_download():
    text = "data: {prices: x.csv}\nstrategies: {s: {score: close}}"
    assert (
        "study.yaml:1: data.prices: this names no download" in bt("fetch", write_config(text)).err
    )
