"""The trial log, as users meet it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.data.samples.markets import sample_table
from netedge.store.price_fingerprint import price_fingerprint, same_market
from netedge.store.runs_folder import RunsFolder
from netedge.workflows.options import Options
from netedge.workflows.run import run
from netedge.workflows.sweep import sweep
from tests.support import backtest, bt, config_of, long_table, random_closes, saved, study_of

CLOSES = random_closes(0, 300, 12)
PRICES = long_table(close=CLOSES[:260])
TOP = {"portfolio": {"n": 3}}


def momentum(*lookbacks: int) -> dict:
    return {f"m{n}": {"score": f"ret(close, {n})"} for n in lookbacks}


def count(prices, strategies, **sections) -> int:
    return backtest(prices, strategies, **TOP | sections).table("summary")["n_trials"][0]


def test_a_repeat_a_new_name_and_another_cost_are_not_new_trials():
    first = backtest(PRICES, momentum(5, 10), **TOP)
    again = backtest(PRICES, momentum(5, 10), **TOP)
    assert_frame_equal(first.table("summary"), again.table("summary"))
    assert (
        run(load_config(first.path / "config.yaml"), Options()).table("summary")["n_trials"][0] == 2
    )
    renamed = {"other": {"score": "ret(close, n)", "params": {"n": 5}}}
    assert count(PRICES, renamed, name="copy", costs={"bps": 30}, seed=7) == 2


def test_other_trades_are_new_trials_and_change_only_the_logs_columns():
    first = backtest(PRICES, momentum(5), **TOP).table("summary")
    assert count(PRICES, momentum(20)) == 2
    assert count(PRICES, momentum(5), portfolio={"n": 4}) == 3
    assert count(PRICES, momentum(5), execution={"delay": 1}) == 4
    assert count(PRICES, momentum(5), universe={"max_symbols": 6}) == 5
    last = backtest(PRICES, momentum(5), **TOP).table("summary")
    assert last["dsr"][0] < first["dsr"][0]
    logged = ("dsr", "n_trials", "p_adjusted", "edge_shrunk", "edge_low", "years_needed")
    assert_frame_equal(first.drop(logged), last.drop(logged))
    assert last.columns[last.columns.index("psr") + 1 :][:2] == ["dsr", "n_trials"]


def test_a_definition_that_the_universe_or_the_weights_read_is_part_of_the_trial():
    for number, size in enumerate(["close", "1 / close"]):
        features = {"features": {"define": {"size": size}}}
        count(PRICES, momentum(5), universe={"where": "rank(size) > -0.3"}, **features)
        weighted = {"n": 3, "weighting": "size"}
        assert count(PRICES, momentum(5), portfolio=weighted, **features) == 2 * number + 2


def as_rounded_csv() -> str:
    PRICES.write_csv("prices.csv", float_precision=2)
    return "prices.csv"


@pytest.mark.parametrize(
    ("prices", "same_trades"),
    [
        (as_rounded_csv, True),
        (lambda: long_table(close=CLOSES), True),  # extended
        (lambda: long_table(close=CLOSES[:260] * np.linspace(0.7, 1, 12)), True),  # adjusted anew
        (lambda: PRICES.with_columns(pl.col("symbol") + ".US"), False),
        (lambda: PRICES.filter(pl.col("symbol").is_in(["S07", "S09"])), False),
    ],
)
def test_the_same_market_in_another_file_shares_its_trials(prices, same_trades):
    backtest(PRICES, momentum(5, 10), **TOP)
    assert count(prices(), momentum(5, 20)) == (3 if same_trades else 4)


def test_other_markets_other_dates_and_simulated_data_count_apart():
    backtest(PRICES, momentum(5, 10), data={"end": "2020-05-31"}, **TOP)
    assert count(long_table(close=random_closes(1, 260, 12)), momentum(7)) == 1
    assert count(PRICES, momentum(20), data={"start": "2020-06-01"}) == 1
    assert count(PRICES, momentum(30)) == 4

    backtest("sample:coin", momentum(5, 10))
    assert count(sample_table("coin").with_columns(symbol=pl.lit("A")), momentum(8)) == 1
    assert count(sample_table("coin"), momentum(20)) == 3  # its ticker says that it is simulated


def test_one_strategy_on_other_prices_counts_and_other_strategies_there_do_not():
    for tried, column in enumerate(CLOSES.T[:3], start=1):
        assert count(long_table(close=column), momentum(5)) == tried
    assert count(long_table(close=CLOSES[:, 3]), momentum(9)) == 1
    assert count(long_table(close=CLOSES[:, 0]), momentum(7)) == 4


def test_a_wide_market_is_recognised_in_a_few_of_its_symbols():

    closes = random_closes(2, 1100, 400)
    whole, few, other = (
        price_fingerprint(study_of(long_table(close=grid)).panel)
        for grid in (closes, closes[:800, 390:], random_closes(3, 1100, 10))
    )
    assert whole.height == 16_384
    assert same_market(whole, few)
    assert not same_market(whole, other)


def test_a_file_of_predictions_is_known_by_its_content():
    scores = long_table(score=np.random.default_rng(0).normal(size=(260, 12)))
    path = saved(scores)
    assert count(PRICES, {"mine": {"predictions": path}}) == 1
    assert count(PRICES, {"copy": {"predictions": str(shutil.copy(path, "copy.parquet"))}}) == 1
    scores.with_columns(-pl.col("score")).write_parquet(path)
    assert count(PRICES, {"mine": {"predictions": path}}) == 2


def test_a_sweep_counts_its_variants_and_not_its_costs():
    config = load_config(config_of(PRICES, momentum(5)))
    table = sweep(config, {"portfolio.n": [2, 3, 4], "costs.bps": [0, 10]}, Options()).table(
        "sweep"
    )
    assert table["n_trials"].to_list() == [3] * 6
    alone = backtest(PRICES, momentum(5), **TOP).table("summary")
    row = table.filter(pl.col("portfolio.n") == 3, cost_bps=10)
    assert alone["dsr", "n_trials"].row(0) == pytest.approx(row["dsr", "n_trials"].row(0))


TUNED = {"tuned": {"score": "ret(close, n)", "tune": {"grid": {"params.n": [5, 10, 15, 20]}}}}
FOLDS = {"evaluation": {"train_size": 60, "val_size": 60}}


def test_fixing_a_displayed_variant_counts_its_whole_grid():
    assert count(PRICES, TUNED, **FOLDS) == 1
    assert count(PRICES, momentum(7), **FOLDS) == 2
    assert count(PRICES, momentum(10), **FOLDS) == 6
    assert count(PRICES, momentum(15), **FOLDS) == 6


def test_a_variant_that_was_fixed_before_the_grid_was_seen_does_not():
    assert [count(PRICES, TUNED | momentum(10), **FOLDS) for _ in range(2)] == [2, 2]


def test_declared_trials_count_and_stay_declared():
    assert count(PRICES, momentum(5), prior_trials=50) == 51
    assert count(PRICES, momentum(10)) == 52


def test_a_run_written_elsewhere_counts_after_it_is_deleted():
    first = run(load_config(config_of(PRICES, momentum(5, 10), **TOP)), Options(out=Path("out")))
    assert RunsFolder.at().find(first.manifest["id"][:-2]).path == Path("out").absolute()
    shutil.rmtree("out")
    assert count(long_table(close=CLOSES), momentum(20)) == 3
    with pytest.raises(InputError, match="is gone"):
        RunsFolder.at().find(first.manifest["id"])
    assert [run["exists"] for run in json.loads(bt("runs", "--json").out)] == [True, False]


def test_unfinished_and_foreign_files_do_not_count():
    first = backtest(PRICES, momentum(5, 10), **TOP)
    first.path.rename(first.path.with_name(".partial-abc"))
    (first.path.parent / "notes.json").write_text("[1, 2")
    (first.path.parent / "folder").mkdir()
    assert count(PRICES, momentum(20)) == 1


def test_a_renamed_run_still_counts():
    first = backtest(PRICES, momentum(5, 10), **TOP)
    first.path.rename(first.path.with_name("the good one"))
    assert count(PRICES, momentum(20)) == 3


def test_trials_without_a_series_count_as_independent():
    near_copies = momentum(*range(30, 36))
    first = backtest(PRICES, near_copies, **TOP)
    alike = backtest(PRICES, momentum(35), **TOP)
    path = first.path / "trials.parquet"
    pl.read_parquet(path).drop("period", "first_period", "series").write_parquet(path)
    unknown = backtest(PRICES, momentum(35), **TOP)
    assert [run.verdict["independent_trials"] for run in (alike, unknown)] == [0, 5]
    assert unknown.table("summary")["edge_low"][0] < alike.table("summary")["edge_low"][0]


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("manifest.json", None),
        ("trials.parquet", None),
        ("trials.parquet", lambda rows: rows.drop("variant")),
        ("trials.parquet", lambda rows: rows.with_columns(first_period=None)),
        ("price_marks.parquet", lambda rows: rows.with_columns(mark=pl.lit("x"))),
    ],
)
def test_a_damaged_run_is_reported(file, damage):
    folder = backtest(PRICES, momentum(5), **TOP).path
    if damage:
        damage(pl.read_parquet(folder / file)).write_parquet(folder / file)
    else:
        (folder / file).write_bytes(b"PAR1")
    later = backtest(long_table(close=CLOSES), momentum(9), **TOP)
    assert folder.name in later.verdict["unread_runs"][0]
    assert any(folder.name in warning for warning in later.manifest["warnings"])


def test_runs_that_start_at_once_all_count():
    path = saved(PRICES)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda n: count(path, momentum(n)), [5, 10, 15]))
    assert count(path, momentum(5)) == 3


def test_finding_a_run():
    folder = RunsFolder.at()
    with pytest.raises(InputError, match="no run in"):
        folder.find("latest")
    first, second = (backtest(PRICES, momentum(5), **TOP) for _ in range(2))
    assert folder.find("latest").path == second.path
    assert folder.find(str(first.path)).path == folder.find(first.path.name).path == first.path
    with pytest.raises(InputError, match="starts 2 ids"):
        folder.find("2")
    with pytest.raises(InputError, match="nor the start of an id"):
        folder.find("nothing")


def test_bt_runs_lists_runs_and_trials():
    assert "no runs" in bt("runs").out
    backtest(PRICES, {"[red]": {"score": "close"}}, name="first", **TOP)
    backtest(PRICES, momentum(5), name="second", prior_trials=3, **TOP)
    backtest("sample:coin", momentum(5), name="third")
    out = bt("runs").out
    assert out.index("third") < out.index("second") < out.index("first")
    assert "simulated" in out
    listed = bt("runs", "--trials").said
    assert all(text in listed for text in ("5 trials in 2 runs", "[red]", "SIMULATED"))
    coin, real = json.loads(bt("runs", "--trials", "--json").out)
    assert (coin["n_trials"], [one["strategy"] for one in real["trials"]]) == (1, ["[red]", "m5"])
