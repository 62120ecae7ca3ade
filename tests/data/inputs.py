"""Ways to write a small file and read it."""

from pathlib import Path

import numpy as np
import polars as pl

from netedge.data.inputs import Inputs, load_inputs
from netedge.data.prices import Prices, read_prices
from netedge.data.settings import Data, PriceSource, Universe
from tests.support import long_table, weekdays


def written(name: str, content: str | bytes) -> str:
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def prices_of(path, warnings: list | None = None, **keys) -> Prices:
    return read_prices(
        PriceSource(path=path, **keys), ([] if warnings is None else warnings).append
    )


def column_of(path, name: str = "ret", **keys) -> dict[str, list]:
    """A column of the clean table, by symbol, without its missing values."""
    table = prices_of(path, **keys).long_table().drop_nulls(name)
    return {key: part[name].round(10).to_list() for (key,), part in table.group_by("symbol")}


def flat(bars: int, symbols=("A", "B"), start: str = "2024-01-01") -> pl.DataFrame:
    return long_table(weekdays(bars, start), list(symbols), close=np.ones((bars, len(symbols))))


def inputs_of(prices, warnings: list | None = None, stop=None, universe=None, **data) -> Inputs:
    warn = ([] if warnings is None else warnings).append
    return load_inputs(Data(prices=prices, **data), Universe(**universe or {}), stop, warn)


def listed(values: np.ndarray) -> list:
    """With None for NaN, so that lists compare."""
    return np.where(np.isnan(values), None, values).tolist()
