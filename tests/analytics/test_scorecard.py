"""The summary's and the scorecard's figures, against other libraries and worked cases."""

import empyrical
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics

from netedge.metrics.registry import SCORECARD_METRICS, SUMMARY_METRICS
from tests.support import (
    ROOT,
    backtest,
    long_table,
    random_closes,
    rows_of,
    saved,
    weekdays,
)

AT_CLOSE = {"fill": "same_close"}
HOLD = {"hold": {"portfolio": {"rule": "all", "rebalance": 100_000}}}
MONTH_ENDS = np.array(["2020-03-31", "2020-04-30", "2020-05-31"], "datetime64[D]")


def close_to(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-10)


def holding(returns, days=None, **sections):
    """The summary and scorecard of a strategy that earns exactly these returns."""
    result = backtest(long_table(days, fwd_ret=returns), HOLD, costs={"bps": 0}, **sections)
    return result.table("summary").row(0, named=True) | result.table("scorecard").row(0, named=True)


@pytest.fixture(scope="module")
def market():
    close = random_closes(7, 520, 12)
    noise = np.random.default_rng(7).normal(size=close.shape)
    return close, np.round(noise + 20 * (np.roll(close, -3, axis=0) / close - 1), 1)


@pytest.fixture(scope="module")
def study(market, tmp_path_factory):
    close, score = market
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("study"))
        result = backtest(
            long_table(close=close, x=score),
            {"top": {"score": "x"}, "logistic": {"model": "logistic", "features": ["x"]}},
            data={"risk_free": 0.04},
            label={"horizon": 5},
            evaluation={"train_size": 120, "val_size": 200},
            portfolio={"n": 3, "rebalance": 4},
            scorecard={"groups": 3},
        )
        result.path = result.path.absolute()
    return result


def subperiods(study, strategy):
    """The whole and each fold: its figures, and a filter for its rows."""
    for table in ("scorecard", "scorecard_folds"):
        for row in rows_of(study, table, strategy).iter_rows(named=True):
            yield row, pl.col("timestamp").is_between(row["start"], row["end"])


def test_figures_of_returns_match_empyrical_scipy_and_statsmodels(study):
    for row, within in subperiods(study, "top"):
        bars = rows_of(study, "returns", "top").filter(within)
        net, gross = bars["net"].to_numpy(), bars["gross"].to_numpy()
        benchmark = study.table("benchmark").filter(within)["benchmark"].to_numpy()
        rate, count = 0.04 / 252, len(net)
        alpha, beta = empyrical.alpha_beta_aligned(net, benchmark, rate)
        capm = sm.OLS(net - rate, sm.add_constant(benchmark - rate)).fit(
            cov_type="HAC", cov_kwds={"maxlags": int(4 * (count / 100) ** (2 / 9))}
        )
        sharpe = empyrical.sharpe_ratio(net, rate, annualization=1)
        skew, kurtosis = stats.skew(net), stats.kurtosis(net, fisher=False)
        factor = 1 - skew * sharpe + (kurtosis - 1) / 4 * sharpe**2
        error = np.sqrt(factor / (count - 1))
        low, high = stats.norm.interval(0.95, sharpe * 252**0.5, error * 252**0.5)
        expected = {
            "total_return": empyrical.cum_returns_final(net),
            "cagr": empyrical.cagr(net),
            "ann_return_net": net.mean() * 252,
            "ann_vol": empyrical.annual_volatility(net),
            "ann_turnover": bars["traded"].mean() * 126,
            "max_drawdown_net": empyrical.max_drawdown(net),
            "sharpe_net": empyrical.sharpe_ratio(net, rate),
            "sharpe_gross": empyrical.sharpe_ratio(gross, rate),
            "sortino": empyrical.sortino_ratio(net, rate),
            "calmar": empyrical.calmar_ratio(net),
            "information_ratio": empyrical.excess_sharpe(net, benchmark) * 252**0.5,
            "alpha": alpha,
            "beta": beta,
            "alpha_t": capm.tvalues[0],
            "skew": skew,
            "kurtosis": kurtosis,
            "value_at_risk": empyrical.value_at_risk(net),
            "expected_shortfall": empyrical.conditional_value_at_risk(net),
            "psr": stats.norm.cdf(sharpe / error),
            "sharpe_low": low,
            "sharpe_high": high,
            "min_track_record": (1 + factor * (stats.norm.ppf(0.95) / sharpe) ** 2) / 252,
        }
        assert {name: row[name] for name in expected} == close_to(expected)


def test_the_summary_agrees_with_the_scorecard_and_empyrical(study):
    summary = study.table("summary")
    shared = [name for name in SCORECARD_METRICS if name in SUMMARY_METRICS]
    assert summary[shared].equals(study.table("scorecard")[shared])
    bars, row = rows_of(study, "returns", "top"), summary.row(0, named=True)
    gross, traded = bars["gross"].to_numpy(), bars["traded"].to_numpy()
    lead = gross - study.table("benchmark")["benchmark"].to_numpy()
    doubled = (1 + gross) * (1 - 2 * bars["cost"].to_numpy()) - 1
    expected = {
        "ann_return_gross": gross.mean() * 252,
        "max_drawdown_gross": empyrical.max_drawdown(gross),
        "breakeven_bps": 1e4 * gross.sum() / traded.sum(),
        "breakeven_vs_benchmark_bps": 1e4 * lead.sum() / traded.sum(),
        "sharpe_net_2x": empyrical.sharpe_ratio(doubled, 0.04 / 252),
    }
    assert {name: row[name] for name in expected} == close_to(expected)


@pytest.mark.parametrize(("strategy", "threshold"), [("top", 0), ("logistic", 0.5)])
def test_direction_matches_scikit_learn(study, strategy, threshold):
    for row, within in subperiods(study, strategy):
        calls = rows_of(study, "scores", strategy).filter(within).drop_nulls("label")
        rose, called = calls["label"] > 0, calls["score"] > threshold
        expected = {
            "n_calls": calls.height,
            "base_rate": rose.mean(),
            "accuracy": metrics.accuracy_score(rose, called),
            "precision": metrics.precision_score(rose, called),
            "recall": metrics.recall_score(rose, called),
            "f1": metrics.f1_score(rose, called),
            "matthews": metrics.matthews_corrcoef(rose, called),
            "auc": metrics.roc_auc_score(rose, calls["score"]),
        }
        assert {name: row[name] for name in expected} == close_to(expected)


def test_ic_by_fold_matches_statsmodels(study):
    for row, within in subperiods(study, "top"):
        ic = rows_of(study, "ic", "top").filter(within)["ic"].to_numpy()
        lags = {"maxlags": int(4 * (len(ic) / 100) ** (2 / 9))}
        fit = sm.OLS(ic, np.ones(len(ic))).fit(cov_type="HAC", cov_kwds=lags)
        assert (row["ic_mean"], row["ic_t"]) == close_to((ic.mean(), fit.tvalues[0]))


def test_ranking_and_decay_match_scipy(study, market):
    close, score = market
    ranking = rows_of(study, "ranking", "top")
    bars = np.searchsorted(weekdays(520), ranking["timestamp"].to_numpy())

    def ic(horizon):
        ahead = close[horizon:] / close[:-horizon]
        return [stats.spearmanr(score[bar], ahead[bar])[0] for bar in bars if bar < len(ahead)]

    assert_allclose(ranking["ic"].drop_nulls(), ic(5), atol=1e-12)
    rolling = np.convolve(ic(5), np.ones(12) / 12, "valid")
    assert_allclose(ranking["rolling_ic"].drop_nulls(), rolling, atol=1e-12)
    assert ranking["autocorrelation"][1] == close_to(stats.spearmanr(*score[bars[:2]])[0])
    decay = dict(rows_of(study, "ic_decay", "top")["horizon", "ic_mean"].rows())
    assert list(decay) == [5, 10, 15, 30, 60]
    assert (decay[5], decay[60]) == close_to((np.mean(ic(5)), np.mean(ic(60))))


def test_score_groups_earn_from_one_fill_to_the_next(study, market):
    close, score = market
    groups = rows_of(study, "score_groups", "top")
    bars = np.searchsorted(weekdays(520), groups["timestamp"].unique().sort().to_numpy())
    fills = close[np.append(bars + 1, 519)]
    member = (stats.rankdata(score[bars], axis=1) - 0.5) // 4
    means = [(fills[1:] / fills[:-1] - 1).mean(axis=1, where=member == g) for g in range(3)]
    assert_allclose(groups["return"].to_numpy().reshape(-1, 3).T, means, atol=1e-12)
    assert_allclose(groups["cumulative"][-3:], np.prod(1 + np.array(means), axis=1) - 1)
    card = study.table("scorecard").row(0, named=True)
    assert card["top_minus_bottom"] == close_to(np.prod(1 + means[2] - means[0]) - 1)
    assert (card["groups_in_order"], card["group_order"]) == (True, 1)


def test_returns_by_year_and_month_are_compounded(study):
    bars, time = rows_of(study, "returns", "top"), pl.col("timestamp").dt
    total, periods = (pl.col("net") + 1).product() - 1, rows_of(study, "period_returns", "top")
    years = bars.group_by(year=time.year(), maintain_order=True).agg(total)
    months = bars.group_by(year=time.year(), month=time.month(), maintain_order=True).agg(total)
    assert_allclose(periods.filter(pl.col("month").is_null())["year", "net"], years)
    assert_allclose(periods.drop_nulls("month")["year", "month", "net"], months)


@pytest.mark.parametrize(
    ("returns", "expected"),
    [
        (
            [-0.10, 0.05, -0.02, 0.04, 0.03, -0.01],
            {
                "sharpe_net": -0.475447,
                "sortino": -0.632456,
                "max_drawdown_net": -0.1,
                "calmar": -5.313237,
            },
        ),
        ([-0.1, 0.05], {"max_drawdown_net": -0.1, "max_drawdown_gross": -0.1}),
        ([0.1, 42 / 44 - 1], {"max_drawdown_net": -0.0454545}),
        ([0.5, -0.2, -0.2], {"total_return": -0.04, "max_drawdown_net": -0.36}),
        ([1.21 ** (1 / 504) - 1] * 504, {"cagr": 0.1}),
        ([1.1 ** (1 / 126) - 1] * 126, {"cagr": 0.21}),
        ([0.04, -0.02, 0.04, -0.02], {"sortino": 0.5**0.5 * 252**0.5}),
    ],
)
def test_worked_daily_cases(returns, expected):
    row = holding(returns)
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("rate", "sharpe"), [(0.0, 1.732), (0.06, 0.866)])
def test_monthly_returns_and_a_yearly_rate(rate, sharpe):
    row = holding([0.03, -0.01, 0.01], MONTH_ENDS, data={"risk_free": rate})
    assert row["sharpe_net"] == pytest.approx(sharpe, abs=5e-4)


@pytest.mark.parametrize(
    ("returns", "bars", "length"),
    [
        ([0.1, -0.1, -0.1, 0.1, 0.2, -0.01], (0, 2, 4), 4),
        ([-0.1, 0.05, 0.01], (0, 0, None), 3),
        ([0.1, 0.0, -0.5, 1.0], (1, 2, 3), 2),
        ([0.1, 0.2], (None, None, None), None),
    ],
)
def test_the_drawdown_has_its_dates(returns, bars, length):
    row, days = holding(returns), weekdays(9)[1:].tolist()
    dates = [row[f"drawdown_{name}"] for name in ("peak", "trough", "recovery")]
    assert dates == [None if bar is None else days[bar] for bar in bars]
    assert row["drawdown_bars"] == length


def test_groups_do_not_compound_overlapping_labels():
    close = 1.01 ** np.arange(5)[:, None] * np.ones(5)
    result = backtest(
        long_table(close=close, x=np.tile(np.arange(5), (5, 1))),
        {"top": {"score": "x"}},
        label={"horizon": 2},
        portfolio={"n": 1, "rebalance": 1},
        execution=AT_CLOSE,
    )
    assert_allclose(result.table("score_groups")["cumulative"][-5:], 1.01**4 - 1)


def test_equal_scores_share_a_group_whatever_the_order_of_rows():
    close = [[100] * 4, [102, 104, 96, 100]]
    prices = long_table(close=close, x=[[3, 2, 2, 1]] * 2)
    for table in (prices, prices.reverse()):
        sections = {"execution": AT_CLOSE, "scorecard": {"groups": 2}}
        groups = backtest(table, {"top": {"score": "x"}}, **sections).table("score_groups")
        assert groups["count"].to_list() == [1, 3]
        assert_allclose(groups["return"], [0, 0.02 / 3], atol=1e-15)


def test_direction_works_for_one_asset_and_imported_probabilities():
    prices = long_table(close=[100, 101, 100, 102, 103, 101])
    chances = saved(long_table(score=[0.6, 0.4, 0.45, 0.7, 0.55, 0.9]))
    strategy = {
        "predictions": {"path": chances, "kind": "probability"},
        "portfolio": {"rule": "threshold", "enter": 0.01},
    }
    result = backtest(prices, {"s": strategy}, label={"horizon": 1})
    row = result.table("scorecard").row(0, named=True)
    expected = {"n_calls": 5, "accuracy": 0.6, "precision": 2 / 3, "auc": 5 / 6, "matthews": 1 / 6}
    assert {name: row[name] for name in expected} == close_to(expected)
    assert not result.has("score_groups")


def test_whatever_is_undefined_is_null_and_has_its_reason():
    prices = long_table(close=random_closes(1, 30, 2), x=np.zeros((30, 2)))
    idle = {"score": "x", "portfolio": {"rule": "threshold", "enter": 1}}
    result = backtest(prices, {"idle": idle, **HOLD}, evaluation={"n_splits": 3, "val_size": 1})
    for table in ("scorecard", "scorecard_folds"):
        for row in result.table(table).iter_rows(named=True):
            named = {word.strip(",:") for word in row["notes"].split()} & SCORECARD_METRICS.keys()
            assert named == {name for name in SCORECARD_METRICS if row[name] is None}
    assert "win_rate" in result.table("scorecard")["notes"][0].partition("nothing was held")[0]


def test_every_figure_is_in_the_docs():
    page = (ROOT / "docs" / "metrics.md").read_text(encoding="utf-8")
    assert [
        name for name in (*SUMMARY_METRICS, *SCORECARD_METRICS) if f"`{name}`" not in page
    ] == []
