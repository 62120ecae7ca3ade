"""A file of factor returns, such as one of Ken French's."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from netedge.core.arrays import Floats, Times, finite
from netedge.core.errors import ConfigError, Problem, listing
from netedge.data.readers.files import reading
from netedge.data.readers.names import FRENCH_MISSING, key_of
from netedge.data.readers.tables import Request, read, refuse_conflicts
from netedge.data.settings import Source

_RISK_FREE = "rf"
_FRENCH = {"mktrf", "smb", "hml", "rmw", "cma", "mom", "wml", "strev", "ltrev", _RISK_FREE}


@dataclass(frozen=True, eq=False)
class FactorReturns:
    dates: Times
    """In order."""
    factors: Mapping[str, Floats]
    """(dates,) each, as fractions."""
    risk_free: Floats | None


def read_factor_returns(source: Source, units: str | None) -> FactorReturns:
    """`units` is `returns` or `percent_returns`, if the config says which."""
    table = read(source, Request(["timestamp"]))
    with reading(source.path):
        rows = table.rows.drop("symbol", strict=False).collect().unique().sort("timestamp")
    refuse_conflicts(rows, source)
    names = [name for name in rows.columns if name != "timestamp"]
    if text := [name for name in names if not rows[name].dtype.is_numeric()]:
        raise factor_file_error(
            f"{listing(text)} has cells that are not numbers. Mend them, or ignore it"
        )
    if rows.is_empty() or {key_of(name) for name in names} <= {_RISK_FREE}:
        raise factor_file_error("expected a date and a column for each factor")
    is_french = {key_of(name) for name in names} <= _FRENCH
    if not (units or is_french or table.percents >= set(names)):
        raise factor_file_error(
            "say whether it holds fractions or percent: values: returns or percent_returns"
        )
    in_percent = units != "returns"
    factors = {}
    for name in names:
        values = finite(rows[name].cast(pl.Float64).to_numpy(writable=True))
        if is_french:
            values[np.isin(values, FRENCH_MISSING)] = np.nan
        factors[name] = values / 100 if in_percent and name not in table.percents else values
        if (factors[name] < -1).any():
            raise factor_file_error(
                f"{name} loses over 100% in a period. Is it values: percent_returns?"
            )
    rate = next((factors.pop(name) for name in names if key_of(name) == _RISK_FREE), None)
    return FactorReturns(rows["timestamp"].to_numpy().astype("datetime64[us]"), factors, rate)


def factor_file_error(message: str) -> ConfigError:
    return ConfigError(Problem(("scorecard", "factor_file"), message))
