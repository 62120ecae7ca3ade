"""Prices as bars x symbols arrays: the form in which every stage sees the market."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import polars as pl

from netedge.core.arrays import Bools, Floats, Ints, Times, as_slice, forward_fill, last_true

DAY, MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")

HALT_BARS = 5
"""A symbol that is unpriced only within this many final bars is halted, not ended."""

_LONGEST_HOLIDAY = 10 * DAY

Zone = Literal["none", "utc", "local"]
"""What a file's times say of their zone: nothing, that they are UTC, or a local offset."""


@dataclass(frozen=True, eq=False)
class Panel:
    timestamps: Times
    """(bars,) ascending, in microseconds: midnight for dates, else UTC."""
    intraday: bool
    symbols: tuple[str, ...]
    """Sorted by name, which is what breaks ties."""
    fields: Mapping[str, Floats]
    """(bars, symbols) each, NaN where missing: `close`, and whatever else the file has."""
    delisting_return: Floats
    """(symbols,) earned on the bar after the last price; NaN where no ending is on record."""
    has_share_prices: bool = True
    """False where the file has only returns, so that no shares can be counted."""
    levels_as_traded: bool = True
    """Whether a price's level was known on its own bar. Back-adjusted prices know later splits."""
    implied: Bools | None = None
    """(bars, symbols) for a `fwd_ret` file, the prices that a return leads to but that have no
    row of their own. A symbol is not eligible there."""
    complete_at: Times | None = None
    """(bars,) when each close is known at the earliest, where that is after its timestamp."""
    period: str | None = None
    """Such as `1mo`, where the file dated each bar by its first day and the panel by its last."""
    upcoming: Times | None = None
    """The times of the bars that are due after the last, where they are known."""
    zone: Zone = "none"
    outside: int | None = None
    """The column of a benchmark that came from a file of its own."""

    @property
    def close(self) -> Floats:
        return self.fields["close"]

    @property
    def n_bars(self) -> int:
        return len(self.timestamps)

    @property
    def from_forward_returns(self) -> bool:
        return self.implied is not None

    @property
    def ends_on_implied_bar(self) -> bool:
        """Whether the last bar has no row, and is there to earn the last forward returns."""
        if self.implied is None:
            return False
        return self.own_symbols(self.priced[-1] & ~self.implied[-1]) == []

    @cached_property
    def priced(self) -> Bools:
        return ~np.isnan(self.close)

    @cached_property
    def last_priced(self) -> Ints:
        """(symbols,) the bar of the last price, or -1."""
        last = self.n_bars - 1 - self.priced[::-1].argmax(axis=0)
        return np.where(self.priced.any(axis=0), last, -1)

    @cached_property
    def ended(self) -> Bools:
        """(symbols,) whose prices end for good within the panel. This takes hindsight."""
        unpriced = self.n_bars - 1 - self.last_priced
        return (unpriced > HALT_BARS) | ((unpriced > 0) & ~np.isnan(self.delisting_return))

    @cached_property
    def thin(self) -> Bools:
        """(bars,) on which under half of the live symbols, those with a recent price, are priced.

        Whether a symbol comes back is not known on the bar, and plays no part.
        """
        priced = self.priced if self.outside is None else np.delete(self.priced, self.outside, 1)
        counts = priced.sum(axis=1)
        listed = np.bincount(priced.argmax(axis=0), minlength=self.n_bars).cumsum()
        thin = np.zeros(self.n_bars, bool)
        if (bars := np.flatnonzero(2 * counts < listed)).size:
            since = np.searchsorted(self.timestamps, self.timestamps[bars] - _LONGEST_HOLIDAY)
            since = np.minimum(since, bars - HALT_BARS).clip(0)
            thin[bars] = 2 * counts[bars] < (last_true(priced)[bars] >= since[:, None]).sum(axis=1)
        return thin

    @cached_property
    def spacing(self) -> np.timedelta64:
        """The usual time from one bar to the next."""
        return usual_gap(np.diff(self.timestamps))

    @property
    def is_daily(self) -> bool:
        return not self.intraday and bool(self.spacing < 4 * DAY)

    @cached_property
    def last_value(self) -> Floats:
        """(bars, symbols) the latest close, after an ending with its delisting return."""
        value = forward_fill(self.close)
        if (ends := np.flatnonzero(self.ended & ~np.isnan(self.delisting_return))).size:
            after = np.arange(self.n_bars)[:, None] > self.last_priced[ends]
            value[:, ends] *= 1 + after * self.delisting_return[ends]
        return value

    def with_delisting_returns(self, losses: Floats | float) -> Panel:
        """With these for the endings that have no return on record."""
        losses = np.where(self.ended & np.isnan(self.delisting_return), losses, np.nan)
        return self.with_endings(losses)

    def with_endings(self, losses: Floats) -> Panel:
        """With these delisting returns, (symbols,), where they are not missing."""
        fields, columns = dict(self.fields), np.flatnonzero(~np.isnan(losses))
        losses = np.where(np.isnan(losses), self.delisting_return, losses)
        if self.implied is not None:
            # A holding is sold at an implied price, since it has no row. It must not escape.
            last = self.last_priced[columns]
            columns = columns[self.implied[last, columns] & (last < self.n_bars - 1)]
            kept = np.where(losses[columns] > -1, 1 + losses[columns], np.nan)
            for name in ("close", "raw_close"):
                fields[name] = fields[name].copy()
                fields[name][self.last_priced[columns], columns] *= kept
            losses[columns[~np.isnan(kept)]] = 0
        return replace(self, fields=fields, delisting_return=losses)

    def window(self, bars: range) -> Panel:
        """These bars alone, with nothing known of what follows them."""
        if len(bars) == self.n_bars:
            return self
        rows = as_slice(bars)
        return replace(
            self,
            timestamps=self.timestamps[rows],
            fields={name: values[rows] for name, values in self.fields.items()},
            delisting_return=np.where(self.last_priced < bars.stop, self.delisting_return, np.nan),
            implied=None if self.implied is None else self.implied[rows],
            complete_at=None if self.complete_at is None else self.complete_at[rows],
        )

    def bar_at(self, moment: np.datetime64) -> int:
        """The first bar at or after `moment`; `n_bars` if there is none."""
        return int(np.searchsorted(self.timestamps, moment))

    def time_column(self, bars: Ints) -> pl.Series:
        """The `timestamp` column of a result table."""
        times = pl.Series("timestamp", self.timestamps[bars])
        return times.dt.replace_time_zone("UTC") if self.intraday else times.dt.date()

    def symbol_column(self, columns: Ints) -> pl.Series:
        """The `symbol` column of a result table."""
        return pl.Series("symbol", self.symbols, pl.String).gather(columns)

    def own_symbols(self, chosen: Bools | np.bool_ | bool = True) -> list[str]:
        """The chosen symbols of the price table itself, which leaves out a benchmark's file."""
        columns = np.flatnonzero(np.broadcast_to(chosen, len(self.symbols)))
        return [self.symbols[column] for column in columns if column != self.outside]

    def when(self, bar: int | np.integer) -> str:
        """A bar's time, for a message."""
        unit = "m" if self.intraday else "D"
        return str(self.timestamps[bar].astype(f"datetime64[{unit}]")).replace("T", " ")


def usual_gap(gaps: np.typing.NDArray[np.timedelta64], quantile: float = 0.5) -> np.timedelta64:
    """A quantile of the gaps between times; a day where there are none."""
    if not gaps.size:
        return DAY
    place = int(quantile * (gaps.size - 1))
    return np.timedelta64(int(np.partition(gaps.view(np.int64), place)[place]), "us")
