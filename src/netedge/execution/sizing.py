"""From the weights that orders ask for to the units that are traded.

Weights are shares of equity after the fill's costs, and the costs depend on what is traded, so the
two are solved together. Whole lots, and the cash that pays for them, come after that.
"""

import cython

from netedge.execution.account import Account
from netedge.execution.orders import Orders

if cython.compiled:
    from cython.cimports.libc.math import floor, isnan
else:
    from math import floor, isnan

    from netedge.execution.positions import sign

_DUST = 1e-13  # a trade of this share of equity is rounding
_WHOLE = 1e-9  # of a lot: 99.9999999999 shares are 100
_STEPS, _FREE_STEPS = 60, 8


def size(account: Account, orders: Orders, lot: float) -> float:
    """Set the units of the orders that have a price, and give their cost. 0 allows fractions."""
    equity, fees = account.equity, 0.0
    for step in range(_STEPS):
        slope = _set_units(account, orders, equity)
        fees = _cost(account, orders)
        spare = account.equity - fees - equity
        # A minimum commission can leave no exact answer. Then some cash is left over.
        if abs(spare) <= 1e-15 * account.equity or (step >= _FREE_STEPS and spare > 0):
            break
        equity = max(equity + spare / max(1 + slope * account.fees.flat_rate, 0.5), 0.0)
    if lot > 0:
        _round_to_lots(account, orders, lot)
        if not _asks_for_leverage(orders):
            _cut_to_cash(account, orders, lot)
        fees = _cost(account, orders)
    return fees


def _set_units(account: Account, orders: Orders, equity: float) -> float:
    """For this equity after costs. Gives how fast the value traded grows with it."""
    share = _share_with_room(account, orders, equity) if orders.keeps_gross else 1.0
    room = orders.gross * equity - _exposure_left_alone(account, orders)
    slope = 0.0
    for place in range(orders.count):
        symbol = orders.symbols[place]
        price, held = orders.price[symbol], account.positions.units[symbol]
        orders.units[symbol] = 0
        if isnan(price):
            continue
        value = share * orders.weight[symbol] * equity
        if orders.caps_gross:
            value = sign(value) * min(abs(value), room) if room > _WHOLE * equity else 0.0
            room -= abs(value)
        if value == 0:
            orders.units[symbol] = -held
        elif abs(value - held * price) > _DUST * equity:
            orders.units[symbol] = value / price - held
            slope += sign(orders.units[symbol]) * value / equity
    return slope


def _share_with_room(account: Account, orders: Orders, equity: float) -> float:
    """What cannot be sold takes room from the other targets, and what cannot be bought makes it."""
    excess = ordered = 0.0
    for place in range(orders.count):
        symbol = orders.symbols[place]
        target = abs(orders.weight[symbol]) * equity
        if isnan(orders.price[symbol]):
            excess += abs(account.positions.value(symbol)) - target
        else:
            ordered += target
    return 1 - min(excess / ordered, 1.0) if excess > 0 and ordered > 0 else 1.0


def _exposure_left_alone(account: Account, orders: Orders) -> float:
    exposure = 0.0
    for place in range(account.positions.count if orders.caps_gross else 0):
        symbol = account.positions.held[place]
        if not orders.reason[symbol] or isnan(orders.price[symbol]):
            exposure += abs(account.positions.value(symbol))
    return exposure


def _cost(account: Account, orders: Orders) -> float:
    fees = 0.0
    for place in range(orders.count):
        fees += _fee(account, orders, orders.symbols[place])
    return fees


def _fee(account: Account, orders: Orders, symbol: int) -> float:
    if orders.units[symbol] == 0:
        return 0.0
    price = orders.price[symbol]
    value = abs(orders.units[symbol]) * price
    return account.fees.of_trade(account.bar, symbol, value, price, account.at_close)


def _round_to_lots(account: Account, orders: Orders, lot: float) -> None:
    """No position ends up larger than it was asked to be. One that is closed is sold whole."""
    for place in range(orders.count):
        symbol = orders.symbols[place]
        held, units = account.positions.units[symbol], orders.units[symbol]
        side = sign(held + units)
        if units != 0 and side != 0:
            one_lot = lot * account.market.as_traded(account.bar, symbol)
            units = side * floor(side * units / one_lot + _WHOLE) * one_lot
            orders.units[symbol] = units if side * (held + units) > _WHOLE * one_lot else -held


def _asks_for_leverage(orders: Orders) -> bool:
    net = 0.0
    for place in range(orders.count):
        net += orders.weight[orders.symbols[place]]
    return orders.gross > 1 or (net > 1 + _WHOLE and not orders.caps_gross)


def _cut_to_cash(account: Account, orders: Orders, lot: float) -> None:
    """The last purchases give way first. A short is always covered."""
    cash = account.cash
    for place in range(orders.count):
        cash -= _outlay(account, orders, orders.symbols[place])
    for place in range(orders.count - 1, -1, -1):
        symbol = orders.symbols[place]
        least = max(-account.positions.units[symbol], 0.0)
        while cash < -_DUST * account.equity and orders.units[symbol] > least:
            one_lot = lot * account.market.as_traded(account.bar, symbol)
            lots = max(floor(-cash / (2 * one_lot * orders.price[symbol])), 1.0)
            fewer = orders.units[symbol] - lots * one_lot
            cash += _outlay(account, orders, symbol)
            orders.units[symbol] = fewer if fewer - least > _WHOLE * one_lot else least
            cash -= _outlay(account, orders, symbol)


def _outlay(account: Account, orders: Orders, symbol: int) -> float:
    if orders.units[symbol] == 0:
        return 0.0
    return float(orders.units[symbol] * orders.price[symbol] + _fee(account, orders, symbol))
