"""The loop of `forward_fill`. Compiled: see `filling.pxd`."""

import cython
import numpy as np
from numpy.typing import NDArray

if cython.compiled:
    from cython.cimports.libc.math import isnan
else:
    from math import isnan


def fill_gaps(values: NDArray[np.float64]) -> None:
    """In place, along the middle axis of (series, bars, symbols)."""
    with cython.nogil:
        for series in range(values.shape[0]):
            for bar in range(1, values.shape[1]):
                for symbol in range(values.shape[2]):
                    if isnan(values[series, bar, symbol]):
                        values[series, bar, symbol] = values[series, bar - 1, symbol]
