"""A long table as bars x symbols arrays."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.core import limits
from netedge.core.arrays import Floats, Times, slices
from netedge.core.errors import InputError, listing
from netedge.core.progress import Warn
from netedge.data.readers.names import KEYS, symbol_key
from netedge.data.readers.rows import distinct_times
from netedge.data.readers.tables import refuse_conflicts
from netedge.data.settings import Source
from netedge.runtime.memory import require_memory
from netedge.runtime.tasks import on_threads

_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True, eq=False)
class Grids:
    timestamps: Times
    symbols: tuple[str, ...]
    fields: dict[str, Floats]
    """(bars, symbols) each, NaN where missing."""
    merged: int
    """How many rows repeated another exactly."""


def to_grids(rows: pl.DataFrame, symbols: list[str], source: Source) -> Grids:
    """`rows` has numbers of these `symbols`. Repeats are merged, or refused if they differ."""
    times = distinct_times(rows["timestamp"]).sort()
    shape = (len(times), len(symbols))
    if shape[0] * shape[1] > limits.PANEL_CELLS:
        raise InputError(
            f"{source.path} has {shape[0]:,} bars x {shape[1]:,} symbols, past the limit of "
            f"{limits.PANEL_CELLS:,} cells. Narrow it with data.start or --max-symbols; if it "
            "holds single trades, make bars of them first."
        )
    # Each field, and about a dozen more grids for labels, scores, trading and the scorecard.
    require_memory(
        8 * shape[0] * shape[1] * (rows.width + 10),
        f"A study of {shape[0]:,} bars x {shape[1]:,} symbols",
        "Narrow it with data.start or --max-symbols, or leave out columns with ignore.",
    )
    stamps = times.to_physical().to_numpy().astype(float)
    first_cells = np.arange(float(shape[0])) * shape[1]
    # Polars hands out the codes anew once no series has them, so this one must stay alive.
    categories = pl.Series(symbols, dtype=pl.Categorical)
    codes = categories.to_physical().to_numpy()
    column_of_code = np.zeros(codes.max() + 1, np.intp)
    column_of_code[codes] = np.arange(len(symbols))
    fields = {name: np.empty(shape) for name in rows.columns if name not in KEYS}
    filled = np.zeros(shape, bool)

    def place(part: slice) -> None:
        some = rows[part]
        # Unlike searchsorted, interp starts each search where the last one ended.
        when = some["timestamp"].to_physical().to_numpy()
        cells = np.interp(when, stamps, first_cells).astype(np.intp)
        cells += column_of_code.take(some["symbol"].cast(pl.Categorical).to_physical().to_numpy())
        filled.ravel()[cells] = True
        for name, grid in fields.items():
            grid.ravel()[cells] = some[name].cast(pl.Float64).to_numpy()

    list(on_threads(place, slices(rows.height, _ROWS_AT_ONCE)))
    if merged := rows.height - int(np.count_nonzero(filled)):
        refuse_conflicts(rows.filter(rows.select(KEYS).is_duplicated()), source)
    if not filled.all():
        empty = ~filled
        for grid in fields.values():
            np.copyto(grid, np.nan, where=empty)
    return Grids(times.cast(pl.Datetime("us")).to_numpy(), tuple(symbols), fields, merged)


def one_spelling(rows: pl.DataFrame, symbols: list[str], path: str, warn: Warn) -> dict[str, str]:
    """Each stray spelling of a symbol, such as `spy` among `SPY`, and the usual one.

    Spellings that share a date stay apart: to some exchanges, TpC is not TPC.
    """
    alike = defaultdict(list)
    for symbol in symbols:
        alike[symbol_key(symbol)].append(symbol)
    usual: dict[str, str] = {}
    for spellings in (group for group in alike.values() if len(group) > 1):
        own = rows.select(KEYS).filter(pl.col("symbol").is_in(spellings)).unique()
        if own["timestamp"].is_unique().all():
            commonest = own["symbol"].cast(pl.String).mode().sort()[0]
            usual |= {other: commonest for other in spellings if other != commonest}
    if usual:
        warn(f"{path}: read {listing(f'{stray} as {name}' for stray, name in usual.items())}.")
    return usual
