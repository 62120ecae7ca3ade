"""A second account, written the plain way: shares and cash, one bar at a time."""

import numpy as np


def account_by_hand(close, targets, *, fill, open_=None, rate=0.0, liquidate=True, scale=True):
    """`targets(bar)` gives weights (NaN leaves a symbol alone) or None. Returns gross, traded."""
    bars, symbols = close.shape
    scales = scale if callable(scale) else lambda bar: scale
    priced = ~np.isnan(close)
    last = np.array([np.flatnonzero(column).max() for column in priced.T])
    ends = bars - 1 - last > 5
    shares, price, cash, equity = np.zeros(symbols), np.ones(symbols), 1.0, 1.0
    gross, traded = np.zeros(bars), np.zeros(bars)

    def trade(bar, target):
        nonlocal shares, cash
        worth = cash + shares @ price
        before = shares * price / worth
        target = np.where(np.isnan(target), before, target)
        free = priced[bar]
        room, asked = np.abs(target).sum() - np.abs(before[~free]).sum(), np.abs(target[free]).sum()
        factor = min(max(room / asked, 0), 1) if scales(bar) and asked else 1
        after = np.where(free, target * factor, before)
        traded[bar] += np.abs(after - before).sum()
        shares, cash = after * worth / price, worth * (1 - after.sum())

    for bar in range(bars):
        cash *= 1 + rate
        gone = ends & (bar == last + 1)
        cash += shares[gone] @ price[gone]
        shares[gone] = 0
        order = targets(bar) if fill == "same_close" else targets(bar - 1) if bar else None
        if fill == "next_open" and order is not None:
            price = np.where(priced[bar], open_[bar], price)
            trade(bar, order)
        price = np.where(priced[bar], close[bar], price)
        if fill != "next_open" and order is not None and bar < bars - 1:
            trade(bar, order)
        gross[bar], equity = (cash + shares @ price) / equity - 1, cash + shares @ price
    if liquidate:
        traded[-1] += np.abs(shares * price).sum() / equity
    return gross, traded
