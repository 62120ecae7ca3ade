import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from netedge.backtest import runner, trading
from netedge.config.load import Override, load_config
from netedge.config.sweep_grid import sweep_grid
from netedge.core.errors import InputError
from netedge.metrics.registry import SUMMARY_METRICS
from netedge.signals import fitting
from netedge.workflows.options import Options
from netedge.workflows.run import run
from netedge.workflows.sweep import sweep
from tests.support import bt, config_of, long_table, random_closes, write_config

STRATEGIES = {
    "equal": {"portfolio": {"rule": "all"}},
    "momentum": {"score": "ret(close, k)", "params": {"k": 10}},
    "ridge": {"model": "ridge", "features": ["ret_5d", "vol_10d"]},
    "flips": {"score": "ret_5d / 10", "portfolio": {"rule": "threshold"}},
    "tuned": {"score": "ret(close, j)", "tune": {"grid": {"params.j": [2, 30]}}},
}


def config(*names):
    return config_of(
        long_table(close=random_closes(0, 300, 8, ragged=True)),
        {name: STRATEGIES[name] for name in names or STRATEGIES},
        evaluation={"n_splits": 2, "val_size": 60},
        portfolio={"n": 3, "rebalance": "weekly"},
    )


def swept(settings, grid, **more):
    return sweep(load_config(settings), grid, Options(use_cache=False), **more).table("sweep")


@pytest.mark.parametrize(
    ("grid", "rows"),
    [
        (
            {
                "portfolio.n": [2, 4],
                "params.k": [5, 20],
                "params.alpha": [1, 1e4],
                "costs.bps": [5, 60],
            },
            24,
        ),
        ({"label.horizon": [3, 10], "execution.fill": ["same_close", "next_close"]}, 20),
    ],
)
def test_each_row_equals_a_separate_run(monkeypatch, grid, rows):
    monkeypatch.setattr(runner, "_BATCH_CELLS", 700)  # several batches
    settings = config()
    table = swept(settings, grid)
    assert table.height == rows
    for row in table.iter_rows(named=True):
        name, sets = row["strategy"], [f"costs.bps={row['cost_bps']}"]
        for key in (key for key in grid if row.get(key) is not None):
            own = key.startswith(("params", "portfolio"))
            sets.append(f"strategies.{name}." * own + f"{key}={row[key]}")
        alone = settings | {"strategies": {name: STRATEGIES[name]}}
        result = run(load_config(alone, [Override.parse(one) for one in sets]), Options())
        expected = result.table("summary").select(list(SUMMARY_METRICS)).row(0)
        got = np.array([row[key] for key in SUMMARY_METRICS], float)
        assert_allclose(got, np.array(expected, float), rtol=1e-9, atol=1e-12)


def test_a_cost_sweep_fits_and_decides_once(monkeypatch):
    calls = []
    for module, name in ((fitting, "_fit"), (trading, "ask")):
        original = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=original, n=name: calls.append(n) or f(*a))
    table = swept(config("ridge"), {"costs.bps": [0, 5, 10, 20]})
    assert sorted(calls) == ["_fit", "_fit", "ask"]
    assert_allclose(table["sharpe_gross"], table["sharpe_gross"][0], atol=0.002)
    assert table["sharpe_net"].is_sorted(descending=True)


def test_where_and_impossible_thresholds_thin_the_grid():
    grid = {"portfolio.enter": [0.001, 0.002], "portfolio.exit": [0, 0.001, 0.002]}
    assert swept(config("flips"), grid).height == 5
    table = swept(config("flips"), grid, where="exit < enter")
    assert (
        table.filter(pl.col("portfolio.exit") < pl.col("portfolio.enter")).height
        == table.height
        == 3
    )


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        (
            {"params.k": "1..999", "portfolio.n": "1..999"},
            "998,001 variants, past the limit of 100,000",
        ),
        ({"params.alhpa": [1]}, "Did you mean 'params.alpha'"),
        ({"params.j": [1]}, "is tuned"),
        ({"portfolio.long_only": [True]}, "no rule that it would apply to reads it"),
        ({"portfolio.n": [0, 1]}, "greater than or equal to 1"),
        ({"costs.bps": ["x"]}, "expected a number"),
    ],
)
def test_bad_grids_are_refused_before_any_data_is_read(grid, message):
    with pytest.raises(InputError, match=message):
        swept(config_of("absent.parquet", STRATEGIES, evaluation={"n_splits": 2}), grid)


def test_a_key_is_swept_where_a_rule_that_tuning_tries_reads_it():
    either = {"score": "ret_5d", "tune": {"grid": {"portfolio.rule": ["top_n", "crossover"]}}}
    source = config_of("absent.parquet", {"either": either}, evaluation={"n_splits": 2})
    grid = sweep_grid(load_config(source).experiment, {"portfolio.short": [True, False]}, None)
    assert [one.portfolio.short for _, one in grid.strategies["either"]] == [True, False]


def test_a_sweep_of_n_says_that_quantile_overrides_it():
    source = config_of("absent.parquet", {"m": {"score": "ret_5d"}}, portfolio={"quantile": 0.2})
    with pytest.raises(InputError, match="quantile takes its place"):
        swept(source, {"portfolio.n": [1, 2]})


def test_a_sweep_warns_of_suspect_prices_as_a_run_does():
    close = random_closes(0, 100, 3)
    close[50:, 0] /= 2
    config = config_of(long_table(close=close), {"equal": {"portfolio": {"rule": "all"}}})
    assert "held by equal: S00" in bt("sweep", write_config(config)).said


def test_a_sweep_reads_the_columns_that_only_its_grid_needs():
    close = random_closes(0, 60, 4)
    prices = long_table(close=close, open=close, high=1.1 * close, low=0.9 * close, size=1 / close)

    def settings(score, **portfolio):
        return config_of(prices, {"s": {"score": score}}, portfolio={"n": 1, **portfolio})

    (row,) = swept(settings("close"), {"score": ["size"], "portfolio.stop_loss": [0.05]}).to_dicts()
    alone = run(load_config(settings("size", stop_loss=0.05)), Options(use_cache=False))
    assert row["sharpe_net"] == pytest.approx(alone.table("summary")["sharpe_net"][0])
