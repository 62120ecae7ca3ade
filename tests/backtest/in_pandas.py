"""Portfolios worked out with plain pandas, for the engine to agree with."""

import numpy as np
import pandas as pd

from tests.support import backtest, long_table, random_closes, rows_of, weekdays

SYMBOLS = ["AGG", "BIL", "EFA", "GLD", "SPY"]
AT_ONCE_AND_FREE = {"execution": {"fill": "same_close"}, "costs": {"bps": 0}}


def closes(seed: int = 0, bars: int = 700) -> pd.DataFrame:
    days = pd.DatetimeIndex(weekdays(bars))
    return pd.DataFrame(random_closes(seed, bars, len(SYMBOLS)), days, SYMBOLS)


def table_of(close: pd.DataFrame, **others):
    days = close.index.to_numpy().astype("datetime64[D]")
    return long_table(days, list(close.columns), close=close, **others)


def traded(close: pd.DataFrame, strategies: dict, **sections):
    return backtest(table_of(close), strategies, **AT_ONCE_AND_FREE | sections)


def series_of(run, strategy: str, column: str = "net") -> pd.Series:
    rows = rows_of(run, "returns", strategy)
    return pd.Series(rows[column].to_numpy(), pd.DatetimeIndex(rows["timestamp"].to_numpy()))


def month_ends(table: pd.DataFrame) -> pd.DataFrame:
    return table.groupby(table.index.to_period("M")).tail(1)


def from_day(targets: pd.DataFrame, first: pd.Timestamp) -> pd.DataFrame:
    """The targets from a first day on, which starts with the latest of them."""
    return targets.reindex(targets.index.union([first]), method="ffill").loc[first:]


def held(close: pd.DataFrame, targets: pd.DataFrame, tolerance: float = 0.0):
    """The returns and the closing weights of trading to each row of targets at its close."""
    targets = targets.reindex(columns=close.columns).fillna(0.0)
    moves = close.pct_change().fillna(0.0).loc[targets.index[0] :]
    weights, returns, rows = np.zeros(close.shape[1]), [], []
    for day, move in zip(moves.index, moves.to_numpy(), strict=True):
        returns.append(weights @ move)
        weights = weights * (1 + move) / (1 + returns[-1])
        if day in targets.index and np.abs(targets.loc[day] - weights).max() > tolerance:
            weights = targets.loc[day].to_numpy()
        rows.append(weights)
    return pd.Series(returns, moves.index), pd.DataFrame(rows, moves.index, close.columns)


def assert_same(found: pd.Series, expected: pd.Series) -> None:
    assert list(found.index) == list(expected.index)
    assert expected.std() > 0
    np.testing.assert_allclose(found, expected, atol=1e-11)
