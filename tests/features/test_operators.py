"""Every operator against pandas or a direct formula, on prices with gaps."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from netedge.features import engine
from netedge.features.operators import OPERATORS
from tests.support import long_table, random_closes, saved, study_of

N = 7
SECTOR = np.array(list("aaabbbbc"))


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
    study = study_of(long_table(**grids), data={"groups": groups}, **sections)
    bars = range(study.panel.n_bars)
    nodes = [study.dataset.catalog.parse(text) for text in texts]
    return study.dataset.scorer.engine(bars).grids(nodes, np.array(bars))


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
    "lag": ("lag(x, 7)", lambda f: f.x.shift(N)),
    "ret": ("ret(close, 7)", lambda f: f.close.pct_change(N)),
    "sma": ("sma(x, 7)", lambda f: f.x.rolling(N).mean()),
    "ema": ("ema(close, 7)", lambda f: f.close.ewm(span=N, adjust=False, min_periods=N).mean()),
    "wilder": ("wilder(y, 7)", lambda f: wilder(f.y)),
    "std": ("std(x, 7)", lambda f: f.x.rolling(N).std()),
    "sum": ("sum(x, 7)", lambda f: f.x.rolling(N).sum()),
    "min": ("min(x, 7)", lambda f: f.x.rolling(N).min()),
    "max": ("max(x, n=7)", lambda f: f.x.rolling(N).max()),
    "zscore": ("zscore(x, 7)", lambda f: (f.x - f.x.rolling(N).mean()) / f.x.rolling(N).std()),
    "ts_rank": ("ts_rank(x, 7)", lambda f: f.x.rolling(N).rank(pct=True)),
    "quantile": ("quantile(x, 7, 0.3)", lambda f: f.x.rolling(N).quantile(0.3)),
    "argmax": ("argmax(x, 7)", lambda f: f.x.rolling(N).apply(lambda w: w[::-1].argmax(), True)),
    "argmin": ("argmin(x, 7)", lambda f: f.x.rolling(N).apply(lambda w: w[::-1].argmin(), True)),
    "cov": ("cov(x, close, 7)", lambda f: f.x.rolling(N).cov(f.close)),
    "corr": ("corr(x, y, 7)", lambda f: f.x.rolling(N).corr(f.y)),
    "beta": ("beta(x, y, 7)", lambda f: f.x.rolling(N).cov(f.y) / f.y.rolling(N).var()),
    "slope": (
        "slope(x, 7)",
        lambda f: f.x.rolling(N).apply(lambda w: np.polyfit(range(N), w, 1)[0]),
    ),
    "skew": ("skew(x, 7)", lambda f: f.x.rolling(N).apply(lambda w: w.skew())),
    "rsi": ("rsi(close, 7)", rsi),
    "atr": ("atr(7)", atr),
    "cross_above": ("cross_above(x, y)", lambda f: crosses(f.x, f.y)),
    "cross_below": ("cross_below(x, 0.5)", lambda f: crosses(0.5, f.x)),
}


def centred_rank(x):
    return (x.rank() - 1) / (x.count() - 1) - 0.5 if x.count() > 1 else x * 0


BY_BAR = {
    "rank": ("rank(x{})", centred_rank),
    "demean": ("demean(x{})", lambda x: x - x.mean()),
    "cs_mean": ("cs_mean(x{})", lambda x: pd.Series(x.mean(), x.index)),
    "cs_zscore": (
        "cs_zscore(x{})",
        lambda x: (x - x.mean()) / x.std() if x.nunique() > 1 else x * np.nan,
    ),
    "winsorize": ("winsorize(x, 0.2{})", lambda x: x.clip(x.quantile(0.2), x.quantile(0.8))),
    "top": ("top(x, 2{})", lambda x: (x.rank(method="first", ascending=False) <= 2) + 0 * x),
}
EXAMPLES = [text.format("") for text, _ in (BY_SYMBOL | BY_BAR).values()]


def by_symbol(grids, formula):
    expected = np.full(grids["close"].shape, np.nan)
    for column, priced in enumerate(~np.isnan(grids["close"]).T):
        own = pd.DataFrame({name: grid[priced, column] for name, grid in grids.items()})
        expected[priced, column] = formula(own)
    return expected


def by_bar(values, priced, formula, groups):
    rows = [pd.Series(row).groupby(groups).transform(formula) for row in values]
    return np.where(priced, np.array(rows, float), np.nan)


def test_every_operator_has_a_reference():
    assert OPERATORS.keys() == BY_SYMBOL.keys() | BY_BAR.keys()


@pytest.mark.parametrize("name", BY_SYMBOL)
def test_operators_on_a_symbols_own_bars(name):
    text, formula = BY_SYMBOL[name]
    assert_allclose(evaluate([text], fields())[0], by_symbol(fields(), formula), atol=1e-9)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", BY_BAR)
def test_operators_across_a_bar(name, grouped):
    (text, formula), grids = BY_BAR[name], fields()
    expected = by_bar(
        grids["x"], ~np.isnan(grids["close"]), formula, SECTOR if grouped else [0] * 8
    )
    assert_allclose(
        evaluate([text.format(", by=sector" * grouped)], grids)[0], expected, atol=1e-12
    )


def test_the_two_kinds_nest_freely(monkeypatch):
    monkeypatch.setattr(engine, "_CHUNK_CELLS", 200)  # several chunks of symbols, and of bars
    grids = fields()
    priced = ~np.isnan(grids["close"])
    returns = by_symbol(grids, lambda f: f.close.pct_change(3))
    ranks = by_bar(returns, priced, centred_rank, [0] * 8)
    smooth = by_symbol(grids | {"r": ranks}, lambda f: f.r.rolling(4).mean())
    expected = by_bar(smooth + returns, priced, lambda x: x - x.mean(), [0] * 8)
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
