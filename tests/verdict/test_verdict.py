import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from benchmarks import calibration
from netedge.config.load import load_config
from netedge.stats.overfitting import block_sums, overfitting_probability
from netedge.verdict.diagnostics import number_of_tries
from netedge.verdict.permutation import permuted_scores
from netedge.workflows.audit import audit
from netedge.workflows.options import Options
from netedge.workflows.sweep import sweep
from tests.support import (
    backtest,
    bt,
    config_of,
    long_table,
    random_closes,
    rows_of,
    saved,
    summary_of,
    write_config,
)

PRICES = long_table(close=random_closes(0, 600, 8))
TOP = {"portfolio": {"n": 3}}
MOMENTUM = {"score": "ret(close, 20)"}


def checks_of(result, strategy: int = 0) -> dict:
    return {check["name"]: check for check in result.verdict["strategies"][strategy]["checks"]}


def audited(prices, strategies, **sections):
    return audit(load_config(config_of(prices, strategies, **sections)), Options(use_cache=False))


def residual(result, strategy: str) -> np.ndarray:
    net = rows_of(result, "returns", strategy)["net"].to_numpy()
    benchmark = result.table("benchmark")["benchmark"].to_numpy()
    return net - np.polyfit(benchmark, net, 1)[0] * benchmark


def sharpe(returns: np.ndarray) -> float:
    return returns.mean() / returns.std(ddof=1)


def psr(returns: np.ndarray, hurdle: float = 0.0) -> float:
    ratio, kurtosis = sharpe(returns), stats.kurtosis(returns, fisher=False)
    variance = 1 - stats.skew(returns) * ratio + (kurtosis - 1) / 4 * ratio**2
    return stats.norm.cdf((ratio - hurdle) * np.sqrt((len(returns) - 1) / variance))


def test_with_one_trial_dsr_is_the_psr_of_the_residual():
    result = backtest(PRICES, {"m": MOMENTUM}, **TOP)
    assert summary_of(result, "m")["dsr"] == pytest.approx(psr(residual(result, "m")))


def test_the_t_of_overlapping_labels_has_lags_of_twice_the_overlap():
    import statsmodels.api as sm

    daily = {"n": 3, "rebalance": "daily"}
    result = backtest(PRICES, {"m": MOMENTUM}, portfolio=daily, label={"horizon": 10})
    ic = result.table("ic")["ic"].drop_nulls().to_numpy()
    fit = sm.OLS(ic, np.ones(len(ic))).fit(cov_type="HAC", cov_kwds={"maxlags": 18})
    assert summary_of(result, "m")["ic_t"] == pytest.approx(fit.tvalues[0])


def test_a_few_labels_are_no_evidence_of_ranking():
    trending = random_closes(0, 600, 8) * np.exp(0.002 * np.outer(np.arange(600), np.arange(8)))
    strategies = {"m": {"score": "close"}}
    result = backtest(long_table(close=trending), strategies, label={"horizon": 200}, **TOP)
    check = checks_of(result)["ranks"]
    assert check["value"] > 2
    assert check["status"] == "not enough evidence"
    assert "the next 200 bars" in check["text"]


def test_a_figure_just_short_does_not_read_as_its_limit():
    assert "0.9498 after" in number_of_tries(0.9498, 1).text


def test_dsr_of_several_trials_follows_the_paper():
    strategies = {f"m{n}": {"score": f"ret(close, {n})"} for n in (20, 21, 22, 23)}
    result = backtest(PRICES, strategies, **TOP)
    series = [residual(result, name) for name in strategies]
    spread, quantile = np.std(list(map(sharpe, series)), ddof=1), stats.norm.ppf
    best = (1 - np.euler_gamma) * quantile(3 / 4) + np.euler_gamma * quantile(1 - 1 / (4 * np.e))
    assert_allclose(result.table("summary")["dsr"], [psr(one, spread * best) for one in series])


def test_the_stress_tests_equal_separate_runs():
    result = audited(PRICES, {"m": MOMENTUM}, **TOP)
    checks = checks_of(result)
    for name, change in (("costs", {"costs": {"bps": 20}}), ("delay", {"execution": {"delay": 1}})):
        other = backtest(PRICES, {"m": MOMENTUM}, **TOP, **change)
        assert checks[name]["value"] == pytest.approx(
            sharpe(residual(other, "m")) * 252**0.5, abs=1e-3
        )
    left, years = residual(result, "m"), result.table("benchmark")["timestamp"].dt.year().to_numpy()
    best = max(set(years), key=lambda year: left[years == year].sum())
    assert checks["best_year"]["value"] == pytest.approx(sharpe(left[years != best]) * 252**0.5)
    low, high = checks["benchmark"]["interval"]
    assert low < checks["benchmark"]["value"] < high


def test_a_rising_market_alone_earns_no_pass():
    rising = random_closes(0, 600, 8) * np.exp(0.002 * np.arange(600))[:, None]
    strategies = {"m": MOMENTUM, "equal": {"portfolio": {"rule": "all"}}}
    result = backtest(long_table(close=rising), strategies, costs={"bps": 0}, **TOP)
    assert (result.table("summary")["psr"] > 0.99).all()
    assert "pass" not in result.manifest["outcomes"]
    assert summary_of(result, "equal")["dsr"] is None
    assert "No residual_sharpe, dsr" in summary_of(result, "equal")["notes"]


def test_dealing_keeps_each_bars_scores_and_stays_in_the_universe():
    rng = np.random.default_rng(0)
    eligible = rng.random((30, 9)) < 0.6
    scores = np.where(eligible, rng.normal(size=(30, 9)), np.nan)
    permuted = permuted_scores(scores, eligible, np.array([rng.permutation(9) for _ in range(20)]))
    assert (np.isnan(permuted) == ~eligible).all()
    assert_array_equal(np.sort(permuted, axis=2), np.broadcast_to(np.sort(scores), permuted.shape))
    assert (permuted[:, eligible] != scores[eligible]).mean() > 0.7


@pytest.mark.parametrize(
    "portfolio",
    [
        {"n": 3},
        {"n": 3, "buffer": 2, "trailing_stop": 0.1},
        {"rule": "long_short", "n": 2, "weighting": "inverse_vol"},
        {"rule": "threshold", "enter": 0.05, "rebalance": "monthly"},
    ],
)
def test_random_rankings_trade_about_as_much(portfolio):
    prices = long_table(close=random_closes(2, 400, 10, ragged=True))
    result = audited(prices, {"m": {"score": "ret(close, 60)", "portfolio": portfolio}})
    draws, own = result.table("baseline"), summary_of(result, "m")
    assert draws["sharpe_net"].n_unique() > 150
    assert draws["ann_turnover"].median() == pytest.approx(own["ann_turnover"], rel=0.2)
    beaten = (draws["sharpe_net"] < own["sharpe_net"]).mean()
    assert checks_of(result)["random"]["value"] == pytest.approx(beaten)


def test_a_file_of_weights_is_tested_against_other_symbols():
    close = random_closes(4, 200, 10)
    close[:, :2] *= np.exp(0.004 * np.arange(200))[:, None]
    weights = saved(long_table(weight=np.full((200, 2), 0.5)))
    config = load_config(config_of(long_table(close=close), {"given": {"weights": weights}}))
    result = audit(config, Options())
    assert checks_of(result)["random"]["value"] > 0.95


def test_one_assets_positions_are_shifted_round_in_time():
    rng = np.random.default_rng(3)
    ahead, position = rng.normal(0, 0.01, 40), rng.integers(0, 2, 40).astype(float)
    strategy = {
        "predictions": saved(long_table(score=position)),
        "portfolio": {"rule": "threshold", "enter": 0.5},
    }
    result = audited(long_table(fwd_ret=ahead), {"p": strategy}, costs={"bps": 0})
    position = np.append(position, 0)
    shifted = (np.roll(position, shift)[:-1] for shift in range(1, 41))
    by_hand = [sharpe(held * ahead) * 252**0.5 for held in shifted]
    draws = result.table("baseline")["sharpe_net"].to_numpy()
    assert np.isclose(draws[:, None], by_hand).any(axis=1).all()
    assert len(set(draws.round(9))) > 30
    assert checks_of(result)["ranks"]["status"] == "not applicable"


def test_shifted_positions_wait_until_their_symbol_is_first_eligible():
    close = random_closes(0, 30, 1)
    result = audited(
        long_table(close=close, volume=np.full_like(close, 1e6)),
        {"p": {"score": "ret(close, 1)", "portfolio": {"rule": "threshold"}}},
        costs={"impact": 1},  # which has no figure on the first two bars
        universe={"where": "lag(close, 2) > 0 and volume > 0"},
    )
    assert result.table("baseline")["ann_turnover"].min() > 0


def test_the_seed_fixes_all_that_is_random():
    first, again, other = (audited(PRICES, {"m": MOMENTUM}, **TOP, seed=s) for s in (1, 1, 2))
    assert checks_of(first) == checks_of(again)
    assert checks_of(first)["benchmark"]["interval"] != checks_of(other)["benchmark"]["interval"]
    assert not first.table("baseline").equals(other.table("baseline"))


def test_ruin_fails():
    close = np.r_[np.linspace(100, 90, 50), np.full(50, 400.0)]
    short = {"score": "0 * close - 1", "portfolio": {"rule": "threshold", "enter": 0.5}}
    result = backtest(long_table(close=close), {"short": short})
    assert result.manifest["outcomes"] == {"fail": 1}
    assert summary_of(result, "short")["dsr"] is None


def test_a_sweep_judges_its_best_row_at_the_configs_cost_and_has_a_pbo():
    config = load_config(config_of(PRICES, {"m": MOMENTUM}))
    result = sweep(config, {"portfolio.n": [1, 2, 3, 4], "costs.bps": [0, 10, 30]}, Options())
    (verdict,), table = result.verdict["strategies"], result.table("sweep")
    best = table.filter(cost_bps=10).sort("sharpe_net").row(-1, named=True)
    assert table.row(verdict["row"], named=True) == best
    assert verdict["settings"] == {"portfolio.n": best["portfolio.n"], "costs.bps": 10}
    assert checks_of(result)["tries"]["value"] == pytest.approx(best["dsr"])

    each = {f"n{n}": MOMENTUM | {"portfolio": {"n": n}} for n in (1, 2, 3, 4)}
    net = backtest(PRICES, each).table("returns")["net"].to_numpy().reshape(4, -1)
    expected = overfitting_probability(block_sums(net, np.arange(len(net[0])), range(len(net[0]))))
    assert verdict["pbo"] == result.table("overfitting").filter(cost_bps=10)["pbo"][0] == expected


def test_a_tuning_grid_has_a_pbo():
    trend = long_table(
        close=100 * np.exp(np.random.default_rng(0).normal(0.01, 0.01, 300).cumsum())
    )
    tuned = {"score": "side + 0 * close", "tune": {"grid": {"params.side": [-1, 0, 1]}}}
    sections = {"portfolio": {"rule": "threshold"}, "evaluation": {"val_size": 60}}
    assert backtest(trend, {"t": tuned}, **sections).verdict["strategies"][0]["pbo"] == 0


def test_json_has_the_verdict():
    strategies = {f"momentum_{n}": {"score": f"ret(close, {n})"} for n in range(10, 70, 10)}
    config = write_config(config_of(PRICES.head(1600), strategies, **TOP))
    assert len(json.loads(bt("run", config, "--json").out)["verdict"]["strategies"]) == 6


@pytest.mark.parametrize(
    ("command", "floor", "status", "said"),
    [
        ("run", "ann_vol=0", 0, "Saved in"),
        ("run", "sharpe_net=9", 1, "sharpe_net of m is"),
        ("run", "ic_mean=-1", 1, "ic_mean of equal is undefined"),
        ("run", "m.ic_mean=-1", 0, "Saved in"),
        ("run", "verdict=pass", 1, "the verdict on equal"),
        ("sweep", "dsr=0.9999", 1, "dsr of m is"),
        ("run", "sharp_net=1", 2, "Did you mean 'sharpe_net'"),
        ("run", "x.dsr=1", 2, "no strategy is called 'x'"),
        ("run", "dsr=95%", 2, "expected a number"),
        ("run", "dsr", 2, "expected METRIC=VALUE"),
    ],
)
def test_fail_under(command, floor, status, said):
    strategies = {"m": MOMENTUM, "equal": {"portfolio": {"rule": "all"}}}
    config = write_config(config_of(PRICES.head(800), strategies, **TOP))
    finished = bt(command, config, "--fail-under", floor)
    assert (finished.status, said in finished.said) == (status, True)


CPCV = {
    "evaluation": {"scheme": "cpcv", "n_splits": 4, "val_size": 100, "embargo": 3},
    "label": {"horizon": 5},
    "features": {"sets": [], "define": {"a": "ret(close, 1)", "b": "close"}},
    **TOP,
}


def test_cpcv_fits_on_both_sides_and_shows_its_first_path():
    from sklearn.linear_model import LinearRegression

    result = backtest(PRICES, {"ols": {"model": "ols", "features": ["b"]}, "m": MOMENTUM}, **CPCV)
    paths = result.table("paths")
    assert (
        paths.filter(strategy="m")["sharpe_net"].to_list()
        == [summary_of(result, "m")["sharpe_net"]] * 3
    )
    assert (
        paths.filter(strategy="ols", path=0)["ic_mean"][0] == summary_of(result, "ols")["ic_mean"]
    )
    assert (
        checks_of(result)["paths"]["value"] == paths.filter(strategy="ols")["residual_sharpe"].min()
    )

    # Path 0 tests bars 200-299 with the split that also keeps 300-399 out.
    close, train = random_closes(0, 600, 8), np.r_[0:195, 408:595]
    label = close[train + 5] / close[train] - 1
    model = LinearRegression().fit(close[train].reshape(-1, 1), label.ravel())
    scores = rows_of(result, "scores", "ols")["score"][:8]
    assert_allclose(scores, model.predict(close[200, :, None]), rtol=1e-4)
    assert result.table("path_folds").filter(path=0, fold=0)["role"].to_list() == [
        "train",
        "train",
        "test",
    ]


@pytest.mark.parametrize(
    "strategy",
    [
        {"score": "ret(close, n)", "tune": {"grid": {"params.n": "5..50:5"}}},
        {"model": "ridge", "tune": {"grid": {"portfolio.n": [1, 2, 4]}}},
    ],
)
def test_cpcv_tunes_without_the_tested_window(strategy):
    result = backtest(PRICES, {"t": strategy}, **CPCV)
    assert result.table("paths")["sharpe_net"].n_unique() > 1
    close = random_closes(0, 600, 8)
    close[210:250] *= np.random.default_rng(1).uniform(0.9, 1.1, (40, 8))
    other = backtest(long_table(close=close), {"t": strategy}, **CPCV)
    mine, theirs = (one.table("tuning").filter(fold=0) for one in (result, other))
    assert_allclose(mine["in_sample"], theirs["in_sample"])
    assert not np.allclose(mine["out_of_sample"], theirs["out_of_sample"])


def test_a_small_calibration(monkeypatch):
    monkeypatch.setattr(calibration, "VARIANTS", 5)
    results = list(dict(calibration.calibrate(markets=1, seed=0, pilots=1)).values())
    assert [trial.outcome for (trial,) in results[:3]].count("pass") <= 1
    assert results[3][0].edge > 0.3
    assert calibration.table_row("x", results[0]).count("|") == 9


def test_a_baseline_that_is_mostly_ruined_has_no_median():
    close = np.array([1, 1, 1, 1.01, 1.03, *0.5 ** np.arange(1, 9)])
    position = long_table(weight=[0, 0, 5, 5] + [0] * 9)
    result = audited(
        long_table(close=close),
        {"w": {"weights": saved(position)}},
        execution={"fill": "same_close"},
    )
    assert result.table("baseline")["ruined"].mean() > 0.5
    assert "most of them ruined" in checks_of(result)["random"]["text"]
