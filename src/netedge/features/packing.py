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
    first, count = np.zeros(priced.shape[1], np.int64), np.zeros(priced.shape[1], np.int64)
    latest = np.zeros(priced.shape[1], np.int64)
    rows = longest = 0
    with cython.nogil:
        for bar in range(priced.shape[0]):
            for symbol in range(priced.shape[1]):
                if not priced[bar, symbol]:
                    places[bar, symbol] = -1
                    continue
                if count[symbol] == 0 or times[bar] - latest[symbol] > longest_gap:
                    first[symbol], count[symbol] = rows * width, 0
                    rows += 1
                places[bar, symbol] = first[symbol] + count[symbol]
                count[symbol] += 1
                latest[symbol] = times[bar]
                if count[symbol] > longest:
                    longest += 1
    return rows, longest


def pack(grid: Floats, places: NDArray[np.int32], packed: Floats) -> None:
    with cython.nogil:
        for bar in range(places.shape[0]):
            for symbol in range(places.shape[1]):
                if places[bar, symbol] >= 0:
                    packed[places[bar, symbol]] = grid[bar, symbol]


def unpack(packed: Floats, places: NDArray[np.int32], grid: Floats) -> None:
    with cython.nogil:
        for bar in range(places.shape[0]):
            for symbol in range(places.shape[1]):
                place = places[bar, symbol]
                grid[bar, symbol] = packed[place] if place >= 0 else NAN


def unpack_cells(packed: Floats, places: NDArray[np.int32], starts: Ints, cells: Singles) -> None:
    """Each bar's values go one after another into `cells`, from that bar's entry in `starts`."""
    with cython.nogil:
        for bar in range(places.shape[0]):
            at = starts[bar]
            for symbol in range(places.shape[1]):
                if places[bar, symbol] >= 0:
                    cells[at] = packed[places[bar, symbol]]
                    if isinf(cells[at]):  # too large for single precision
                        cells[at] = NAN
                    at += 1
