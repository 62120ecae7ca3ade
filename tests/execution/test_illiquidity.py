import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from netedge.execution.cost_model import illiquidity
from tests.support import long_table, random_closes, study_of


def test_it_is_exact_after_a_huge_value_and_across_gaps():
    close = random_closes(0, 80, 2)
    volume = np.random.default_rng(0).uniform(1, 9, close.shape)
    close[10, 0] *= 1e9
    volume[20, 1] = 1e19
    close[40:43, 1] = np.nan
    panel = study_of(long_table(close=close, volume=volume)).panel
    returns, dollars = close / pd.DataFrame(close).ffill().shift().to_numpy() - 1, close * volume
    for bar in range(2, 80):
        window = slice(max(bar - 5, 0), bar + 1)
        volatility = np.nanstd(returns[window], axis=0, ddof=1)
        expected = volatility / np.sqrt(np.nanmean(dollars[window], axis=0))
        assert_allclose(illiquidity(panel, 6)[bar], expected, rtol=1e-9)
