"""What is wrong with a panel of prices, or looks it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from netedge.core.arrays import Bools, Floats, Ints, last_true
from netedge.data.adjust import previous
from netedge.data.panel import DAY, HALT_BARS, Panel

_SPLITS = np.array([2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
_SPLIT_MOVES = np.log([2 / 3, *(1 / _SPLITS), *_SPLITS])
_TICK, _JUMP = 0.15, 0.4  # the least size of each, as a log return
_LEAST_BAD_PRINT = {"open": _TICK, "high": _JUMP, "low": _JUMP}
_FAR_FILL = 0.08  # from the closes on both sides
_FLASH_SYMBOLS, _ABSURD = 3, np.log(3)
_UNUSUAL = 12  # times the symbol's median move
_AROUND, _STANDS_OUT = 5, 8  # bars on each side, and times their median move
_STALE_BARS = 5
_ROUNDING = 1e-4
_SURVIVOR_SYMBOLS, _SURVIVOR_YEARS, _SURVIVOR_CHANCE = 10, 3, 1e-4

_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class PriceIssue:
    kind: str
    is_fault: bool
    """Whether a backtest would be wrong. Otherwise the data may be right, and is worth a look."""
    title: str
    advice: str
    bars: Ints
    """Where each case is, the worst first."""
    columns: Ints
    """-1 for a case that concerns a whole bar."""
    sizes: Floats
    measure: str
    """A format for a size."""

    def only(self, kept: Bools) -> PriceIssue:
        return replace(
            self, bars=self.bars[kept], columns=self.columns[kept], sizes=self.sizes[kept]
        )

    def cases(self, panel: Panel, most: int) -> list[dict[str, str | None]]:
        return [
            {
                "timestamp": panel.when(bar),
                "symbol": panel.symbols[column] if column >= 0 else None,
                "detail": self.measure.format(size),
            }
            for bar, column, size in zip(self.bars[:most], self.columns, self.sizes, strict=False)
        ]


_KINDS = {
    "unadjusted_split": (
        True,
        "Jumps that look like unadjusted splits",
        "Use adjusted closes, or add a split column with each ratio.",
        "{:+.1%}",
    ),
    "bad_tick": (
        True,
        "Spikes that the next price undoes, like bad ticks",
        "Correct those prices, or remove their rows to leave a gap.",
        "{:+.1%}",
    ),
    "bad_open_high_or_low": (
        True,
        "Opens, highs or lows far from the closes on both sides, like bad ticks",
        "Orders and stops are filled at these prices. Correct them, or leave their cells empty.",
        "{:+.1%}",
    ),
    "impossible_ohlc": (
        True,
        "Impossible bars, with a price outside their high and low",
        "Fills at the open, and features of range, use these prices. Correct them.",
        "{:.2%} outside",
    ),
    "jump": (
        False,
        "Very large moves",
        "They may be real, or a spin-off, a reused ticker or a change of unit.",
        "{:+.1%}",
    ),
    "thin_bar": (
        False,
        "Near-empty dates, with under half of the live symbols priced",
        "Nothing is decided or filled on them. Remove stray rows, or fill in the others.",
        "{:,.0f} priced",
    ),
    "thin_start": (
        False,
        "A start with hardly any symbols",
        "A portfolio of those few says little. Set data.start to that date.",
        "fills up, after {:,.0f} bars",
    ),
    "missing_dates": (
        False,
        "Stretches with no bar at all",
        "If the market was open then, one return stands for the whole stretch.",
        "after {:,.0f} times the usual step",
    ),
    "gap": (
        False,
        "Gaps in a symbol's prices",
        "A holding keeps its last value through a gap, and cannot be traded.",
        "{:,.0f} missing",
    ),
    "stale": (
        False,
        f"Stale prices, unchanged for {_STALE_BARS} bars or more",
        "Prices that were carried forward understate risk, and could not be traded at.",
        "unchanged for {:,.0f} bars",
    ),
    "zero_volume": (
        False,
        "Symbols with bars of zero volume",
        "Nothing traded at those prices. universe.where: volume > 0 leaves them out.",
        "the first of {:,.0f}",
    ),
    "survivors_only": (
        False,
        "No symbol's prices ever end",
        "This looks like a list of survivors. Without those that closed or failed, results are "
        "too good.",
        "",
    ),
}


def cheap_findings(panel: Panel) -> list[PriceIssue]:
    """Those that every run looks for."""
    return [*_moves(panel), *_bad_prints(panel), *_impossible_bars(panel), *_survivors(panel)]


def all_findings(panel: Panel) -> list[PriceIssue]:
    others = (_thin_bars, _missing_dates, _gaps, _stale, _zero_volume)
    found = [*cheap_findings(panel), *(finding for find in others for finding in find(panel))]
    return sorted(found, key=lambda finding: list(_KINDS).index(finding.kind))


def _found(
    kind: str, bars: Ints, columns: Ints | None, sizes: Floats | Ints, worst: Floats | None = None
) -> Iterator[PriceIssue]:
    if len(bars):
        is_fault, title, advice, measure = _KINDS[kind]
        order = np.lexsort((bars, -(sizes if worst is None else worst)))
        columns = np.full(len(bars), -1) if columns is None else columns
        cases = bars[order], columns[order], sizes[order].astype(float)
        yield PriceIssue(kind, is_fault, title, advice, *cases, measure)


def _moves(panel: Panel) -> Iterator[PriceIssue]:
    """Moves that are large, both outright and for their symbol."""
    growth = previous(panel.close)
    np.divide(panel.close, growth, out=growth)
    large = (growth > np.exp(_TICK)) | (growth < np.exp(-_TICK))
    found: dict[str, list[tuple[int, int]]] = {"unadjusted_split": [], "bad_tick": [], "jump": []}
    for column in np.flatnonzero(large.any(axis=0)):
        for kind, bars in _moves_of(panel, int(column)).items():
            found[kind] += [(bar, int(column)) for bar in bars]
    for kind, cells in found.items():
        bars, columns = np.array(cells, np.int64).reshape(-1, 2).T
        ratios = growth[bars, columns]
        yield from _found(kind, bars, columns, ratios - 1, np.abs(np.log(ratios)))


def _moves_of(panel: Panel, column: int) -> dict[str, Ints]:
    own = np.flatnonzero(panel.priced[:, column])
    close = panel.close[own, column]
    moves = np.diff(np.log(close))
    sizes, apart = np.abs(moves), np.diff(own)
    usual = np.median(sizes[sizes > 0])
    at = np.flatnonzero((sizes > _TICK) & (sizes > _UNUSUAL * usual * np.sqrt(apart)))
    bars, move, size = own[at + 1], moves[at], sizes[at]
    # A cause is named only for a move from one day to the next that stands out from those around
    # it: in a crash, or over a month, anything can happen.
    around = sliding_window_view(np.pad(sizes, _AROUND, constant_values=usual), 2 * _AROUND + 1)
    sudden = size > _STANDS_OUT * np.median(around[at], axis=1)
    sudden &= (apart[at] <= HALT_BARS) & (panel.spacing < 4 * DAY)
    tick = sudden & (np.abs(move + np.append(moves, 0)[at + 1]) < 0.15 * size)
    undoing = np.isin(at - 1, at[tick])

    nearest = _SPLIT_MOVES[np.abs(move[:, None] - _SPLIT_MOVES).argmin(axis=1)]
    leeway = np.clip(6 * usual, 0.04, 0.08)
    like_split = np.abs(move - nearest) < leeway
    # Three for two is as large as a bad day's fall, so the open must show that ratio too.
    opens = panel.fields["open"][bars, column] if "open" in panel.fields else np.zeros(len(at))
    closely = np.abs(np.array([opens / close[at], np.exp(move)]) * 1.5 - 1).max(axis=0) < leeway / 3
    split = sudden & like_split & ((size > 0.5) | closely) & ~tick & ~undoing
    if "open" in panel.fields:  # a split happens overnight, and a real move often within the bar
        split &= ~(np.abs(np.log(np.where(opens > 0, opens, np.nan) / close[at])) < size / 2)
    days = panel.timestamps[own].astype("datetime64[D]")
    # What trades on Saturdays and on Sundays is a coin or a currency, and has no splits.
    always_open = all(np.is_busday(days, weekmask=day).mean() > 0.07 for day in ("Sat", "Sun"))
    split &= (days[at] != days[at + 1]) & (not always_open)
    jump = ((size > _JUMP) | (like_split & sudden)) & ~tick & ~undoing & ~split
    return {"unadjusted_split": bars[split], "bad_tick": bars[tick & ~undoing], "jump": bars[jump]}


def _bad_prints(panel: Panel) -> Iterator[PriceIssue]:
    """Opens, highs and lows that neither the close before nor the bar's own bears out."""
    names = [name for name in _LEAST_BAD_PRINT if name in panel.fields]
    worst: dict[tuple[int, int], float] = {}
    for name in names if panel.spacing < 4 * DAY else names[: "open" in names]:
        grid, least = panel.fields[name], np.exp(_LEAST_BAD_PRINT[name])
        far = (grid > panel.close * least) | ((grid * least < panel.close) & (grid > 0))
        for column in np.flatnonzero(far.any(axis=0)):
            own = np.flatnonzero(panel.priced[:, column])
            level, at = np.log(panel.close[own, column]), np.flatnonzero(far[own, column])
            sizes = np.abs(np.diff(level, prepend=level[0]))
            here, before = np.log(grid[own[at], column]) - level[[at, np.maximum(at - 1, 0)]]
            away = np.minimum(np.abs(here), np.abs(before)) * (here * before > 0)
            # In a crash, where the closes are wild too, anything can print.
            around = sliding_window_view(np.pad(sizes, _AROUND, "reflect"), 2 * _AROUND + 1)
            wild = np.maximum(_STANDS_OUT * np.median(around[at], axis=1), 2 * sizes[at])
            bad = away > np.maximum(wild, max(np.log(least), _UNUSUAL * np.median(sizes)))
            for bar, size in zip(own[at[bad]], here[bad], strict=True):
                worst.setdefault((int(bar), int(column)), float(size))
    bars, columns = np.array(list(worst), np.int64).reshape(-1, 2).T
    sizes = np.array(list(worst.values()))
    # Several falls at once are a flash crash, whose prints are real unless they are absurd.
    kept = (np.bincount(bars, sizes < 0)[bars] < _FLASH_SYMBOLS) | (sizes > 0) | (sizes < -_ABSURD)
    bars, columns, sizes = bars[kept], columns[kept], sizes[kept]
    yield from _found("bad_open_high_or_low", bars, columns, np.expm1(sizes), np.abs(sizes))


def far_fills(panel: Panel, bars: Ints, columns: Ints, prices: Floats) -> Iterator[PriceIssue]:
    """Fills at spikes too small to be called faults unless they are traded, or in a flash crash."""
    closes = panel.close[bars, columns], panel.close[np.maximum(bars - 1, 0), columns]
    sizes = np.log(prices / prices.clip(np.fmin(*closes), np.fmax(*closes)))
    far = np.abs(sizes) > _FAR_FILL
    for column in np.unique(columns[far]):
        moves = np.abs(np.diff(np.log(panel.close[panel.priced[:, column], column])))
        far &= (columns != column) | (np.abs(sizes) > _UNUSUAL * np.median(moves))
    yield from _found("bad_open_high_or_low", bars[far], columns[far], np.expm1(sizes[far]))


def _impossible_bars(panel: Panel) -> Iterator[PriceIssue]:
    fields = [panel.fields[name] for name in ("open", "high", "low") if name in panel.fields]
    high, low = panel.fields.get("high"), panel.fields.get("low")
    bad = np.zeros(panel.close.shape, bool)
    for grid in fields:
        bad |= grid <= 0
    for grid in [panel.close, *fields]:
        if high is not None and grid is not high:
            bad |= grid > high
        if low is not None and grid is not low:
            bad |= grid < low
    bars, columns = np.nonzero(bad)
    close = panel.close[bars, columns]
    prices = np.array([close, *(grid[bars, columns] for grid in fields)])
    outside = (np.nanmin(prices, axis=0) <= 0).astype(float)
    if high is not None:
        outside = np.fmax(outside, (np.nanmax(prices, axis=0) - high[bars, columns]) / close)
    if low is not None:
        outside = np.fmax(outside, (low[bars, columns] - np.nanmin(prices, axis=0)) / close)
    real = outside > _ROUNDING
    yield from _found("impossible_ohlc", bars[real], columns[real], outside[real])


def survivors_until(panel: Panel, chosen: Bools) -> int | None:
    """The bar before which many chosen symbols go for years with no ending, if that is suspect.

    It is, where none ever ends; or where so many end later that the list must have been drawn up
    on that bar, and filled in backwards.
    """
    ends = panel.last_priced[chosen & panel.ended]
    bar = int(ends.min(initial=panel.n_bars))
    years = (panel.timestamps[min(bar, panel.n_bars - 1)] - panel.timestamps[0]) / (365 * DAY)
    if np.count_nonzero(chosen) < _SURVIVOR_SYMBOLS or years < _SURVIVOR_YEARS:
        return None
    alive = np.count_nonzero(panel.priced & chosen, axis=1)
    chance = (alive[bar:].sum() / alive.sum()) ** len(ends)  # that all endings come so late
    return bar if not ends.size or chance < _SURVIVOR_CHANCE else None


def _survivors(panel: Panel) -> Iterator[PriceIssue]:
    if survivors_until(panel, np.ones(len(panel.symbols), bool)) == panel.n_bars:
        is_fault, title, advice, measure = _KINDS["survivors_only"]
        yield PriceIssue(
            "survivors_only", is_fault, title, advice, _NONE, _NONE, np.zeros(0), measure
        )


def _thin_bars(panel: Panel) -> Iterator[PriceIssue]:
    priced = panel.priced.sum(axis=1, dtype=np.float64)
    bars = np.flatnonzero(panel.thin)
    yield from _found("thin_bar", bars, None, priced[bars], -priced[bars])
    # Before most symbols have their first price, few are live, and so no bar is thin.
    if early := int((20 * priced >= np.median(priced)).argmax()):
        yield from _found("thin_start", np.array([early]), None, np.array([early]))


def _missing_dates(panel: Panel) -> Iterator[PriceIssue]:
    """Longer than a market's weekends and holidays; where it never shuts, any missing bar."""
    gaps = np.diff(panel.timestamps)
    if panel.spacing >= 4 * DAY:
        longest = panel.spacing * 1.6
    elif len(gaps) > 20 and (gaps > panel.spacing).mean() < 0.1 * (panel.spacing / DAY):
        longest = panel.spacing
    else:
        longest = 5 * DAY
    bars = np.flatnonzero(gaps > longest)
    yield from _found("missing_dates", bars + 1, None, gaps[bars] / panel.spacing)


def _runs(mask: Bools) -> tuple[Ints, Ints, Ints]:
    """The first bar, the column and the length of each run of true cells."""
    edges = np.diff(mask.T, axis=1, prepend=False, append=False)
    columns, bars = np.nonzero(edges)
    return bars[::2], columns[::2], bars[1::2] - bars[::2]


def _gaps(panel: Panel) -> Iterator[PriceIssue]:
    """Thin bars are left out, since they have a finding of their own."""
    full = np.flatnonzero(~panel.thin)
    alive = (last_true(panel.priced[full]) >= 0) & (full[:, None] < panel.last_priced)
    rows, columns, lengths = _runs(alive & ~panel.priced[full])
    yield from _found("gap", full[rows], columns, lengths)


def _stale(panel: Panel) -> Iterator[PriceIssue]:
    close = panel.fields["raw_close"]
    bars, columns, repeats = _runs(close[1:] == close[:-1])
    # Within a day, a price often stands still for a while.
    least = _STALE_BARS * max(1, min(DAY / panel.spacing / 4, 100))
    long = repeats >= least
    yield from _found("stale", bars[long], columns[long], repeats[long])


def _zero_volume(panel: Panel) -> Iterator[PriceIssue]:
    if "volume" in panel.fields:
        idle = panel.fields["volume"] <= 0
        columns = np.flatnonzero(idle.any(axis=0))
        yield from _found(
            "zero_volume", idle.argmax(axis=0)[columns], columns, idle.sum(axis=0)[columns]
        )
