"""Benchmarks that are cash, fixed weights, or weighted by a column."""

import numpy as np
import pandas as pd
import pytest

from netedge.analytics.events.abnormal import AbnormalReturns, default_model
from netedge.analytics.events.sample import find_events
from netedge.config.events import Events
from netedge.core.errors import InputError
from tests.backtest.in_pandas import AT_ONCE_AND_FREE, closes, held, month_ends, table_of, traded
from tests.support import backtest, study_of, summary_of

CLOSE = closes(bars=300)
DATES = month_ends(CLOSE).index.union(CLOSE.index[:1])
CLASSIC = {"SPY": 0.6, "AGG": 0.4}
GOLD = {"gold": {"weights": {"GLD": 1}}}


def test_fixed_weights_need_not_be_eligible_and_the_same_allocation_is_the_reference():
    data = {"benchmark": {"weights": CLASSIC}}
    run = traded(CLOSE, GOLD, data=data, universe={"symbols": ["GLD"]})
    expected = held(CLOSE, pd.DataFrame(CLASSIC, DATES))[0]
    np.testing.assert_allclose(run.table("benchmark")["benchmark"], expected, atol=1e-12)
    assert run.manifest["study"]["benchmark"] == "60% SPY, 40% AGG"
    (verdict,) = traded(CLOSE, {"same": {"weights": CLASSIC}}, data=data).verdict["strategies"]
    assert verdict["outcome"] == "reference"


def test_weighting_by_a_column():
    size = CLOSE * [1, 2, 3, 4, 5]
    data = {"benchmark": {"weighting": "mkt_cap"}}
    run = backtest(table_of(CLOSE, mkt_cap=size), GOLD, data=data, **AT_ONCE_AND_FREE)
    expected = size.sum(axis=1).pct_change().fillna(0)  # which needs no rebalancing
    np.testing.assert_allclose(run.table("benchmark")["benchmark"], expected, atol=1e-12)


@pytest.mark.parametrize("rate", [0.0, 0.03])
def test_against_cash_the_edge_is_the_sharpe_ratio(rate):
    run = traded(CLOSE, GOLD, data={"benchmark": "cash", "risk_free": rate})
    summary, cash = summary_of(run, "gold"), run.table("benchmark")
    np.testing.assert_allclose(cash["benchmark"], cash["risk_free"], atol=1e-15)
    assert summary["beta"] is None
    assert summary["residual_sharpe"] == pytest.approx(summary["sharpe_net"])
    assert run.verdict["strategies"][0]["edge"] == pytest.approx(summary["sharpe_net"])
    assert None not in (summary["alpha"], summary["dsr"], summary["p_adjusted"])


def test_a_mix_that_starts_late_is_named():
    close = CLOSE.assign(AGG=CLOSE["AGG"].iloc[50:])
    run = traded(close, GOLD, data={"benchmark": {"weights": CLASSIC}})
    assert any(f"lacks data before {close.index[50]:%F}" in w for w in run.manifest["warnings"])


@pytest.mark.parametrize(
    ("benchmark", "weights"), [("cash", [0] * 5), ({"weights": CLASSIC}, [0.4, 0, 0, 0, 0.6])]
)
def test_events_are_measured_against_it(benchmark, weights):
    dataset = study_of(table_of(CLOSE), data={"benchmark": benchmark}).dataset
    settings = Events(when="ret(close, 1) > 0.03")
    events = find_events(dataset, settings)
    assert default_model(dataset, events) == "benchmark"
    normal = AbnormalReturns.of(dataset, events, settings).normal
    np.testing.assert_allclose(normal[1:, 3], (CLOSE.pct_change() @ weights)[1:], atol=1e-12)


@pytest.mark.parametrize(
    ("benchmark", "said"),
    [
        ({"weights": {"SPX": 1}}, "'SPX' has no prices"),
        ({"weights": {"SPY": 60}}, "0.6 for 60%"),
        ({"weighting": "mkt_cap"}, "unknown name 'mkt_cap'"),
        ({"weighting": "-close"}, "never above zero"),
        ({"weighting": "close", "weights": CLASSIC}, "either weights or weighting"),
    ],
)
def test_bad_benchmarks_are_refused(benchmark, said):
    with pytest.raises(InputError, match=said):
        traded(CLOSE[:30], GOLD, data={"benchmark": benchmark})
