"""The edge, its test, and the five outcomes."""

import numpy as np
import polars as pl
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from netedge.config.load import load_config
from netedge.workflows.options import Options
from netedge.workflows.sweep import sweep
from tests.support import backtest, config_of, long_table, saved, weekdays
from tests.verdict.markets import BARS, STATED, closes, noise, planted, verdict_on

HEDGED = {"score": "z", "portfolio": {"rule": "long_short"}}


def status(verdict: dict, name: str) -> str:
    return next(check["status"] for check in verdict["checks"] if check["name"] == name)


def test_the_edge_and_what_to_expect_follow_from_the_monthly_residuals():
    result = backtest(long_table(**planted(strength=0.0004)), {"it": {"score": "z"}}, **STATED)
    row, table = result.table("summary").row(0, named=True), result.table("benchmark")
    net, benchmark = result.table("returns")["net"].to_numpy(), table["benchmark"].to_numpy()
    left = net - np.polyfit(benchmark, net, 1)[0] * benchmark
    months = table.with_columns(left=left).group_by(pl.col("timestamp").dt.truncate("1mo"))
    test = stats.ttest_1samp(months.agg(pl.sum("left"))["left"], 0, alternative="greater")
    error = row["edge"] / test.statistic
    assert row["edge"] == row["edge_shrunk"] == approx(row["residual_sharpe"])
    assert test.pvalue <= row["p_adjusted"] < test.pvalue + 0.04
    assert row["edge_high"] == approx(row["edge"] + 1.645 * error, rel=0.01)
    assert row["years_needed"] == approx(len(net) / 252 * (1.645 / test.statistic) ** 2, rel=0.02)
    (verdict,) = result.verdict["strategies"]
    assert all(verdict[key] == approx(row[key]) for key in ("p_adjusted", "edge_low"))


def test_a_real_edge_passes_until_the_tries_are_too_many():
    alone, among_many = (verdict_on(planted(), prior_trials=n) for n in (0, 10**9))
    assert (alone["outcome"], among_many["outcome"]) == ("pass", "not enough evidence")
    assert among_many["edge_low"] < 0 < alone["edge_low"]
    assert among_many["edge_shrunk"] < alone["edge_shrunk"] == among_many["edge"]
    assert (status(alone, "delay"), status(among_many, "delay")) == ("pass", "not run")


def test_a_hedged_edge_passes_in_a_market_with_a_higher_sharpe_ratio():
    grids = planted()
    grids["close"] *= np.exp(0.004 * np.arange(BARS))[:, None]
    verdict = verdict_on(grids, HEDGED)
    assert (verdict["outcome"], status(verdict, "benchmark")) == ("pass", "fail")


def test_a_strategy_that_lost_money_says_so_first():
    grids = planted()
    grids["close"] *= np.exp(-0.003 * np.arange(BARS))[:, None]
    verdict = verdict_on(grids)
    assert verdict["outcome"] == "pass"
    assert verdict["headline"].startswith("The strategy itself lost")
    assert "itself then loses money" in verdict["checks"][1]["text"]


def test_an_edge_that_is_gone_a_bar_later_is_vetoed():
    returns = noise(2)
    z = np.random.default_rng(3).normal(size=returns.shape)
    returns[1:] += 0.0012 * z[:-1]
    returns[2:] -= 0.0008 * z[:-2]
    sections = {"execution": {"fill": "same_close"}, "portfolio": {"n": 2, "rebalance": 1}}
    verdict = verdict_on({"close": closes(returns), "z": z}, **sections)
    assert (verdict["outcome"], status(verdict, "edge")) == ("not enough evidence", "pass")
    assert "gone with one more bar of delay" in verdict["headline"]


def test_no_edge_fails_and_the_benchmark_is_the_reference():
    strategies = {"wrong": {"score": "-z"}, "equal": {"portfolio": {"rule": "all"}}}
    result = backtest(long_table(**planted()), strategies, **STATED)
    assert result.manifest["outcomes"] == {"fail": 1, "reference": 1}
    assert result.table("summary")["p_adjusted"][1] is None


def test_fixed_weights_can_pass_and_lower_risk_is_set_against_its_price():
    returns = noise(4, 3) * [1, 1, 0.3] + [0, 0, 0.0008]
    weights = saved(long_table(weight=np.tile([0.0, 0.0, 1.0], (BARS, 1))))
    verdict = verdict_on({"close": closes(returns)}, {"weights": weights}, portfolio={})
    assert verdict["outcome"] == "pass"
    assert f"benchmark, {returns[2:, 2].std() * 252**0.5:.1%} against" in verdict["trade_off"]


@pytest.mark.parametrize("bars_a_row", [1, 5])
def test_a_named_factor_is_no_edge(bars_a_row):
    factor = np.random.default_rng(5).normal(0.002, 0.01, BARS)
    loading = np.tile(np.linspace(-1, 1, 6), (BARS, 1))
    grids = {"close": closes(noise(5) + factor[:, None] * loading), "z": loading}
    compounded = (1 + factor).reshape(-1, bars_a_row).prod(axis=1) - 1
    days = weekdays(BARS)[bars_a_row - 1 :: bars_a_row]
    file = {"path": saved(pl.DataFrame({"timestamp": days, "f": compounded})), "values": "returns"}
    assert verdict_on(grids)["outcome"] == "pass"
    assert verdict_on(grids, scorecard={"factor_file": file})["p_adjusted"] > 0.2


def swept(grids: dict, grid: dict, score: str = "z"):
    config = config_of(long_table(**grids), {"it": {"score": score}}, **STATED)
    return sweep(load_config(config), grid, Options())


def test_offsets_are_one_try_whose_mean_is_judged():
    result = swept(planted(), {"portfolio.offset": [0, 5, 10, 15], "portfolio.n": [1, 2]})
    (verdict,), table = result.verdict["strategies"], result.table("sweep")
    own = table.filter(pl.col("portfolio.n") == verdict["settings"]["portfolio.n"])
    assert (result.verdict["n_trials"], verdict["outcome"]) == (2, "pass")
    assert verdict["edge"] == approx(own["edge"].mean())
    assert (verdict["offsets"]["low"], verdict["offsets"]["count"]) == approx(
        (own["edge"].min(), 4)
    )
    assert own["p_adjusted"].to_list() == approx([verdict["p_adjusted"]] * 4)
    # To fix the best of them afterwards is a search.
    picked = STATED | {"portfolio": STATED["portfolio"] | {"offset": 10}}
    again = backtest(long_table(**planted()), {"it": {"score": "z"}}, **picked)
    assert again.verdict["n_trials"] == 6


def test_a_sweep_judges_a_proven_row_where_its_best_sharpe_ratio_is_only_beta():
    market = np.random.default_rng(6).normal(0.004, 0.01, (BARS, 1))
    own = np.random.default_rng(7).normal(0, 0.002, (BARS, 5)) + 0.0005 * np.eye(5)[0]
    grids = {"close": closes(market * [0, 1, 1, 1, 1] + own), "z": np.tile(range(5), (BARS, 1))}
    result = swept(grids, {"score": ["z", "-z"], "portfolio.n": [1]})
    (verdict,) = result.verdict["strategies"]
    assert result.table("sweep")["sharpe_net"].arg_max() == 0
    assert (verdict["row"], verdict["outcome"]) == (1, "pass")
