"""Rolling windows against exact arithmetic, on series that ruin running sums; and across gaps."""

import importlib.util
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.features import chunks, packing, rolling, timeseries
from netedge.stats import ranking, ranks
from tests.features.evaluation import values_of
from tests.support import long_table, random_closes, study_of

N, BARS = 8, 45


def hard_series():
    rng = np.random.default_rng(0)
    returns = rng.normal(0, 0.01, (3, BARS))
    returns[0, 0], returns[1, 15], returns[2, 22] = 1e6, -1e12, 1e15
    wobble = 1 + rng.normal(0, 0.001, (2, BARS))
    fall = np.maximum(np.logspace(3, -9, BARS), 1e-3) * wobble[0]
    return np.column_stack([*returns, fall, 1e9 + wobble[1]])


def exactly(x, y):
    """Of one window. Only the last steps, which cannot cancel, are rounded."""
    x, y, time = ([Fraction(v) for v in values] for values in (x, y, range(N)))
    dx, dy, dt = ([v - sum(values) / N for v in values] for values in (x, y, time))

    def dot(*factors):
        return sum(map(math.prod, zip(*factors, strict=True)))

    xx = dot(dx, dx)
    return {
        "sum(x, 8)": sum(x),
        "sma(x, 8)": sum(x) / N,
        "decay_linear(x, 8)": dot(x, range(1, N + 1)) / (N * (N + 1) // 2),
        "product(x, 8)": math.prod(x),
        "var(x, 8)": xx / (N - 1),
        "std(x, 8)": math.sqrt(xx / (N - 1)),
        "mad(x, 8)": sum(map(abs, dx)) / N,
        "zscore(x, 8)": dx[-1] / math.sqrt(xx / (N - 1)),
        "cov(x, y, 8)": dot(dx, dy) / (N - 1),
        "corr(x, y, 8)": dot(dx, dy) / math.sqrt(xx * dot(dy, dy)),
        "beta(x, y, 8)": dot(dx, dy) / dot(dy, dy),
        "slope(x, 8)": dot(dx, dt) / dot(dt, dt),
        "r_squared(x, 8)": dot(dx, dt) ** 2 / (xx * dot(dt, dt)),
        "residual(x, 8)": dx[-1] - dt[-1] * dot(dx, dt) / dot(dt, dt),
        "skew(x, 8)": N * math.sqrt(N - 1) / (N - 2) * dot(dx, dx, dx) / xx**1.5,
        "kurt(x, 8)": (N * (N + 1) * dot(dx, dx, dx, dx) / xx**2 - 3 * (N - 1))
        * Fraction(N - 1, (N - 2) * (N - 3)),
        "median(x, 8)": sum(sorted(x)[3:5]) / 2,
        "max(x, 8)": max(x),
    }


def test_windows_are_exact_after_huge_values_and_across_a_millionfold_fall():
    x = hard_series()
    y = np.roll(x, 1, axis=1)
    windows = [
        [exactly(x[bar - N : bar, s], y[bar - N : bar, s]) for s in range(x.shape[1])]
        for bar in range(N, BARS + 1)
    ]
    texts = list(windows[0][0])
    spans = np.ptp(np.lib.stride_tricks.sliding_window_view(x, N, axis=0), axis=-1)
    got = values_of(texts, long_table(close=np.ones_like(x), x=x, y=y))
    for text, values in zip(texts, got[:, N - 1 :], strict=True):
        expected = np.array([[window[text] for window in bar] for bar in windows], float)
        # The last bit of a huge value shows in a trend for as long as it is in the window.
        slack = 1e-15 * spans if text.startswith("residual") else 0
        assert (np.abs(values - expected) <= 1e-10 * np.abs(expected) + slack).all(), text


def test_counts_come_out_as_whole_numbers():
    up = np.random.default_rng(0).random((1, 200)) < 0.5
    counts = np.lib.stride_tricks.sliding_window_view(up[0], 10).sum(axis=1)
    assert_array_equal(timeseries.total(up * 1.0, 10)[0, 9:], counts)
    assert_array_equal(timeseries.sma(up * 1.0, 10)[0, 9:], counts / 10)


@pytest.mark.parametrize(
    ("step", "unit", "missing", "starts_anew"),
    [
        (1, "D", 85, False),
        (1, "D", 100, True),
        (1, "M", 3, False),
        (1, "M", 4, True),
        (3, "M", 1, False),
        (3, "M", 2, True),
        (12, "M", 0, False),
        (12, "M", 1, True),
    ],
)
def test_windows_start_anew_after_more_than_three_months(step, unit, missing, starts_anew):
    days = (120 + step * np.arange(missing + 12)).astype(f"M8[{unit}]")
    days = days.astype("M8[D]") - np.timedelta64(1, "D")
    close = random_closes(0, len(days), 3)
    close[6 : 6 + missing, 0] = np.nan
    texts = ["ret(close, 2)", "ema(close, 2)", "bars_since(close > 0) + lag(close, 1)"]
    got = values_of(texts, long_table(days, close=close))[:, -6:, 0]
    after = values_of(texts, long_table(days[-6:], close=close[-6:]))[:, :, 0]
    if starts_anew:
        assert_array_equal(got, after)
    else:
        assert got[0, 0] == pytest.approx(close[-6, 0] / close[4, 0] - 1)


def test_the_compiled_modules_give_the_same_as_plain_python(monkeypatch):
    def plain(module):
        source = Path(module.__file__).with_name(f"{module.__name__.rpartition('.')[2]}.py")
        spec = importlib.util.spec_from_file_location("plain", source)
        spec.loader.exec_module(loaded := importlib.util.module_from_spec(spec))
        return loaded

    def results():
        study = study_of(long_table(close=close))
        rows = study.dataset.scorer.engine(range(40)).rows(
            list(map(study.dataset.catalog.parse, texts))
        )
        return (
            rows,
            values_of(texts, long_table(close=close)),
            ranking.information_coefficient(close[1:], close[:-1]),
        )

    close = random_closes(0, 40, 7, ragged=True).round()
    close[20:30, 5] = 50
    texts = [f"{name}(close, 4)" for name in ("sma", "ema", "max", "argmin", "skew", "kurt")]
    texts += ["rank(r_squared(close, 3) > 0.6)", "slope(log(close - 48), 3)", "std(close, 5)"]
    compiled = results()
    monkeypatch.setattr(timeseries, "rolling", plain(rolling))
    monkeypatch.setattr(chunks, "packing", plain(packing))
    for name in ("rank_rows", "rank_correlations"):
        monkeypatch.setattr(ranking, name, getattr(plain(ranks), name))
    for got, expected in zip(results(), compiled, strict=True):
        assert_allclose(got, expected, atol=1e-9)
