import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.support import CONFIGS, bt, config_of, long_table, random_closes, write_config

SMOKE = ["--max-symbols", 12, "--max-folds", 2]
STRATEGIES = {"momentum": {"score": "ret_21d"}, "ridge": {"model": "ridge", "features": ["ret_5d"]}}
COLUMNS = {
    "folds": "fold train_start train_end val_start val_end",
    "scores": "timestamp symbol strategy score label",
    "trades": "timestamp symbol strategy weight_before weight_after",
    "returns": "timestamp strategy gross net traded cost",
    "holdings": "timestamp symbol strategy weight profit",
    "ic": "timestamp strategy ic",
    "summary": "strategy sharpe_gross sharpe_net ann_return_gross ann_return_net ann_vol "
    "max_drawdown_gross max_drawdown_net ann_turnover breakeven_bps ic_mean ic_t cagr sortino "
    "calmar alpha beta information_ratio psr",
}


@pytest.fixture
def study():
    prices = long_table(close=random_closes(0, 400, 8))
    sections = {"evaluation": {"n_splits": 2, "val_size": 100}, "portfolio": {"n": 3}}
    return write_config(config_of(prices, STRATEGIES, **sections))


def test_the_example_study_writes_the_whole_run_directory():
    done = bt("run", CONFIGS / "etfs.yaml", *SMOKE)
    assert done.status == 0
    (folder,) = Path("runs/etfs").iterdir()
    for table, columns in COLUMNS.items():
        names = columns.split()
        assert pl.read_parquet(folder / f"{table}.parquet").columns[: len(names)] == names
    manifest = json.loads((folder / "manifest.json").read_text())
    assert manifest["study"]["symbols"] <= 12
    assert pl.read_parquet(folder / "folds.parquet")["val_start"].dt.year().to_list() == [
        2022,
        2023,
    ]
    assert {"reading data", "fitting", "writing"} <= manifest["seconds"].keys()
    assert manifest["simulated"]
    for text in (
        done.out,
        *((folder / name).read_text() for name in ("summary.md", "report.html")),
    ):
        assert "SIMULATED" in text
    assert max(map(len, done.out.splitlines())) <= 80
    assert "\x1b" not in done.out + done.err
    assert "fitting" in done.err


def test_the_answer_is_computed_from_the_results(study):
    done = bt("run", study, "--out", "out")
    summary = pl.read_csv("out/summary.csv")
    best = summary.sort("sharpe_net").row(-1, named=True)
    assert done.said.startswith(f"Best after costs: {best['strategy']}, ")
    assert f"Sharpe {best['sharpe_net']:.2f} against" in done.said
    assert "No risk-free rate was given" in done.said
    assert "SIMULATED" not in done.said


def test_a_reduced_run_says_what_it_cannot_show(study):
    said = bt("run", study, "--max-symbols", 3, "--details").said
    assert "IC is undefined" in said
    assert "n covers every symbol" in said


def test_json_is_all_that_goes_to_stdout(study):
    printed = json.loads(bt("run", study, "--json", "--top-n", 1, "--cost-bps", 0).out)
    assert [row["sharpe_net"] for row in printed["summary"]] == [
        row["sharpe_gross"] for row in printed["summary"]
    ]
    assert pl.read_parquet(Path(printed["run_dir"], "holdings.parquet"))[
        "weight"
    ].min() == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--prices", "absent.parquet"], "absent.parquet"),
        (["--set", "strategies.momentum.score=ret_21"], "Did you mean 'ret_21d'"),
        (["--set", "evaluation.n_splits=9"], "too little history for 9 folds"),
        (["--set", "label.horizon=300"], "no labelled training rows"),
        (["--set", "execution.fill=next_open"], "needs an open column"),
        (["--set", "portfolio"], "expected KEY=VALUE"),
        (["--top-n", 0], "--top-n: portfolio.n"),
        (["--out", "study.yaml"], "exists"),
        (["--out", "study.yaml/inside"], "Cannot write"),
    ],
)
def test_bad_input_exits_2_and_leaves_nothing(study, arguments, message):
    before = set(Path().iterdir()) | {Path("cache")}
    done = bt("run", study, *arguments)
    assert (done.status, done.out) == (2, "")
    assert message in done.said
    assert set(Path().iterdir()) <= before


def test_slow_bars_need_a_fill():
    months = (np.datetime64("2010-01") + np.arange(80).astype("m8[M]")).astype("datetime64[D]")
    prices = long_table(months, close=random_closes(0, 80, 6))
    study = write_config(config_of(prices, STRATEGIES, evaluation={"n_splits": 2}))
    assert "you must choose" in bt("run", study).err
    done = bt("run", study, "--set", "execution.fill=same_close")
    assert done.status == 0
    assert "named in days" in done.err


def test_a_sweep_says_which_config_it_takes(study):
    assert "bt init" in bt("sweep").err
    Path("configs").mkdir()
    Path("configs/etfs.yaml").write_text(Path(study).read_text())
    assert "using configs/etfs.yaml" in bt("sweep", "--cost-bps", "5,10").err
    bt("run", study, "--top-n", 2, "--out", "out")
    done = bt("sweep", "--cost-bps", "5,10,20", "--out", "swept")
    assert str(Path("out/config.yaml")) in done.err
    assert "in-sample choice" in done.said
    swept, summary = pl.read_csv("swept/sweep.csv"), pl.read_csv("out/summary.csv")
    assert swept.columns[:2] == ["strategy", "cost_bps"]
    assert swept.filter(cost_bps=10)["sharpe_net"].equals(summary["sharpe_net"])


def test_a_grid_on_the_command_line(study):
    grids = ["--grid", "portfolio.n=1..3", "--grid", "portfolio.rebalance=weekly,5"]
    rows = json.loads(bt("sweep", study, *grids, "--json").out)["sweep"]
    assert len(rows) == 12
    assert [row["portfolio.n"] for row in rows[:4]] == [1, 1, 2, 2]


def imported_by(*arguments):
    code = (
        "import sys, atexit; atexit.register(lambda: print(*sys.modules)); import netedge.__main__"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0
    return set(done.stdout.splitlines()[-1].split())


def test_heavy_libraries_are_imported_only_on_use():
    assert not imported_by("--help") & {"numpy", "polars", "pydantic"}
    heavy = {"sklearn", "scipy", "pandas", "plotly", "cvxpy", "distributed"}
    assert not imported_by("run", CONFIGS / "crossover.yaml") & heavy


@pytest.mark.parametrize("given", [CONFIGS / "characteristics.yaml", "panel.parquet"])
def test_an_anonymous_panel_cannot_be_backtested(given):
    done = bt("run", given)
    assert done.status == 2
    assert "no holdings, turnover or costs" in done.said


@pytest.mark.parametrize(
    ("grid", "status", "message"),
    [
        ("evaluation.holdout_start=2021-01-01,2022-01-01", 2, "cannot move the holdout"),
        ("score=ret(close,5),ret(close,9)", 2, "quote expressions"),
        ('score="ret(close,5)","ret(close,9)"', 0, "ret(close,9)"),
        ("evaluation.val_size=50,100", 0, "judged on different dates"),
    ],
)
def test_grids_that_need_a_word(study, grid, status, message):
    done = bt("sweep", study, "--grid", grid)
    assert done.status == status
    assert message in done.said


def test_scores_that_are_all_equal_are_warned_of(study):
    done = bt("run", study, "--set", "strategies.momentum.score=close - close")
    assert "its holdings there go by the symbols' names" in done.said
