"""Every operator against pandas or a direct formula, on prices with gaps."""

from functools import cache

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from netedge.core.errors import InputError
from netedge.features import chunks
from netedge.features.operators import OPERATORS
from netedge.stats.ranking import average_ranks
from tests.features.evaluation import values_of
from tests.support import long_table, random_closes, saved

N = 7
TIME = np.arange(N)
SECTOR = np.array(list("aaabbbbc"))


@cache
def fields(seed=0):
    rng = np.random.default_rng(seed)
    close = random_closes(seed, 90, 8, ragged=True)
    x, y = rng.normal(size=(2, *close.shape)).round(1)  # rounded, so that there are ties
    x[rng.random(x.shape) < 0.02] = np.nan
    high, low = close * rng.uniform(1, 1.02, close.shape), close * rng.uniform(0.98, 1, close.shape)
    return {"close": close, "x": x + 0 * close, "y": y + 0 * close, "high": high, "low": low}


def evaluate(texts, grids, **sections):
    symbols = [f"S{i:02}" for i in range(grids["close"].reshape(len(grids["close"]), -1).shape[1])]
    groups = saved(pl.DataFrame({"symbol": symbols, "sector": SECTOR[: len(symbols)]}))
    return values_of(texts, long_table(**grids), data={"groups": groups}, **sections)


def wilder(series):
    return series.ewm(alpha=1 / N, adjust=False, min_periods=N).mean()


def rsi(f):
    change = f.close.diff()
    return 100 - 100 / (1 + wilder(change.clip(lower=0)) / wilder(-change.clip(upper=0)))


def atr(f):
    before = f.close.shift()
    ranges = [f.high - f.low, (f.high - before).abs(), (f.low - before).abs()]
    return wilder(pd.concat(ranges, axis=1).max(axis=1, skipna=False))


def truth(holds):
    return lambda f: holds(f.x, f.y).astype(float).where(f.x.notna())


def crosses(x, y):
    gap = x - y
    return ((gap > 0) & (gap.shift() <= 0)) + 0 * gap * gap.shift()


def latch(f):
    state, states = np.nan, []
    for on, off in zip(f.x, f.y.shift(2), strict=True):
        state = 0 if off > 0.5 else 1 if on > 0.5 else state
        states.append(state)
    return pd.Series(states).fillna(0).where((f.x + f.y.shift(2)).notna().cummax())


def each_window(formula):
    return lambda f: f.x.rolling(N).apply(formula, raw=True)


def no_infinity(series):
    return series.replace([np.inf, -np.inf], np.nan)


BY_SYMBOL = {
    "+": ("x + y", lambda f: f.x + f.y),
    "-": ("-x - y", lambda f: -f.x - f.y),
    "*": ("x * 3", lambda f: f.x * 3),
    "/": ("x / y", lambda f: no_infinity(f.x / f.y)),
    "**": ("close ** x", lambda f: f.close**f.x),
    "<": ("-1 < x < y", truth(lambda x, y: (x > -1) & (x < y))),
    "<=": ("x <= y", truth(lambda x, y: x <= y)),
    ">": ("x > y", truth(lambda x, y: x > y)),
    ">=": ("x >= y", truth(lambda x, y: x >= y)),
    "==": ("not x == y", truth(lambda x, y: x != y)),
    "!=": ("x != y", truth(lambda x, y: x != y)),
    "and": ("x > 0 and y > 0", truth(lambda x, y: (x > 0) & (y > 0))),
    "or": ("x > 0 or y > 0", truth(lambda x, y: (x > 0) | (y > 0))),
    "where": ("where(x > 0, y, 2)", lambda f: f.y.where(f.x > 0, 2).where(f.x.notna())),
    "abs": ("abs(x)", lambda f: f.x.abs()),
    "log": ("log(x)", lambda f: np.log(f.x.where(f.x > 0))),
    "exp": ("exp(x)", lambda f: np.exp(f.x)),
    "sqrt": ("sqrt(x)", lambda f: f.x.where(f.x >= 0) ** 0.5),
    "sign": ("sign(x)", lambda f: np.sign(f.x)),
    "clip": ("clip(x, -0.5, 1)", lambda f: f.x.clip(-0.5, 1)),
    "minimum": ("minimum(x, y)", lambda f: f[["x", "y"]].min(axis=1, skipna=False)),
    "maximum": ("maximum(x, y)", lambda f: f[["x", "y"]].max(axis=1, skipna=False)),
    "fill": ("fill(x, y)", lambda f: f.x.fillna(f.y)),
    "is_missing": ("is_missing(x)", lambda f: f.x.isna()),
    "floor": ("floor(x)", lambda f: f.x // 1),
    "signed_power": ("signed_power(x, 0.5)", lambda f: np.copysign(f.x.abs() ** 0.5, f.x)),
    "delta": ("delta(x, 7)", lambda f: f.x.diff(N)),
    "decay_linear": ("decay_linear(x, 7)", each_window(lambda w: np.average(w, weights=TIME + 1))),
    "var": ("var(x, 7)", lambda f: f.x.rolling(N).var()),
    "mad": ("mad(x, 7)", each_window(lambda w: np.abs(w - w.mean()).mean())),
    "product": ("product(x, 7)", each_window(np.prod)),
    "median": ("median(x, 6)", lambda f: f.x.rolling(6).median()),
    "r_squared": ("r_squared(x, 7)", each_window(lambda w: np.corrcoef(TIME, w)[0, 1] ** 2)),
    "residual": (
        "residual(x, 7)",
        each_window(lambda w: w[-1] - np.polyval(np.polyfit(TIME, w, 1), N - 1)),
    ),
    "kurt": ("kurt(x, 7)", lambda f: f.x.rolling(N).kurt()),
    "bars_since": (
        "bars_since(x > 1)",
        lambda f: f.index - f.index.to_series().where(f.x > 1).ffill(),
    ),
    "value_when": ("value_when(x > 1, y)", lambda f: f.y.where(f.x > 1).ffill()),
    "ffill": ("ffill(log(x), 2)", lambda f: np.log(f.x.where(f.x > 0)).ffill(limit=2)),
    "latch": ("latch(x > 0.5, lag(y, 2) > 0.5)", latch),
    "lag": ("lag(x, 7)", lambda f: f.x.shift(N)),
    "ret": ("ret(close, 7)", lambda f: f.close.pct_change(N)),
    "sma": ("sma(x, 7)", lambda f: f.x.rolling(N).mean()),
    "ema": ("ema(x, 7)", lambda f: f.x.ewm(span=N, adjust=False, min_periods=N).mean() + 0 * f.x),
    "wilder": ("wilder(y, 7)", lambda f: wilder(f.y)),
    "std": ("std(x, 7)", lambda f: f.x.rolling(N).std()),
    "sum": ("sum(x, 7)", lambda f: f.x.rolling(N).sum()),
    "min": ("min(x, 7)", lambda f: f.x.rolling(N).min()),
    "max": ("max(x, n=7)", lambda f: f.x.rolling(N).max()),
    "zscore": ("zscore(x, 7)", lambda f: (f.x - f.x.rolling(N).mean()) / f.x.rolling(N).std()),
    "ts_rank": ("ts_rank(x, 7)", lambda f: f.x.rolling(N).rank(pct=True)),
    "quantile": ("quantile(x, 7, 0.3)", lambda f: f.x.rolling(N).quantile(0.3)),
    "argmax": ("argmax(x, 7)", each_window(lambda w: w[::-1].argmax())),
    "argmin": ("argmin(x, 7)", each_window(lambda w: w[::-1].argmin())),
    "cov": ("cov(x, close, 7)", lambda f: f.x.rolling(N).cov(f.close)),
    "corr": ("corr(x, y, 7)", lambda f: f.x.rolling(N).corr(f.y)),
    "beta": ("beta(x, y, 7)", lambda f: f.x.rolling(N).cov(f.y) / f.y.rolling(N).var()),
    "slope": ("slope(x, 7)", each_window(lambda w: np.polyfit(TIME, w, 1)[0])),
    "skew": ("skew(x, 7)", lambda f: f.x.rolling(N).skew()),
    "rsi": ("rsi(close, 7)", rsi),
    "atr": ("atr(7)", atr),
    "cross_above": ("cross_above(x, y)", lambda f: crosses(f.x, f.y)),
    "cross_below": ("cross_below(x, 0.5)", lambda f: crosses(0.5, f.x)),
}


def centred_rank(x, by):
    n = by(x).transform("count")
    return ((by(x).rank() - 1) / (n - 1) - 0.5).where(n > 1, x * 0)


def statistic(name, *arguments, **keywords):
    return lambda x, by: by(x).transform(name, *arguments, **keywords)


def weighted_mean(x, by):
    weight = pd.Series(fields()["close"].ravel()).where(x.notna())
    return by(x * weight).transform("sum") / by(weight).transform("sum")


# Each takes all the cells as one series, and a function that groups a series by bar and group.
BY_BAR = {
    "rank": ("rank(x{})", centred_rank),
    "pct_rank": ("pct_rank(x{})", lambda x, by: by(x).rank(pct=True)),
    "bucket": (
        "bucket(x, 3{})",
        lambda x, by: (6 * by(x).rank() - 3) // (2 * by(x).transform("count")) + 1,
    ),
    "top": ("top(x, 2{})", lambda x, by: (by(x).rank("first", ascending=False) <= 2) + 0 * x),
    "demean": ("demean(x{})", lambda x, by: x - by(x).transform("mean")),
    "neutralize": ("neutralize(x{})", lambda x, by: x - by(x).transform("mean")),
    "cs_zscore": (
        "cs_zscore(x{})",
        lambda x, by: no_infinity((x - by(x).transform("mean")) / by(x).transform("std")),
    ),
    "scale": ("scale(x, 2{})", lambda x, by: 2 * x / by(x.abs()).transform("sum")),
    "winsorize": (
        "winsorize(x, 0.2{})",
        lambda x, by: x.clip(*(by(x).transform("quantile", q) for q in (0.2, 0.8))),
    ),
    "cs_count": ("cs_count(x{})", statistic("count")),
    "cs_sum": ("cs_sum(x{})", statistic("sum", min_count=1)),
    "cs_mean": ("cs_mean(x{})", statistic("mean")),
    "cs_weighted_mean": ("cs_weighted_mean(x, close{})", weighted_mean),
    "cs_std": ("cs_std(x{})", statistic("std")),
    "cs_min": ("cs_min(x{})", statistic("min")),
    "cs_max": ("cs_max(x{})", statistic("max")),
    "cs_median": ("cs_median(x{})", statistic("median")),
    "cs_quantile": ("cs_quantile(x, 0.3{})", statistic("quantile", 0.3)),
}
EXAMPLES = [text.format("") for text, _ in (BY_SYMBOL | BY_BAR).values()]
GROUPINGS = {
    "": lambda f: [],
    ", by=sector": lambda f: [SECTOR],
    ", by=sign(y)": lambda f: [np.sign(f["y"])],
    ", by=(sector, y > 0)": lambda f: [SECTOR, (f["y"] > 0) + 0 * f["y"]],
}


@cache
def on_the_usual_fields():
    grouped = [text.format(by) for text, _ in BY_BAR.values() for by in GROUPINGS]
    return dict(zip(texts := EXAMPLES + grouped, evaluate(texts, fields()), strict=True))


def by_symbol(grids, formula):
    expected = np.full(grids["close"].shape, np.nan)
    for column, priced in enumerate(~np.isnan(grids["close"]).T):
        own = pd.DataFrame({name: grid[priced, column] for name, grid in grids.items()})
        expected[priced, column] = formula(own)
    return expected


def by_bar(values, priced, formula, groups=()):
    bar = np.arange(len(values))[:, None]
    keys = [np.broadcast_to(key, values.shape).ravel() for key in (bar, *groups)]
    cells = formula(pd.Series(values.ravel()), lambda series: series.groupby(keys))
    return np.where(priced, cells.to_numpy(float).reshape(values.shape), np.nan)


def test_every_operator_has_a_reference():
    here = {name for name, entry in OPERATORS.items() if entry.reach in ("cell", "past", "bar")}
    assert here == BY_SYMBOL.keys() | BY_BAR.keys()  # the rest are in test_calendar.py


@pytest.mark.parametrize("name", BY_SYMBOL)
def test_operators_on_a_symbols_own_bars(name):
    text, formula = BY_SYMBOL[name]
    assert_allclose(on_the_usual_fields()[text], by_symbol(fields(), formula), atol=1e-9)


@pytest.mark.parametrize("name", BY_BAR)
def test_operators_across_a_bar(name):
    (text, formula), grids = BY_BAR[name], fields()
    for by, groups in GROUPINGS.items():
        expected = by_bar(grids["x"], ~np.isnan(grids["close"]), formula, groups(grids))
        assert_allclose(on_the_usual_fields()[text.format(by)], expected, atol=1e-12, err_msg=by)


@pytest.mark.parametrize("n", [1, 127, 128])
def test_short_and_long_windows_are_ranked_alike(n):
    x = np.random.default_rng(n).normal(size=300).round(1)
    x[150], x[140] = np.nan, 9
    got = evaluate([f"ts_rank(x, {n})"], {"close": np.ones(300), "x": x})
    assert_allclose(got.ravel(), pd.Series(x).rolling(n).rank(pct=True))


@pytest.mark.parametrize("by", ["", ", by=sector"])
def test_neutralize_is_the_residual_of_least_squares(by):
    grids = fields()
    # The last exposure repeats the others, and must do no harm.
    (got,) = evaluate([f"neutralize(x, y, log(close), y - 2 * log(close){by})"], grids)
    constants = (SECTOR[:, None] == np.unique(SECTOR)) if by else np.ones((8, 1))
    for bar, (x, y, close) in enumerate(zip(grids["x"], grids["y"], grids["close"], strict=True)):
        known = ~np.isnan(x)
        design = np.column_stack([y, np.log(close), constants])[known]
        expected = x[known] - design @ np.linalg.lstsq(design, x[known])[0]
        assert_allclose(got[bar, known], expected, atol=1e-9)
        assert np.isnan(got[bar, ~known]).all()


def test_what_the_exposures_explain_in_full_leaves_nothing_to_rank():
    assert not np.nan_to_num(evaluate(["neutralize(0.3 * y + 7, y)"], fields())).any()


def test_groups_of_a_continuous_value_are_refused():
    with pytest.raises(InputError, match=r"by=bucket\(value, 5\)"):
        evaluate(["rank(x, by=close)"], fields())


def test_symbols_and_groups_can_be_tested():
    columns = np.arange(8)
    tests = {
        'symbol == "S01"': columns == 1,
        '"S01" != symbol': columns != 1,
        'symbol in ("S00", "S07")': np.isin(columns, [0, 7]),
        'sector == "B"': SECTOR == "b",
        'sector not in ["a", "c"]': SECTOR == "b",
        "cs_count(close) in (3, 8)": np.ones(8, bool),
    }
    got = evaluate(list(tests), {"close": random_closes(0, 5, 8)})
    assert_array_equal(got[:, -1], list(tests.values()))


def test_ranks_tell_apart_values_that_differ_in_their_last_bit():
    rng = np.random.default_rng(0)
    values = rng.choice([-1, 1], (20, 50)) * (1 + rng.integers(0, 30, (20, 50)) * 2.0**-52)
    values[:, :6] = np.inf, -np.inf, np.nan, 0.0, -0.0, np.finfo(float).max
    assert_array_equal(average_ranks(values), stats.rankdata(values, axis=1, nan_policy="omit"))


def test_the_two_kinds_nest_freely(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 200)  # several chunks of symbols, and of bars
    grids = fields()
    priced = ~np.isnan(grids["close"])
    returns = by_symbol(grids, lambda f: f.close.pct_change(3))
    ranks = by_bar(returns, priced, centred_rank)
    smooth = by_symbol(grids | {"r": ranks}, lambda f: f.r.rolling(4).mean())
    expected = by_bar(smooth + returns, priced, BY_BAR["demean"][1])
    (got,) = evaluate(["demean(sma(rank(ret(close, 3)), 4) + ret(close, 3))"], grids)
    assert_allclose(got, expected, atol=1e-12)


def test_another_symbol_can_be_read_without_being_eligible():
    grids = fields()
    close = grids["close"]
    ratio, rank = evaluate(
        ['close / of(close, "S07")', "rank(close)"], grids, universe={"exclude": ["S07"]}
    )
    assert_allclose(ratio[:, :7], close[:, :7] / close[:, 7:])
    assert np.isnan(ratio[:, 7]).all()
    assert_allclose(np.nanmax(rank, axis=1), 0.5)


@pytest.mark.parametrize("cut", [20, 47, 71])
def test_cutting_off_the_future_changes_no_past_value(cut):
    texts = [*EXAMPLES, "rank(sma(rank(x), 3), by=sector)", 'beta(ret(close, 1), of(y, "S00"), 5)']
    whole = evaluate(texts, fields(cut))
    past = evaluate(texts, {name: grid[:cut] for name, grid in fields(cut).items()})
    listed = ~np.isnan(fields(cut)["close"][:cut]).all(axis=0)
    if listed.all():
        assert_array_equal(past, whole[:, :cut])
    else:  # a symbol is not in the shorter table at all, which moves the others between groups
        assert_array_equal(past[: len(EXAMPLES)], whole[: len(EXAMPLES), :cut][:, :, listed])


def test_stale_prices_leave_no_rounding_dust():
    close = np.append(random_closes(1, 50, 1) * 1e3, [77_777.7] * 30)
    spread, cross, z = evaluate(
        ["std(close, 10)", "sma(close, 5) - sma(close, 20)", "zscore(close, 10)"], {"close": close}
    )[:, -5:, 0]
    assert not spread.any()
    assert not cross.any()
    assert np.isnan(z).all()


def test_a_window_longer_than_the_data_is_never_full():
    assert np.isnan(evaluate(["sma(close, 500)", "lag(close, 500)"], fields())).all()


def test_a_percentile_uses_only_the_days_so_far():
    assert evaluate(["ts_rank(close, 3)"], {"close": np.array([1.0, 3, 2, 10])})[0, 2, 0] == 2 / 3
