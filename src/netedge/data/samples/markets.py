"""Seeded, simulated markets, so that every example runs on a machine with no data; and `stocks`,
which is real and comes with the skfolio package.

The parameters are round figures for the kind of market that each imitates. None was chosen by
looking at a backtest.
"""

from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Times
from netedge.core.errors import InputError, import_extra, suggest
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.samples.characteristics import characteristics

SIMULATED_SUFFIX = ".SIM"

# Ticker prefix, funds, market beta; then by the year: class volatility, own volatility, drift.
_CLASSES = {
    "equity": ("EQ", 30, 1.0, 0.04, 0.07, 0.08),
    "sector": ("SC", 25, 1.0, 0.04, 0.15, 0.08),
    "emerging": ("EM", 15, 1.1, 0.12, 0.15, 0.08),
    "bond": ("BD", 18, -0.05, 0.05, 0.03, 0.03),
    "commodity": ("CM", 12, 0.3, 0.14, 0.18, 0.03),
}
_FUNDS = [
    (f"{prefix}{first}{second}.SIM", name)
    for name, (prefix, count, *_) in _CLASSES.items()
    for first, second in list(product("XZ", "ABCDEFGHJKLMNPQRSTUVW"))[:count]
]


# By the year: the volatility that comes from stocks, from interest rates, from commodities and from
# the fund itself; and its drift.
_NAMED_FUNDS = {
    "SPY": (0.17, 0.0, 0.0, 0.02, 0.08),
    "QQQ": (0.19, 0.0, 0.0, 0.08, 0.08),
    "IWM": (0.20, 0.0, 0.0, 0.09, 0.08),
    "EFA": (0.16, 0.0, 0.03, 0.09, 0.08),
    "VWO": (0.18, 0.0, 0.05, 0.13, 0.08),
    "EWA": (0.18, 0.0, 0.08, 0.10, 0.08),
    "EWC": (0.16, 0.0, 0.08, 0.08, 0.08),
    "VNQ": (0.17, 0.04, 0.0, 0.14, 0.08),
    "TLT": (-0.03, 0.13, 0.0, 0.03, 0.04),
    "IEF": (-0.01, 0.06, 0.0, 0.01, 0.03),
    "LQD": (0.02, 0.06, 0.0, 0.03, 0.04),
    "AGG": (0.0, 0.04, 0.0, 0.01, 0.03),
    "SHY": (0.0, 0.012, 0.0, 0.005, 0.02),
    "BIL": (0.0, 0.0, 0.0, 0.003, 0.015),
    "GLD": (0.0, 0.03, 0.06, 0.15, 0.04),
    "DBC": (0.06, 0.0, 0.16, 0.05, 0.03),
}


def _persistent(rng: np.random.Generator, shape: tuple[int, int], half_life: float) -> Floats:
    """Gaussian AR(1) paths of unit variance."""
    keep = 0.5 ** (1 / half_life)
    paths = rng.standard_normal(shape)
    paths[1:] *= np.sqrt(1 - keep**2)
    for bar in range(1, len(paths)):
        paths[bar] += keep * paths[bar - 1]
    return paths


def _shocks(rng: np.random.Generator, bars: int, series: int) -> Floats:
    """Shocks of unit variance, with fat tails and one shared, clustered volatility."""
    volatility = np.exp(0.4 * _persistent(rng, (bars, 1), 40) - 0.4**2)
    shocks: Floats = volatility * rng.standard_t(5, (bars, series)) * np.sqrt(3 / 5)
    return shocks


def _ohlcv(
    rng: np.random.Generator, days: Times, symbols: list[str], returns: Floats
) -> pl.DataFrame:
    """Daily bars around log returns (bars, symbols)."""
    size = returns.std(axis=0)
    close = rng.uniform(20, 120, len(symbols)) * np.exp(returns.cumsum(axis=0))
    gap, up, down, activity = rng.standard_normal((4, *returns.shape))
    # The open lies on a Brownian bridge, a quarter of the day's variance after the last close.
    open_ = close * np.exp(-0.75 * returns + np.sqrt(0.25 * 0.75) * size * gap)
    usual_volume = rng.lognormal(13.5, 1.0, len(symbols))
    columns = {
        "open": open_,
        "high": np.maximum(open_, close) * np.exp(0.4 * size * np.abs(up)),
        "low": np.minimum(open_, close) * np.exp(-0.4 * size * np.abs(down)),
        "close": close,
        "volume": np.round(usual_volume * np.exp(0.3 * activity + 0.2 * np.abs(returns) / size)),
    }
    return pl.DataFrame(
        {
            "timestamp": np.repeat(days, len(symbols)),
            "symbol": pl.Series(symbols).gather(np.tile(np.arange(len(symbols)), len(days))),
            **{name: values.ravel() for name, values in columns.items()},
        }
    )


def _days(first: str, stop: str) -> Times:
    return np.arange(np.datetime64(first), np.datetime64(stop))


def _weekdays() -> Times:
    days = _days("2006-01-01", "2026-01-01")
    return days[np.is_busday(days, holidays=[f"{year}-01-01" for year in range(2006, 2026)])]


def _etfs() -> pl.DataFrame:
    """100 funds on weekdays, 2006 to 2025: 25 list late and 6 close."""
    rng = np.random.default_rng(2006)
    days = _weekdays()
    bars, funds = len(days), len(_FUNDS)
    kind = np.array([list(_CLASSES).index(name) for _, name in _FUNDS])
    beta, class_vol, own_vol, drift = np.array([row[2:] for row in _CLASSES.values()])[kind].T
    shocks = _shocks(rng, bars, 1 + len(_CLASSES) + funds) / np.sqrt(252)
    own_vol = own_vol * rng.uniform(0.6, 1.4, funds)
    returns = (
        0.17 * beta * rng.uniform(0.8, 1.2, funds) * shocks[:, :1]
        + class_vol * shocks[:, 1 + kind]
        + own_vol * shocks[:, -funds:]
    )
    # Momentum: each fund's own drift wanders slowly, by a yearly Sharpe ratio of about 0.4.
    wander = 0.4 * own_vol * _persistent(rng, (bars, funds), 126)
    returns += (drift + wander) / 252 - returns.var(axis=0) / 2
    first, stop = np.zeros(funds, int), np.full(funds, bars)
    odd = rng.permutation(funds)
    first[odd[:25]] = rng.integers(60, bars // 2, 25)
    stop[odd[25:31]] = rng.integers(bars // 2, bars - 60, 6)
    bar = np.arange(bars)[:, None]
    table = _ohlcv(rng, days, [symbol for symbol, _ in _FUNDS], returns)
    return table.filter(((bar >= first) & (bar < stop)).ravel())


def _etf_groups() -> pl.DataFrame:
    return pl.DataFrame(_FUNDS, schema=["symbol", "asset_class"], orient="row")


def _funds() -> pl.DataFrame:
    """Random walks under real tickers, for configs that name their symbols. None is predictable."""
    rng, days = np.random.default_rng(1993), _weekdays()
    *shared, own, drift = np.array(list(_NAMED_FUNDS.values())).T
    shocks = _shocks(rng, len(days), len(shared) + len(own)) / np.sqrt(252)
    returns = shocks[:, : len(shared)] @ shared + own * shocks[:, len(shared) :]
    return _ohlcv(rng, days, list(_NAMED_FUNDS), returns + drift / 252 - returns.var(axis=0) / 2)


def _coin() -> pl.DataFrame:
    """One asset, every day from 2018 to 2025, at 65% volatility with slow swings in its drift."""
    rng = np.random.default_rng(2018)
    days = _days("2018-01-01", "2026-01-01")
    swings = 0.65 * _persistent(rng, (len(days), 1), 60) / 365
    returns = swings + 0.65 / np.sqrt(365) * _shocks(rng, len(days), 1)
    return _ohlcv(rng, days, ["COIN.SIM"], returns)


def _coin_predictions() -> pl.DataFrame:
    """A made-up model of the coin: it sees the next day's open-to-open return through noise.

    The noise leaves a correlation of 0.1, and the scores are scaled to be unbiased returns.
    """
    rng = np.random.default_rng(2019)
    table = _coin().with_columns(ahead=pl.col("open").pct_change().shift(-2).fill_null(0))
    ahead = table["ahead"].to_numpy()
    noise = ahead.std() * np.sqrt(1 / 0.1**2 - 1) * rng.standard_normal(len(ahead))
    return table.select("timestamp", "symbol", score=pl.Series(0.1**2 * (ahead + noise)))


def _coin_funding() -> pl.DataFrame:
    """For any one coin: a payment every eight hours, wandering around 0.01% of the position."""
    times = np.arange("2014-01-01", "2030-01-01", 8, dtype="M8[h]").astype("M8[us]")
    wander = _persistent(np.random.default_rng(2020), (len(times), 1), 30)[:, 0]
    return pl.DataFrame({"timestamp": times, "rate": 0.0001 * (1 + wander)})


SIMULATED: dict[str, Callable[[], pl.DataFrame]] = {
    "etfs": _etfs,
    "etf_groups": _etf_groups,
    "funds": _funds,
    "coin": _coin,
    "coin_funding": _coin_funding,
    "coin_predictions": _coin_predictions,
    "characteristics": characteristics,
}


SURVIVORS_ONLY = (
    "SURVIVORS ONLY: sample:stocks is 20 large US companies that were picked with hindsight, so "
    "any portfolio of them looks better than it would have been."
)


def _stocks() -> pl.DataFrame:
    """Adjusted closes, 1990 to 2022. The file is read directly: importing skfolio takes seconds."""
    package = find_spec("skfolio") or import_extra("skfolio", "optimize").__spec__
    assert package
    assert package.origin
    wide = pl.read_csv(Path(package.origin).with_name("datasets") / "data/sp500_dataset.csv.gz")
    long = wide.unpivot(index="Date", variable_name="symbol", value_name="close")
    return long.select(pl.col("Date").str.to_date().alias("timestamp"), "symbol", "close")


_SAMPLES = {**SIMULATED, "stocks": _stocks}


def sample_table(name: str) -> pl.DataFrame:
    if name not in _SAMPLES:
        raise InputError(f"There is no sample called '{name}'.{suggest(name, _SAMPLES)}")
    return _SAMPLES[name]()


def has_survivors_only(location: str) -> bool:
    return location == SAMPLE_PREFIX + "stocks"


def is_simulated(locations: Iterable[str], symbols: Sequence[str]) -> bool:
    """The tickers give a sample away also once it has been exported to a file."""
    named = {SAMPLE_PREFIX + name for name in SIMULATED}.intersection(locations)
    return bool(named or (symbols and all(symbol.endswith(SIMULATED_SUFFIX) for symbol in symbols)))
