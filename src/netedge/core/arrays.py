"""Array types, and the few array idioms that several stages need."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netedge.core.filling import fill_gaps

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Times = NDArray[np.datetime64]


def last_true(mask: Bools, axis: int = 0) -> NDArray[np.int32]:
    """The index of the latest true cell at or before each cell along `axis`; -1 before any."""
    shape = [1] * mask.ndim
    shape[axis] = -1
    index = np.arange(1, mask.shape[axis] + 1, dtype=np.int32).reshape(shape) * mask
    np.maximum.accumulate(index, axis=axis, out=index)
    index -= 1
    return index


def forward_fill(values: Floats, axis: int = 0) -> Floats:
    """Carry each value forward along `axis`, over those that are missing. It may not be a copy."""
    if not np.isnan(values).any():
        return values
    filled = np.array(values, float, order="C")
    fill_gaps(filled.reshape(math.prod(values.shape[:axis]), values.shape[axis], -1))
    return filled


def divide(top: Floats | float, bottom: Floats | float) -> Floats:
    """`top / bottom`, missing where that is not finite."""
    with np.errstate(all="ignore"):
        return finite(np.asarray(np.true_divide(top, bottom)))


def finite[Array: NDArray[Any]](values: Array) -> Array:
    """Turn infinities into missing values, in place."""
    np.copyto(values, np.nan, where=np.isinf(values))
    return values


def slices(length: int, size: int) -> Iterator[slice]:
    """Cut `range(length)` into pieces of `size`, and of one at the least."""
    size = max(size, 1)
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


def as_slice(bars: range) -> slice:
    """A range as an index that gives a view, where the range itself would copy."""
    return slice(bars.start, bars.stop)


def joined(parts: list[Floats]) -> Floats:
    """End to end on the last axis. One part is not copied."""
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
