"""What the charts and findings say must agree with the figures beside them."""

import numpy as np
import pytest

from netedge.report.findings import findings
from netedge.report.html import performance, signals
from tests.support import backtest, long_table, random_closes

PRICES = long_table(close=random_closes(0, 200, 8) * 1.002 ** np.arange(200)[:, None])


def test_break_even_is_where_the_cost_curve_crosses_zero():
    costs = {"bps": 1, "half_spread_bps": 100}
    run = backtest(PRICES, {"m": {"score": "ret_5d"}}, portfolio={"n": 3}, costs=costs)
    curve, diamond = next(performance.cost_curves(run)).traces
    assert curve["y"][0] == pytest.approx(run.table("summary")["sharpe_gross"][0], rel=1e-4)
    assert diamond["y"][0] == pytest.approx(0, abs=0.05)


def test_many_strategies_on_one_signal_are_told_briefly():
    strategies = {f"s{n}": {"score": "ret_5d", "portfolio": {"n": 1 + n % 5}} for n in range(10)}
    run = backtest(PRICES, strategies)
    assert "then 4 more" in findings(run)[0]
    assert len(list(signals.score_groups(run))) == 1
