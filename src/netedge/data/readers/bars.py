"""Know a bar's columns by their numbers, whatever they are called.

The high and the low bound the open and the close, and are about one move apart. The open is the
one near the close before it. Volume is unlike them all.
"""

from collections.abc import Mapping
from itertools import permutations, product

import numpy as np

from netedge.core.arrays import Floats
from netedge.data.readers.names import is_ticker, meaning

type Series = Mapping[str, Floats]
"""One symbol's columns, in order of time."""

MOST_COLUMNS = 24
_NEARLY_ALL = 0.97  # real files have a few bars that break their bounds
_ENOUGH_BARS = 20
_WIDEST_RANGE = 8  # in moves; a random walk's bar spans about 2


def find_bar(series: Series) -> dict[str, str]:
    """Our name for each column of the bar. It has no `close` if only the bounds are plain.

    A column that already has one of our names keeps it.
    """

    def candidates(role: str) -> list[str]:
        named = ("open", "high", "low", "close", "adj_close", "volume")
        return [role] if role in series else [name for name in series if name not in named]

    bounds = []
    for high, low in product(candidates("high"), candidates("low")):
        inside = [n for n in series if n not in (high, low) and _is_inside(series, n, high, low)]
        if inside:
            bounds.append((len(inside) < 2, _mean(series[high] - series[low]), high, low, inside))
    if not bounds:
        return {}
    *_, high, low, inside = min(bounds)
    bar = {"high": high, "low": low}

    def is_likely(opening: str, closing: str) -> bool:
        """A few rows can pass for a bar by chance, so their columns must be in the usual order."""
        middle = (series[high] + series[low]) / 2
        if _mean(abs(series[opening] - middle)) < 0.6 * _mean(abs(series[closing] - middle)):
            return False  # an average price keeps to the middle of the bar, as no open does
        order = [name for name in series if name in (opening, high, low, closing)]
        return len(series[high]) >= _ENOUGH_BARS or order == [opening, high, low, closing]

    gaps = {
        (a, b): _mean(np.abs(series[a][1:] - series[b][:-1])) for a, b in permutations(inside, 2)
    }
    pairs = [
        (a, b)
        for a, b in sorted(gaps, key=gaps.__getitem__)
        if a in candidates("open") and b in candidates("close")
        if meaning(a) == "open" or (gaps[a, b] < 0.85 * gaps[b, a] and is_likely(a, b))
    ]
    if not pairs:
        return bar
    bar["open"], bar["close"] = pairs[0]
    close = series[bar["close"]]
    free = [name for name in candidates("volume") if name not in bar.values()]
    counts = [name for name in free if is_like_volume(series[name], 3 * _move(close))]
    bar |= {"volume": shares_traded(series, bar["close"]) or counts[0]} if counts else {}
    if "close" not in series and "adj_close" not in series:
        adjusted = [name for name in free if _is_adjusted(series[name], close)]
        bar |= {"adj_close": adjusted[0]} if adjusted else {}
    return bar


def shares_traded(series: Series, close: str) -> str | None:
    """The column that, times the price, gives another: the money that was traded."""
    price = series[close]
    counts = [name for name in series if is_like_volume(series[name], 3 * _move(price))]
    pairs = [
        p for p in permutations(counts, 2) if _is_near(series[p[1]], series[p[0]] * price, 0.05)
    ]
    # At a price near 1, either could be the other.
    return pairs[0][0] if len(pairs) == 1 else None


def move_as_one(first: Floats, second: Floats) -> bool:
    """As a bid does with its ask, or a fund's price with its assets."""
    ours, theirs = (np.diff(np.log(np.where(x > 0, x, np.nan))) for x in (first, second))
    usual = _mean(abs(ours - _mean(ours)))
    return usual > 1e-4 and _mean(abs(ours - theirs)) < 0.05 * usual


def is_like_volume(values: Floats, least_move: float = 0.0) -> bool:
    """Never negative, and it jumps about as no price does."""
    return not (values < 0).any() and _move(values) > max(least_move, 0.1)


def is_like_price(values: Floats) -> bool:
    return not (values <= 0).any() and _move(values) < 0.1


def _is_inside(series: Series, name: str, high: str, low: str) -> bool:
    """Four symbols can keep their order too, but not for long while they stay so close."""
    value, top, bottom = series[name], series[high], series[low]
    known = ~np.isnan(value + top + bottom) & (bottom > 0)
    is_named = meaning(high) == "high" and meaning(low) == "low"
    least = 1 if is_named else 30 if is_ticker(high) and is_ticker(low) else 3
    if known.sum() < least or not (top > bottom).any():
        return False
    is_wide = _mean((top - bottom)[known]) > _WIDEST_RANGE * _mean(np.abs(np.diff(value[known])))
    return not is_wide and _mean(((bottom <= value) & (value <= top))[known] * 1.0) >= _NEARLY_ALL


def _is_adjusted(values: Floats, close: Floats) -> bool:
    """It moves with the close on all but a few bars, and meets it at one end."""
    ratio = (values / close)[(values > 0) & (close > 0)]
    return _is_near(ratio[1:], ratio[:-1], 2e-4) and bool((abs(ratio[[0, -1]] - 1) < 0.1).any())


def _is_near(values: Floats, others: Floats, within: float) -> bool:
    return _mean((np.abs(values - others) <= within * others).astype(float)) > 0.8


def _move(values: Floats) -> float:
    return _mean(np.abs(np.diff(np.log(values[values > 0]))))


def _mean(values: Floats) -> float:
    values = values[np.isfinite(values)]
    return float(values.mean()) if values.size else np.nan
