"""The `data` and `universe` sections of the config."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

import polars as pl
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from netedge.core.errors import suggest
from netedge.core.settings import SAMPLE_PREFIX, Location, Moment, Settings, listed
from netedge.core.span import AnySpan
from netedge.data.readers.frames import FramePath, frame_path, is_frame

Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Values = Literal["prices", "returns", "percent_returns"]
RateUnit = Literal["fraction_a_year", "percent_a_year", "fraction_a_period", "percent_a_period"]

CASH = "cash"
MOST_WEIGHT = 10  # a larger one is surely a percentage

# BTC/USDT and BRK.B are symbols, so neither a slash nor a dot is enough.
_LIKE_A_PATH = re.compile(
    rf"^{SAMPLE_PREFIX}|^(\.\.?|~)?/|/$|\*"
    r"|\.(csv|tsv|txt|gz|zip|zst|bz2|xz|parquet|arrow|feather|xlsx?|ods)$",
    re.IGNORECASE,
)


def _path_or_frame(value: Any, as_path: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, FramePath):
        return value
    return frame_path(value) if is_frame(value) else as_path(value)


def as_weight(value: float) -> float:
    if abs(value) > MOST_WEIGHT:
        raise ValueError(f"expected a fraction of equity, such as 0.6 for 60%; got {value:g}")
    return value


def _zone(name: str) -> str:
    if name not in (known := available_timezones()):
        raise ValueError(f"expected a time zone; got '{name}'.{suggest(name, known)}")
    return name


class Source(Settings):
    """Where a table is, and how to read it. A bare path stands for `{path: ...}`."""

    path: Annotated[Location, WrapValidator(_path_or_frame)] = Field(
        description="A file, folder, glob or `sample:NAME`; in Python, also a frame."
    )
    columns: dict[str, str] | None = Field(
        None, description="Names for the file's columns, as `close: PX_LAST`, where ours differ."
    )
    ignore: Names | None = Field(None, description="Columns of the file to leave out.")
    rows: dict[str, Names] | None = Field(
        None, description="Read only the rows with these values, as `SERIES: EQ`."
    )
    date_format: str | None = Field(
        None,
        description="Such as `%d/%m/%Y`, or `excel` for serial numbers. Needed only where the "
        "file's dates can be read in two ways.",
    )
    decimal: Literal["point", "comma"] | None = Field(
        None, description="The decimal mark. Needed only where no number in the file shows it."
    )
    timezone: Annotated[str, AfterValidator(_zone)] | None = Field(
        None,
        description="The zone of the market's clock, such as `America/New_York`. "
        "Default: the file's own offsets, else UTC.",
    )
    stamp: Literal["open", "close"] | None = Field(
        None, description="Which end of an intraday bar the file's times mark."
    )
    sheet: str | None = Field(None, description="A workbook's sheet. Default: all with a table.")

    @model_validator(mode="before")
    @classmethod
    def _from_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) or is_frame(value) else value

    def __hash__(self) -> int:
        return hash(self.path)  # `columns` is a mapping, which has no hash


class DatedSource(Source):
    """A table whose rows become known at some time, and go stale."""

    lag: AnySpan | None = Field(None, description="How long after its stamp a row is published.")
    max_age: AnySpan | None = Field(None, description="How long a published row stays current.")


class FeatureSource(DatedSource):
    sets_universe: bool = Field(
        False, description="Whether a symbol is eligible only where it has a current row here."
    )


class Yahoo(Settings):
    symbols: Names = Field(min_length=1, description="Yahoo's tickers.")
    start: Moment | None = Field(None, description="The first day. Default: all that there is.")
    end: Moment | None = Field(None, description="The last day. Default: the last finished one.")


class PriceSource(Source):
    """A table of prices, or of returns."""

    values: Values | None = Field(
        None,
        description="What unnamed value columns hold. Default: prices. Where a file has both, "
        "this also chooses between its prices and its returns.",
    )
    adjusted: bool | None = Field(
        None,
        description="Whether the close already allows for the file's column of dividends. "
        "Needed only where there is such a column and no adjusted close.",
    )
    yahoo: Yahoo | None = Field(None, description="Download these to `path` if it is missing.")

    @model_validator(mode="after")
    def _download_is_parquet(self) -> Self:
        if self.yahoo and (isinstance(self.path, FramePath) or not self.path.endswith(".parquet")):
            raise ValueError("a download needs a path that ends in .parquet")
        return self


class BenchmarkSource(PriceSource):
    symbol: str | None = Field(None, description="Which series, if the file has several.")


class BenchmarkMix(Settings):
    """A portfolio of the symbols in the prices, which is rebalanced for free."""

    weights: dict[str, Annotated[float, AfterValidator(as_weight)]] | None = Field(
        None, min_length=1, description="Fixed weights, as `{SPY: 0.6, AGG: 0.4}`."
    )
    weighting: str | None = Field(
        None,
        description="A column or an expression, such as `mkt_cap`, by which all eligible symbols "
        "are weighted.",
    )

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if (self.weights is None) == (self.weighting is None):
            raise ValueError("expected either weights or weighting")
        return self

    def __hash__(self) -> int:
        return hash(self.weighting)  # `weights` is a mapping, which has no hash


class RateSource(Source):
    unit: RateUnit | None = Field(
        None,
        description="Default: `fraction_a_year` for a column called `rate`, `percent_a_year` for "
        "FRED's yields, `percent_a_period` for Ken French's `RF`.",
    )


def _rate_or_source(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"-?[\d.,]+ ?%?", value):
        if not re.fullmatch(r"-?\d*\.?\d+", value):
            raise ValueError(f"expected a yearly rate as a fraction, such as 0.04; got {value}")
        value = float(value)
    if isinstance(value, int | float):
        if not -1 < value < 1:
            raise ValueError(f"expected a yearly rate as a fraction, such as 0.04; got {value}")
        return value
    return RateSource.model_validate(value)


def _benchmark(value: Any) -> Any:
    is_mapping = isinstance(value, Mapping)
    if isinstance(value, BenchmarkMix) or (is_mapping and value.keys() & {"weights", "weighting"}):
        return BenchmarkMix.model_validate(value)
    if isinstance(value, int) or (isinstance(value, str) and not _LIKE_A_PATH.search(value)):
        return str(value)
    return BenchmarkSource.model_validate(value)


_Benchmark = Annotated[str | BenchmarkSource | BenchmarkMix, BeforeValidator(_benchmark)]


class Data(Settings):
    prices: PriceSource = Field(description="Prices or returns, in any of the usual layouts.")
    features: Annotated[tuple[FeatureSource, ...], BeforeValidator(listed)] = Field(
        (), description="Files of timestamp, symbol and numeric columns."
    )
    groups: Source | None = Field(
        None, description="Symbol and category columns, such as sector, and dates if they change."
    )
    benchmark: _Benchmark | None = Field(
        None,
        description="A symbol, a file of prices, `cash`, `{weights: {SPY: 0.6, AGG: 0.4}}` or "
        "`{weighting: mkt_cap}`. Default: all eligible symbols, equally weighted.",
    )
    risk_free: Annotated[float | RateSource, BeforeValidator(_rate_or_source)] | None = Field(
        None, description="A yearly rate as a fraction, or a file of rates."
    )
    start: Moment | None = Field(None, description="Bars before this are not read.")
    end: Moment | None = Field(None, description="Bars after this day are not read.")


class Universe(Settings):
    symbols: Names | None = Field(None, min_length=1, description="Trade only these.")
    exclude: Names = Field((), description="Never trade these; expressions can still read them.")
    membership: Source | None = Field(
        None,
        description="A file of who belonged when: symbol, start and end; symbol and year; or "
        "dated lists of symbols.",
    )
    where: str | None = Field(
        None, description="An expression, as known on each bar, such as `raw_close > 5`."
    )
    delisting_return: float | None = Field(
        None,
        ge=-1,
        description="Earned by a holding whose prices end for good, unless the prices give its "
        "own. Default: 0.",
    )
    complete: bool = Field(
        False,
        description="State that no symbol is left out for having failed or closed, although none "
        "of the prices end.",
    )
    max_symbols: int | None = Field(None, ge=1, description="Keep only the first symbols by name.")


def sources_in(settings: Any) -> Iterator[Source]:
    """Every table that an experiment, or any part of one, names."""
    if isinstance(settings, Source):
        yield settings
    elif isinstance(settings, BaseModel):
        yield from sources_in(vars(settings))
    elif isinstance(settings, Mapping | list | tuple):
        for part in settings.values() if isinstance(settings, Mapping) else settings:
            yield from sources_in(part)


def frames_in(settings: Any) -> dict[str, pl.DataFrame]:
    """An experiment's tables in memory, by the relative paths that its written config gives."""
    paths = (source.path for source in sources_in(settings))
    return {str(path): path.frame for path in paths if isinstance(path, FramePath)}
