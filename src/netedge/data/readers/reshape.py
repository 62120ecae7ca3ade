"""Tables with columns for each symbol, as rows for each."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import combinations

import numpy as np
import polars as pl

from netedge.core.errors import InputError, listing
from netedge.data.readers.bars import MOST_COLUMNS, is_like_price, is_like_volume, move_as_one
from netedge.data.readers.columns import one_series
from netedge.data.readers.known import PARTS_OF_TIME
from netedge.data.readers.names import (
    FILE,
    KEYS,
    LINE,
    find_columns,
    find_words,
    is_ticker,
    key_of,
    meaning,
)
from netedge.data.readers.rows import WRITTEN_TIME, RawRows

_CARRIED = pl.selectors.by_name("timestamp", WRITTEN_TIME, LINE, FILE, require_all=False)


def from_pairs(block: RawRows, pairs: dict[str, tuple[str, str]], wanted: Iterable[str]) -> None:
    """A column for each field and symbol becomes a row for each symbol."""
    found = find_columns(list(dict.fromkeys(name for name, _ in pairs.values())), wanted)
    ours = {name: key for key, name in found.items()}
    by_symbol: defaultdict[str, list[pl.Expr]] = defaultdict(list)
    for column, (name, symbol) in pairs.items():
        by_symbol[symbol].append(pl.col(column).cast(pl.Float64).alias(ours.get(name, name)))
    wide = block.rows.collect()
    parts = [
        wide.select(_CARRIED, *columns, symbol=pl.lit(symbol, pl.Categorical))
        for symbol, columns in by_symbol.items()
    ]
    block.rows = pl.concat(parts, how="diagonal").lazy()
    block.called |= found
    block.notes.append("There is a column for each field and symbol.")


def value_columns(block: RawRows) -> list[str]:
    """The columns of numbers. Those that only repeat a part of the date are dropped."""
    numbers = block.rows.select(pl.selectors.numeric().exclude(*KEYS, LINE, FILE))
    names = numbers.collect_schema().names()
    if "timestamp" not in block.names:
        return names
    words = [n for n in names if not is_ticker(n) or n in ("YEAR", "MONTH")]  # DAY is a ticker
    helpers = set(find_words(words, PARTS_OF_TIME).values())
    head, day = block.rows.head(300).collect(), pl.col("timestamp").dt
    parts = head.select(a=day.year(), b=day.month(), c=day.day(), d=day.week(), e=day.quarter())
    if head.height > 20:
        unknown = words[-MOST_COLUMNS:]
        helpers |= {
            n for n in unknown if any((head[n] == part).all() and head[n].count() for part in parts)
        }
    if helpers:
        block.rows = block.rows.drop(helpers)
        block.notes.append(f"Parts of the date, and left out: {listing(sorted(helpers))}.")
    return [name for name in names if name not in helpers]


def from_wide(block: RawRows, names: list[str], value: str) -> None:
    """A column for each symbol becomes a row for each; beside symbols, one column is the value."""
    alone = key_of(names[0]) if len(names) == 1 and not meaning(names[0]) else None
    if "symbol" in block.names or not names:
        if alone is not None and "value" in (value, alone):
            block.rename({value: names[0]})
    elif alone in ("value", "level", "0", "column2", "column3"):
        block.rename({value: names[0]})
    elif not names[0].startswith("column_"):
        wide = block.rows.with_columns(pl.selectors.by_name(names).cast(pl.Float64)).collect()
        index = wide.select(_CARRIED).columns
        long = wide.unpivot(names, index=index, variable_name="symbol", value_name=value)
        if block.sheets[0].form != "a frame" and all(name.islower() for name in names):
            long = long.with_columns(pl.col("symbol").str.to_uppercase())
        block.rows = (long if value == "value" else long.drop_nulls(value)).lazy()
        if words := [name for name in wide.columns if name not in (*names, *index)]:
            block.warnings.append(f"{block.sheets[0].name}: text, and left out: {listing(words)}.")
        block.notes.append("There is a column for each symbol.")


def refuse_unlike(
    block: RawRows, names: list[str], percents: Collection[str], values: str | None
) -> None:
    """Columns that are to be symbols must hold one kind of thing. `values` is the user's word."""
    if not 1 < len(names) <= MOST_COLUMNS:
        return
    aligned = one_series(block, names)
    series = {name: column[~np.isnan(column)] for name, column in aligned.items()}
    series = {name: column for name, column in series.items() if column.size >= 10}
    least = {"returns": 1, "percent_returns": 5}.get(values or "", 0)
    levels = [n for n, column in series.items() if is_like_price(column) and column.min() > least]
    odd = [name for name in names if name in percents] if set(names) - set(percents) else []
    if levels and not values:
        odd += [n for n, c in series.items() if not is_ticker(n) and is_like_volume(c, 0.2)]
        odd += [name for name, column in series.items() if (column < 0).mean() > 0.1]
    elif least:
        odd += levels
    if odd:
        raise InputError(
            f"{block.sheets[0].name}: {odd[0]} holds another kind of number than the rest, "
            f"so they cannot all be symbols: {listing(names, 12)}. If the file is one symbol's, "
            f"set columns: {{close: NAME}} beside the path. If not, set ignore: ['{odd[0]}']."
        )
    for first, second in combinations([n for n in levels if not is_ticker(n) and not values], 2):
        if move_as_one(aligned[first], aligned[second]):
            raise InputError(
                f"{block.sheets[0].name}: {first} and {second} move as one, like two prices of one "
                f"symbol. If they are, set columns: {{close: '{first}'}} beside the path. If they "
                "are two symbols, set values: prices."
            )
