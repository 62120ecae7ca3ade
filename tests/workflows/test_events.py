"""`bt events`, against pandas and statsmodels."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal

import netedge
from benchmarks.significance import event_misses
from netedge.core.errors import InputError
from netedge.stats.event_study import EventMeans
from netedge.workflows.events import study_events
from netedge.workflows.options import Options
from tests.support import bt, long_table, random_closes, saved, weekdays, write_config

CLOSE = random_closes(0, 300, 8)
DAYS = weekdays(300)
RETURNS = pd.DataFrame(CLOSE).pct_change()
DROP = "ret(close, 1) < -0.03"
DROPS = np.argwhere(RETURNS < -0.03)


def studied(close=CLOSE, data=None, sections=None, **events):
    data = {"prices": saved(long_table(close=close)), **(data or {})}
    config = {"data": data, "events": {"window": "-2..5", **events}, **(sections or {})}
    return study_events(config, Options())


def windows(abnormal, events=DROPS):
    """(events, offsets)"""
    return pd.DataFrame([abnormal[s].reindex(range(t - 2, t + 6)).to_numpy() for t, s in events])


def less(normal):
    return RETURNS.sub(normal, axis=0)


def event_file(*rows):
    pl.DataFrame(rows, ["Date", "Ticker", "size"][: len(rows[0])], orient="row").write_csv("e.csv")
    return "e.csv"


def listed(result):
    return [(str(day), symbol) for day, symbol in result.table("event_list")[:, :2].rows()]


SECTORS = pl.DataFrame({"symbol": [f"S{i:02}" for i in range(8)], "sector": list("aaabbbbb")})


@pytest.mark.parametrize(
    ("against", "benchmark", "abnormal"),
    [
        (None, None, less(RETURNS.mean(axis=1))),
        (None, "S03", less(RETURNS[3])),
        ("zero", None, RETURNS),
        ("own_mean", None, RETURNS - RETURNS.mean()),
        ("sector", None, RETURNS - RETURNS.T.groupby(list("aaabbbbb")).transform("mean").T),
    ],
)
def test_abnormal_returns_match_pandas(against, benchmark, abnormal):
    data = {"benchmark": benchmark, "groups": saved(SECTORS)}
    result, expected = studied(data=data, when=DROP, against=against), windows(abnormal)
    path = result.table("event_returns")
    assert path["events"].to_list() == expected.count().tolist()
    assert_allclose(path["cumulative"], expected.mean().cumsum(), atol=1e-12)
    assert_allclose(path["after"][3:], expected.mean()[3:].cumsum(), atol=1e-12)
    assert_allclose(result.table("event_list")["whole"], expected.sum(axis=1), atol=1e-12)
    after = result.table("event_summary").filter(part="after").row(0, named=True)
    assert (after["first"], after["last"], after["low"]) == (1, 5, path["after_low"][-1])


def test_beta_comes_from_the_bars_before_the_window():
    result, market = studied(when=DROP, against="beta", beta_window=80), RETURNS.mean(axis=1)
    betas = RETURNS.rolling(80, 20).cov(market).div(market.rolling(80, 20).var(), axis=0).shift(3)
    expected = [RETURNS[s][t] - betas[s][t] * market[t] for t, s in DROPS]
    assert_allclose(result.table("event_list")["event"].to_numpy(), expected, atol=1e-12)
    assert f"Left out {np.isnan(expected).sum()} of" in result.manifest["warnings"][0]
    assert result.manifest["events"]["dates"] == len(set(DROPS[~np.isnan(expected), 0]))


def test_quantiles_of_a_value_and_their_spread():
    result = studied(when=DROP, by="close", quantiles=2, against="zero")
    value = CLOSE[*DROPS.T]
    high = value >= np.median(value)
    assert result.table("event_list")["quantile"].to_list() == (1 + high).tolist()
    low_mean, high_mean = (windows(RETURNS, DROPS[half]).mean()[3:].sum() for half in (~high, high))
    means = result.table("event_summary").filter(part="after")["mean"][1:]
    assert_allclose(means, [low_mean, high_mean, high_mean - low_mean])


def test_with_even_blocks_the_interval_is_that_of_clustered_least_squares():
    returns = np.random.default_rng(0).normal(size=(12, 5))
    means = EventMeans.of(returns.sum(axis=1)[None], np.full((1, 12), 5.0))
    clusters = {"groups": np.arange(12).repeat(5)}
    fit = sm.OLS(returns.ravel(), np.ones(60)).fit(
        cov_type="cluster", cov_kwds=clusters, use_t=True
    )
    assert_allclose(np.ravel(means.interval(0.9)), fit.conf_int(0.1)[0])


def test_intervals_hold_where_events_share_dates():
    ours, _, as_if_independent = event_misses("A sector at once, on 60 dates", 40, bars=300)
    assert ours <= 0.15 < 0.5 < as_if_independent


def test_a_planted_drift_is_found():
    returns = RETURNS.fillna(0).to_numpy().copy()
    for bar, symbol in (events := [(10 + 4 * i, i % 8) for i in range(70)]):
        returns[bar + 1 : bar + 6, symbol] += 0.01
    file = event_file(*((str(DAYS[bar]), f"S{symbol:02}") for bar, symbol in events))
    summary = studied((1 + returns).cumprod(axis=0), file=file, against="zero").table(
        "event_summary"
    )
    after, before = (summary.filter(part=part).row(0, named=True) for part in ("after", "before"))
    assert after["mean"] == pytest.approx(0.05 + windows(RETURNS, events).mean()[3:].sum())
    assert after["low"] > 0.03
    assert before["low"] < 0 < before["high"]


def test_the_holdout_is_sealed():
    sections = {"evaluation": {"holdout_start": str(DAYS[200])}}
    other = np.vstack([CLOSE[:200], random_closes(1, 100, 8)])
    first, second = (studied(c, None, sections, when=DROP, by="close") for c in (CLOSE, other))
    for name in ("event_summary", "event_returns", "event_list"):
        assert_frame_equal(first.table(name), second.table(name))


def test_a_files_rows_count_once_from_the_first_bar_that_knows_them():
    rows = [("2019-06-03", "S00", 1), ("2020-01-04", "S01", 2), ("2020-01-07", "S01", -3)]
    file = event_file(*rows, ("2020-01-08", "GONE", 4))
    result = studied(file=file)
    assert listed(result) == [("2020-01-06", "S01"), ("2020-01-07", "S01")]
    assert "no prices: GONE" in result.manifest["warnings"][0]
    assert listed(studied(file={"path": file, "lag": 1}, when="size < 0")) == [
        ("2020-01-08", "S01")
    ]
    carried = {"features": {"path": file, "lag": 0, "max_age": 20}}
    assert listed(studied(data=carried, when="size != 0")) == listed(result)


def test_a_cooldown_spaces_a_spell_out():
    result = studied(CLOSE[:12, :1], when="close > 0", cooldown=4)
    assert [day for day, _ in listed(result)] == [str(day) for day in DAYS[[1, 6, 11]]]
    assert result.config["events"]["against"] == "own_mean"


def test_halts_and_delistings_are_earned():
    close = np.full((30, 3), 100.0)
    close[11:13, 0], close[13:, 0] = np.nan, 50
    close[12:, 1] = np.nan
    close[11:, 2] = 110
    file = event_file((str(DAYS[10]), "S00"), (str(DAYS[10]), "S01"))
    result = studied(
        close, {"benchmark": "S02"}, {"universe": {"delisting_return": -0.3}}, file=file
    )
    assert_allclose(result.table("event_list")["after"], [-0.6, -0.4])
    assert result.table("event_summary")["low"].is_null().all()  # one date gives no interval


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({}, "Say what an event is"),
        ({"when": "close < 0"}, "no events"),
        ({"when": "clsoe > 0"}, "events.when: .*Did you mean 'close'"),
        ({"when": DROP, "window": "5..-5"}, "FIRST..LAST"),
        ({"when": DROP, "window": "400..500"}, "Every event has no return"),
        ({"when": DROP, "by": "1"}, "same for every event"),
        ({"when": DROP, "against": "bta"}, "Did you mean 'beta'"),
    ],
)
def test_what_cannot_be_studied_is_refused(events, message):
    with pytest.raises(InputError, match=message):
        studied(**events)


def test_the_command_and_the_api_agree_and_the_saved_config_repeats_them():
    config = write_config({"data": {"prices": saved(long_table(close=CLOSE))}})
    done = bt(
        "events", config, "--when", DROP, "--window", "-2..5", "--by", "close", "--out", "out"
    )
    assert (done.status, Path("out/report.html").is_file()) == (0, True)
    assert f"{len(DROPS)} events" in done.said
    summary = netedge.events(config, when=DROP, window=(-2, 5), by="close").table("event_summary")
    assert_frame_equal(summary, netedge.load_run("out").table("event_summary"))
    again = json.loads(bt("events", "out/config.yaml", "--json").out)
    assert [row["mean"] for row in again["event_summary"]] == summary["mean"].to_list()
