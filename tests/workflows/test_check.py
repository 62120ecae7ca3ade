"""`bt check`, and the checks that a run makes."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.data.inputs import prices_of, written
from tests.support import ROOT, backtest, bt, long_table, random_closes, saved, weekdays

DAYS = weekdays(120)


def grids(seed=0):
    close = random_closes(seed, 120, 6)
    bar = {"open": close.copy(), "high": close * 1.01, "low": close * 0.99}
    return {"close": close, **bar, "volume": np.full(close.shape, 100.0)}


def checked(path, *options):
    finished = bt("check", path, "--json", *options)
    return finished.status, {f["kind"]: f["cases"] for f in json.loads(finished.out)["findings"]}


@pytest.mark.parametrize("seed", range(3))
def test_clean_prices_have_no_findings(seed):
    assert checked(saved(long_table(**grids(seed)))) == (0, {})


PRICES = ("close", "open", "high", "low")


@pytest.mark.parametrize(
    ("kind", "status", "fields", "cells", "factor"),
    [
        ("unadjusted_split", 1, PRICES, np.s_[50:, 2], 1 / 2),
        ("unadjusted_split", 1, PRICES, np.s_[50:, 2], 10),
        ("bad_tick", 1, PRICES, np.s_[50, 2], 100),
        ("bad_tick", 1, PRICES, np.s_[50, 2], 0.5),
        ("impossible_ohlc", 1, ["high"], np.s_[50, 2], 0.9),
        ("impossible_ohlc", 1, ["open"], np.s_[50, 2], 0),
        ("jump", 0, PRICES, np.s_[50:, 2], 0.4),
        ("gap", 0, PRICES, np.s_[50:58, 2], np.nan),
        ("thin_bar", 0, PRICES, np.s_[50, 1:], np.nan),
        ("zero_volume", 0, ["volume"], np.s_[50, 2], 0),
    ],
)
def test_each_fault_is_found_where_it_was_put(kind, status, fields, cells, factor):
    values = grids()
    for name in fields:
        values[name][cells] *= factor
    found, findings = checked(saved(long_table(**values)))
    assert (found, list(findings)) == (status, [kind])
    (case,) = findings[kind]
    assert (case["timestamp"], case["symbol"] or "S02") == (str(DAYS[50]), "S02")


def test_stale_prices_missing_dates_and_survivors():
    close = random_closes(1, 800, 10)
    close[50:60, 0] = close[50, 0]
    close[100:110] = np.nan
    status, findings = checked(saved(long_table(close=close)))
    assert (status, set(findings)) == (0, {"stale", "missing_dates", "survivors_only"})
    assert findings["stale"][0]["detail"] == "unchanged for 9 bars"
    close[700:, 3] = np.nan
    assert "survivors_only" not in checked(saved(long_table(close=close)))[1]


@pytest.mark.parametrize("name", ["clean.csv", "out/clean.parquet"])
def test_the_export_is_written_despite_faults_and_reads_back(name):
    values = grids()
    values["high"][5, 0] = 1
    values["delisting_return"] = np.full((120, 6), np.nan)
    values["delisting_return"][80, 1], values["close"][81:, 1] = -0.5, np.nan
    path = saved(long_table(**values))
    finished = bt("check", path, "--export", name)
    assert finished.status == 1
    assert "FAULT: Impossible bars" in finished.out
    table = prices_of(name, warnings := []).long_table()
    assert table.columns[:4] == ["timestamp", "symbol", "close", "ret"]
    assert_frame_equal(table, prices_of(path).long_table(), check_column_order=False)
    assert not warnings


def test_the_export_never_replaces_its_source():
    path = written("x.csv", content := "date,close\n2024-01-02,1\n")
    assert bt("check", path, "--export", path).status == 2
    assert Path(path).read_text() == content


def test_options_settle_a_file_with_no_config():
    path = written("x.csv", "Day,A\n01/02/2024,-1\n01/03/2024,2\n")
    assert "date_format" in bt("check", path).err
    options = ["--set", "data.prices.date_format=%d/%m/%Y", "--values", "percent_returns"]
    assert bt("check", path, *options, "--export", "y.csv").status == 0
    assert pl.read_csv("y.csv")["ret"].to_list() == pytest.approx([-0.01, 0.02])


def test_the_examples_check_and_run():
    config = ROOT / "data/examples/study.yaml"
    assert "fundamentals.csv has a current row for 100% of prices" in bt("check", config).said
    assert "Benchmark: MARKET" in bt("run", config).said
    wide, long = (prices_of(config.with_name(n)).panel for n in ("prices_wide.csv", "prices.csv"))
    np.testing.assert_equal(wide.close, long.close)


def test_a_run_says_who_held_a_suspect_price():
    close = random_closes(0, 120, 3)
    close[50:, 2] /= 2
    table = long_table(close=close, pick=np.tile([1, 2, 3], (120, 1)))
    strategies = {"holder": {"score": "pick"}, "other": {"score": "-pick"}}
    sections = {"portfolio": {"rule": "top_n", "n": 1}}
    warnings = backtest(table, strategies, **sections).manifest["warnings"]
    (held,) = (warning for warning in warnings if "held by" in warning)
    assert f"held by holder: S02 on {DAYS[50]} (unadjusted split" in held
    run = backtest(table, strategies, evaluation={"holdout_start": str(DAYS[50])}, **sections)
    assert "split" not in " ".join(run.manifest["warnings"])


def test_real_faults_are_found_and_real_crashes_are_not_faults(shared):
    status, findings = checked(shared / "data/sp500_members.parquet")
    assert status == 1
    assert len(findings["impossible_ohlc"]) == 41
    assert {"2017-04-14", "2017-11-08"} <= {case["timestamp"] for case in findings["thin_bar"]}
    assert (findings["jump"][0]["symbol"], findings["gap"][0]["symbol"]) == ("GCI", "AMD")
    assert "survivors_only" not in findings
    # One stray open, 26% above the closes on both sides, and none of the flash crashes' lows.
    prints = checked(shared / "data/etfs_ohlcv.parquet")[1]["bad_open_high_or_low"]
    assert [(case["symbol"], case["timestamp"]) for case in prints] == [("ACWX", "2008-04-08")]
    for name in ("etfs", "btcusdt_daily", "btcusdt_hourly", "firm_characteristics"):
        assert checked(shared / f"data/{name}.parquet")[0] == 0


def test_a_column_named_like_a_future_return_is_pointed_out():
    close = random_closes(0, 30, 2)
    said = bt("check", saved(long_table(close=close, ret_next_1m=close, forward_pe=close))).said
    assert "ret_next_1m is named like a future return" in said
    assert "forward_pe is named" not in said
