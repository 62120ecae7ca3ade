"""The loops that move values between grids and packed rows. Compiled: see `packing.pxd`.

`places` is (bars, some symbols): where each cell is in the flat packed array, or -1.
"""

import cython
import numpy as np
from numpy.typing import NDArray

from netedge.core.arrays import Bools, Floats, Ints, Singles

if cython.compiled:
    from cython.cimports.libc.math import isinf
else:
    from math import isinf

NAN = float("nan")


def lay_out(
    priced: Bools, times: Ints, longest_gap: int, width: int, places: NDArray[np.int32]
) -> tuple[int, int]:
    """Fill `places`, for rows of `width`. A symbol gets a new row after each longer gap.

    Gives the number of rows, and the length of the longest.
    """
    first: Ints = np.zeros(priced.shape[1], np.int64)
    free: Ints = np.zeros(priced.shape[1], np.int64)
    expiry = np.full(priced.shape[1], times[0] - 1, np.int64)
    rows = longest = 0
    with cython.nogil:
        for bar in range(priced.shape[0]):
            now = times[bar]
            for symbol in range(priced.shape[1]):
                place = -1
                if priced[bar, symbol]:
                    place = free[symbol]
                    if now > expiry[symbol]:
                        longest = max(longest, place - first[symbol])
                        first[symbol] = place = rows * width
                        rows += 1
                    free[symbol], expiry[symbol] = place + 1, now + longest_gap
                places[bar, symbol] = place
    return rows, max(longest, int(np.subtract(free, first).max()))


def pack(grid: Floats, places: NDArray[np.int32], packed: Floats) -> None:
    with cython.nogil:
        for bar in range(places.shape[0]):
            for symbol in range(places.shape[1]):
                if places[bar, symbol] >= 0:
                    packed[places[bar, symbol]] = grid[bar, symbol]


def unpack(packed: Floats, places: NDArray[np.int32], wanted: Bools, grid: Floats) -> None:
    with cython.nogil:
        for bar in range(places.shape[0]):
            for symbol in range(places.shape[1]):
                place = places[bar, symbol]
                is_known = wanted[bar, symbol] and place >= 0
                grid[bar, symbol] = packed[place] if is_known else NAN


def unpack_cells(
    packed: Floats, places: NDArray[np.int32], wanted: Bools, starts: Ints, cells: Singles
) -> None:
    """Each bar's wanted values go one after another into `cells`, from its entry in `starts`."""
    with cython.nogil:
        for bar in range(places.shape[0]):
            at = starts[bar]
            for symbol in range(places.shape[1]):
                if wanted[bar, symbol]:
                    place = places[bar, symbol]
                    cells[at] = packed[place] if place >= 0 else NAN
                    if isinf(cells[at]):  # too large for single precision
                        cells[at] = NAN
                    at += 1
