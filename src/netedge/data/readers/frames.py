"""Polars and pandas frames in place of files."""

import sys
from typing import Any

import polars as pl
import xxhash

from netedge.core.errors import import_extra


class FramePath(str):
    """The path of a table in memory: `inputs/<hash>.parquet`, which is where a run saves it.

    It is text to whatever compares, prints or writes settings, and it carries the rows through
    `model_dump` and pickling.
    """

    frame: pl.DataFrame
    digest: str


def is_frame(value: Any) -> bool:
    pandas = sys.modules.get("pandas")  # nobody has a pandas object without importing pandas
    in_pandas = (pandas.DataFrame, pandas.Series) if pandas else ()
    return isinstance(value, (pl.DataFrame, pl.LazyFrame, *in_pandas))


def frame_path(value: Any) -> FramePath:
    is_polars = isinstance(value, pl.DataFrame | pl.LazyFrame)
    frame = value.lazy().collect() if is_polars else _from_pandas(value)
    if objects := frame.select(pl.selectors.object()).columns:
        raise ValueError(f"the frame's column '{objects[0]}' holds Python objects")
    digest = xxhash.xxh3_128(str(frame.schema).encode())
    for column in frame:
        # A category's code depends on what else the process has read; its text does not.
        values = column.cast(pl.String) if column.dtype == pl.Categorical else column
        digest.update(values.hash().to_numpy().data)
    path = FramePath(f"inputs/{digest.hexdigest()[:16]}.parquet")
    path.frame, path.digest = frame, digest.hexdigest()
    return path


def _from_pandas(frame: Any) -> pl.DataFrame:
    pandas = import_extra("pandas", "pandas")
    import_extra("pyarrow", "pandas")
    if isinstance(frame, pandas.Series):
        frame = frame.to_frame("value" if frame.name is None else frame.name)
    columns = {}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        if name is None and values.inferred_type != "integer":
            is_text = values.inferred_type == "string" and not values.str.match(r"\d+[-/]").all()
            name = "symbol" if is_text else "timestamp"
        if name is not None:
            columns[str(name)] = values
    if frame.columns.has_duplicates:
        raise ValueError(
            f"the frame has two columns called {frame.columns.value_counts().idxmax()}"
        )
    # Two levels of columns become "('Close', 'SPY')", as they do in pandas' parquet files.
    columns |= {str(name): values for name, values in frame.items()}
    for name, values in columns.items():
        if isinstance(values.dtype, pandas.PeriodDtype):
            columns[name] = pandas.PeriodIndex(values).end_time.normalize()
    flat = pandas.DataFrame({name: values.array for name, values in columns.items()})
    try:
        converted: pl.DataFrame = pl.from_pandas(flat)
    except TypeError as error:
        raise ValueError(f"a column of the frame mixes types: {error}") from error
    return converted
