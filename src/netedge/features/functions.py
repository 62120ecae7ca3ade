"""Functions that the user writes in Python, and the test that they do not look ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from netedge.core.arrays import Bools, Floats, finite
from netedge.core.errors import InputError
from netedge.features.bars import Bars
from netedge.runtime.user_code import UserCode, failure

_EARLY_CUTS = 8
_TOLERANCE = 1e-6  # of the values' own size: sums may be added up in another order

Argument = tuple[str | None, float | str | None]
"""Its keyword, if it has one; and its value, or None for the next of the arrays."""


@dataclass(frozen=True)
class Call:
    code: UserCode
    arguments: tuple[Argument, ...]
    name: str = field(repr=False)

    def checked(self, arrays: Sequence[Floats], bars: Bars) -> Floats:
        """Its values, once they have been found the same on data that is cut short."""
        whole = self._values(arrays)
        size = np.nan_to_num(np.nanmedian(np.abs(np.append(whole[:: len(whole) // 100 + 1], 0))))
        for number, stop in enumerate(_cuts(whole, arrays[0], bars.priced)):
            try:
                part = self._values([array[:stop] for array in arrays])
            except InputError:
                if number == 0:
                    raise
                continue  # it needs more bars than this, and a later cut has been tried
            same = np.isclose(part, whole[:stop], _TOLERANCE, _TOLERANCE * size, equal_nan=True)
            if (changed := np.argwhere(~same & bars.priced[:stop])).size:
                bar, column = changed[0]
                when = np.datetime_as_string(bars.times.take([int(bar), stop - 1]), "auto")
                raise InputError(
                    f"{self.name}() looks ahead, so it is refused. Its value for "
                    f"{bars.symbols[column]} on {when[0]} is {whole[bar, column]:.6g}, but "
                    f"{part[bar, column]:.6g} when the data ends on {when[1]}. A row may depend "
                    "only on itself and earlier rows: look for a mean or a fit over all the rows, "
                    "a centred window, a negative shift, a backward fill or random numbers."
                )
        return whole

    def _values(self, arrays: Sequence[Floats]) -> Floats:
        function = self.code.load()
        copies = (array.copy() for array in arrays)  # it may write to them
        given = [(key, next(copies) if value is None else value) for key, value in self.arguments]
        try:
            with np.errstate(all="ignore"):
                result = function(
                    *(value for key, value in given if not key),
                    **{key: value for key, value in given if key},
                )
            values = np.array(result, float)
        except Exception as error:
            raise failure(f"{self.name}() failed on {len(arrays[0]):,} bars", error) from error
        if values.shape != arrays[0].shape:
            got = f"one of shape {values.shape}" if values.ndim else repr(result)
            raise InputError(
                f"{self.name}() must return an array of the shape that it is given, "
                f"{arrays[0].shape} for bars and symbols; got {got}."
            )
        return finite(values)


def _cuts(values: Floats, x: Floats, priced: Bools) -> list[int]:
    """How many bars to keep in each test, the most first.

    A look-ahead shows best just after a bar on which a value moved, or on which one was given for a
    missing input. Early cuts cost little, so there are several.
    """
    known = priced & ~np.isnan(values)
    moved = np.flatnonzero((known[1:-1] & (values[1:-1] != values[:-2])).any(axis=1)) + 1
    filled = np.flatnonzero((known[:-1] & np.isnan(x[:-1]) & ~np.isnan(x[1:])).any(axis=1))
    late = moved[len(moved) * 3 // 4] if len(moved) else len(values) - 2
    last_bars = {late, *moved[:_EARLY_CUTS], *filled[:1], *filled[-1:]}
    return sorted((int(bar) + 1 for bar in last_bars if bar >= 0), reverse=True)
