"""Seeded inputs of shapes that the product was not tuned to. Each is written once."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl


def made(path: Path, make: Callable[[], pl.DataFrame]) -> Path:
    if not path.exists():
        draft = path.with_name(f"draft-{path.name}")
        table = make()
        table.write_csv(draft) if path.suffix == ".csv" else table.write_parquet(draft)
        draft.rename(path)
    return path


def market(
    times: np.ndarray, symbols: int, *, halts: float = 0.0, ohlcv: bool = False
) -> pl.DataFrame:
    """Random walks with a common factor, and `halts` of the rows missing."""
    rng = np.random.default_rng(symbols)
    size = 0.015 * min(1, (5000 / len(times)) ** 0.5)
    steps = rng.normal(0, size, (len(times), symbols)) + rng.normal(0, size / 2, (len(times), 1))
    close = 50 * np.exp(steps.cumsum(axis=0)).ravel()
    columns = {"close": close}
    if ohlcv:
        open_ = close * np.exp(rng.normal(0, size / 2, close.size))
        columns |= {
            "open": open_,
            "high": np.maximum(open_, close) * 1.004,
            "low": np.minimum(open_, close) * 0.996,
            "volume": rng.integers(10_000, 5_000_000, close.size),
        }
    names = pl.Series([f"S{index:04}" for index in range(symbols)])
    keys = {
        "timestamp": np.repeat(times, symbols),
        "symbol": names.gather(np.tile(np.arange(symbols), len(times))),
    }
    return pl.DataFrame(keys | columns).filter(rng.random(close.size) >= halts)


def weekdays(first: str = "2004-01-01", stop: str = "2024-01-01") -> np.ndarray:
    days = np.arange(np.datetime64(first), np.datetime64(stop))
    return days[np.is_busday(days)]


def minutes(count: int) -> np.ndarray:
    return (np.datetime64("2020-01-01T00:00") + np.arange(count)).astype("datetime64[us]")


def months(count: int) -> np.ndarray:
    return (np.datetime64("2022-02") + np.arange(count)).astype("datetime64[D]") - 1


def noise(prices: Path, names: list[str], scale: float = 1.0) -> pl.DataFrame:
    """Columns of noise on the rows of a price file."""
    keys = pl.read_parquet(prices, columns=["timestamp", "symbol"])
    rng = np.random.default_rng(len(names))
    return keys.with_columns(
        **{name: scale * rng.standard_normal(keys.height, np.float32) for name in names}
    )
