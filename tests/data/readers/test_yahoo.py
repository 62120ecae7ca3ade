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
TODAY = datetime.now(ZoneInfo(ZONE)).date()
DAYS = [date(2024, 1, 8) + timedelta(n) for n in range(5)]


class FakeYahoo:
    def __init__(self):
        self.trouble: dict[str, str] = {}
        self.asked: list[str] = []
        self.days = DAYS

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
        opens = (datetime.combine(day, time(10), ZoneInfo(ZONE)).timestamp() for day in self.days)
        span = range(params.get("period1", 0), params.get("period2", 2**40))
        stamps = [int(stamp) for stamp in opens if int(stamp) in span]
        close = [100.0 + n for n in range(len(stamps))]
        quote = dict.fromkeys(("open", "high", "low", "close", "volume"), close)
        meta = {"exchangeTimezoneName": ZONE, "instrumentType": "ETF", "currency": "NZD"}
        indicators = {"quote": [quote], "adjclose": [{"adjclose": [c / 2 for c in close]}]}
        return {"meta": meta, "timestamp": stamps, "indicators": indicators}


@pytest.fixture(autouse=True)
def yahoo(monkeypatch, tmp_path):
    def refuse(*_, **__):
        pytest.fail("a request got past the fake transport")

    fake = FakeYahoo()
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


def test_todays_unfinished_bar_is_left_out(yahoo):
    yahoo.days = [TODAY - timedelta(3), TODAY - timedelta(2), TODAY]
    assert bt("fetch", config("A", start="2024-01-01")).status == 0
    assert pl.read_parquet("data/prices.parquet")["timestamp"].to_list() == yahoo.days[:2]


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
