"""A slow, plain account to check the engine against. It shares no code with it.

Prices are (bars, symbols) arrays, and a side is 1 for a long and -1 for a short.
"""

import math
from dataclasses import dataclass, field

import numpy as np

NEVER = math.inf


@dataclass
class Bars:
    open: np.ndarray
    high: np.ndarray
    low: np.ndarray
    close: np.ndarray
    volume: np.ndarray


@dataclass
class Strategy:
    """Entries and exits by side, or else `weights`, which has a row at each rebalance."""

    entry: dict = field(default_factory=dict)
    exit: dict = field(default_factory=dict)
    score: np.ndarray | None = None
    weights: dict | None = None
    n: int = 1
    gross: float = 1.0
    size: np.ndarray | float | None = None
    limit: np.ndarray | None = None
    stop_entry: np.ndarray | None = None
    good_for: int = 1
    stop_loss: np.ndarray | float | None = None
    trailing_stop: np.ndarray | float | None = None
    take_profit: np.ndarray | float | None = None
    max_hold: float = NEVER
    cooldown: int = 0


@dataclass
class Terms:
    capital: float = 10_000
    fill: str = "next_open"
    stops: str = "intrabar"
    lot: float | None = None
    bps: float = 0
    per_share: float = 0
    min_commission: float = 0
    borrow_per_bar: float = 0
    deposits: dict = field(default_factory=dict)


@dataclass(eq=False)
class Order:
    symbol: int
    weight: float
    reason: str
    stops: dict = field(default_factory=dict)
    price: float | None = None
    last_bar: int = 0


@dataclass
class Position:
    shares: float
    entry: float
    best: float
    stops: dict
    closes_held: int = 0
    leaving: str | None = None

    @property
    def side(self):
        return 1 if self.shares > 0 else -1

    def stop(self):
        """The nearer of its stops, and that one's name."""
        bases = {"stop_loss": self.entry, "trailing_stop": self.best}
        levels = [
            (base * (1 - self.side * self.stops[name]), name)
            for name, base in bases.items()
            if name in self.stops
        ]
        return max(levels, key=lambda one: self.side * one[0], default=(-self.side * NEVER, ""))

    def target(self):
        return self.entry * (1 + self.side * self.stops.get("take_profit", NEVER))


def at(value, bar, symbol):
    return value if np.isscalar(value) else value[bar, symbol]


class Reference:
    """`fills` has (bar, symbol, shares, price, fees, reason), and `equities` each close's."""

    def __init__(self, bars: Bars, strategy: Strategy, terms: Terms):
        self.bars, self.strategy, self.terms = bars, strategy, terms
        self.cash, self.held, self.mark = terms.capital, {}, {}
        self.orders, self.resting, self.stopped = [], [], {}
        self.fills, self.equities, self.cashes = [], [], []
        self.last = len(bars.close) - 1
        for bar in range(self.last + 1):
            self.bar = bar
            self.step()

    def step(self):
        bar, terms = self.bar, self.terms
        self.cash_in_endings()
        self.mark_at(self.bars.open)
        if terms.fill == "next_open":
            self.fill_orders()
        if terms.stops == "intrabar":
            self.stop_at_the_open()
        entered = self.fill_resting()
        if terms.stops == "intrabar":
            self.stop_within_the_bar(entered)
        self.mark_at(self.bars.close)
        self.age_positions(entered)
        self.cash -= terms.borrow_per_bar * sum(max(-self.value(s), 0) for s in self.held)
        if terms.fill == "next_close" and bar < self.last:
            self.fill_orders()
        self.cash += terms.deposits.get(bar, 0)
        if bar == self.last:
            for symbol in list(self.held):
                self.close(symbol, self.mark[symbol], "end")
        elif bar + 1 < self.last or terms.fill != "next_close":  # or it would fill too late
            self.decide()
            if terms.fill == "same_close":
                self.fill_orders()
        self.equities.append(self.equity())
        self.cashes.append(self.cash)

    # The books

    def shares(self, symbol):
        return self.held[symbol].shares if symbol in self.held else 0

    def value(self, symbol):
        return self.shares(symbol) * self.mark[symbol]

    def equity(self):
        return self.cash + sum(map(self.value, self.held))

    def mark_at(self, prices):
        self.mark |= {s: price for s, price in enumerate(prices[self.bar]) if price > 0}

    def trades_now(self, symbol):
        return self.bars.close[self.bar, symbol] > 0 and self.bars.volume[self.bar, symbol] > 0

    def fee(self, shares, price):
        terms, shares = self.terms, abs(shares)
        commission = max(terms.per_share * shares, terms.min_commission)
        return shares * price * terms.bps / 1e4 + commission if shares else 0

    def trade(self, symbol, shares, price, reason, stops=None):
        if not shares:
            return
        fee = 0 if reason == "delisting" else self.fee(shares, price)
        self.cash -= shares * price + fee
        self.fills.append((self.bar, symbol, shares, price, fee, reason))
        before = self.shares(symbol)
        after = before + shares
        if after == 0:
            del self.held[symbol]
        elif before * after > 0:
            self.held[symbol].shares = after
        else:
            self.held[symbol] = Position(after, price, price, stops)

    def close(self, symbol, price, reason):
        self.trade(symbol, -self.shares(symbol), price, reason)

    def has_ended(self, symbol):
        """A symbol that is unpriced only within the last five bars is halted, not ended."""
        priced = np.flatnonzero(self.bars.close[:, symbol] > 0)
        return priced[-1] < min(self.bar, self.last - 5)

    def cash_in_endings(self):
        for symbol in filter(self.has_ended, list(self.held)):
            self.close(symbol, self.mark[symbol], "delisting")
        self.resting = [order for order in self.resting if not self.has_ended(order.symbol)]

    # Filling orders

    def fill_orders(self):
        orders, self.orders = self.orders, []
        size = self.size_entries if self.strategy.weights is None else self.size_portfolio
        self.fill(
            [order for order in orders if self.trades_now(order.symbol)], size, self.mark, orders
        )

    def fill(self, orders, size, prices, ordered=()):
        """Weights are shares of what is left once the trades that they ask for are paid for."""

        def fees():
            return sum(self.fee(shares, prices[symbol]) for symbol, shares in trades.items())

        trades = {}
        for _ in range(20):
            values = size(orders, self.equity() - fees(), ordered)
            trades = {s: value / prices[s] - self.shares(s) for s, value in values.items()}
        if lot := self.terms.lot:
            trades = {
                s: self.in_lots(self.shares(s) + n) - self.shares(s) for s, n in trades.items()
            }
            for symbol in reversed(trades if self.strategy.gross <= 1 else {}):
                while trades[symbol] > max(-self.shares(symbol), 0) and self.cash < fees() + sum(
                    shares * prices[s] for s, shares in trades.items()
                ):
                    trades[symbol] -= lot
        for order in orders:
            symbol = order.symbol
            self.trade(symbol, trades[symbol], prices[symbol], order.reason, order.stops)

    def in_lots(self, shares):
        return math.trunc(round(shares / self.terms.lot, 9)) * self.terms.lot

    def size_entries(self, orders, equity, _):
        """Each in turn gets what room there is within `gross`."""
        staying = self.held.keys() - {order.symbol for order in orders}
        room, values = self.strategy.gross * equity - sum(abs(self.value(s)) for s in staying), {}
        for order in orders:
            value = min(abs(order.weight) * equity, room) if room > 1e-6 else 0
            values[order.symbol] = math.copysign(value, order.weight)
            room -= value
        return values

    def size_portfolio(self, orders, equity, ordered):
        """What cannot be traded stays, and the rest shrink to keep the intended exposure."""
        intended = sum(abs(order.weight) for order in ordered) * equity
        stuck = sum(abs(self.value(o.symbol)) for o in ordered if not self.trades_now(o.symbol))
        wanted = sum(abs(order.weight) for order in orders) * equity
        scale = min(1, max(intended - stuck, 0) / wanted) if wanted else 1
        return {order.symbol: order.weight * scale * equity for order in orders}

    def fill_resting(self):
        """Gives the symbols that were entered after the open, and by which kind of order."""
        entered, reached, prices = {}, [], {}
        for order in self.resting:
            symbol, side = order.symbol, math.copysign(1, order.weight)
            if not self.trades_now(symbol) or symbol in self.held:
                continue
            opened, worst, best = self.prices(symbol, side)
            if order.reason == "limit":
                gapped = side * opened < side * order.price
                is_reached = side * worst < side * order.price
            else:
                gapped = side * opened >= side * order.price
                is_reached = side * best >= side * order.price
            if is_reached:
                reached.append(order)
                prices[symbol] = opened if gapped else order.price
                entered[symbol] = None if gapped else order.reason
        self.fill(reached, self.size_entries, prices)
        self.resting = [o for o in self.resting if o.last_bar > self.bar and o not in reached]
        return entered

    # Stops

    def prices(self, symbol, side):
        """The bar's open, and its worst and best price for that side."""
        cell = self.bar, symbol
        return self.bars.open[cell], *(self.bars.low[cell], self.bars.high[cell])[:: int(side)]

    def stop_out(self, symbol, price, reason):
        """An order from before the stop does not buy the position back."""
        side = self.held[symbol].side
        self.close(symbol, price, reason)
        self.stopped[symbol] = side, self.bar + self.strategy.cooldown
        for order in self.orders:
            if order.symbol == symbol and order.weight * side > 0:
                order.weight = 0

    def stop_at_the_open(self):
        for symbol, position in list(self.held.items()):
            side, opened, (stop, name) = position.side, self.mark[symbol], position.stop()
            if not self.trades_now(symbol):
                continue
            if side * opened <= side * stop:
                self.stop_out(symbol, opened, name)
            elif side * opened > side * position.target():
                self.stop_out(symbol, opened, "take_profit")

    def stop_within_the_bar(self, entered):
        for symbol, position in list(self.held.items()):
            if not self.trades_now(symbol):
                continue
            side, (stop, name) = position.side, position.stop()
            _, worst, best = self.prices(symbol, side)
            if entered.get(symbol) == "limit":  # the best price may have come before the fill
                best = self.bars.close[self.bar, symbol]
            if side * worst <= side * stop:
                self.stop_out(symbol, stop, name)
            elif side * best > side * position.target():
                self.stop_out(symbol, position.target(), "take_profit")

    def age_positions(self, entered):
        for symbol, position in self.held.items():
            position.closes_held += 1
            side, best = position.side, self.mark[symbol]
            if self.terms.stops == "intrabar" and not self.trades_now(symbol):
                continue
            if self.terms.stops == "intrabar" and entered.get(symbol) != "limit":
                best = self.prices(symbol, side)[2]
            position.best = side * max(side * position.best, side * best)

    def stop_at_the_close(self, symbol):
        position, close = self.held[symbol], self.mark[symbol]
        side, (stop, name) = position.side, position.stop()
        if self.terms.stops == "close" and side * close <= side * stop:
            loss = 1 - side * position.stops.get("stop_loss", NEVER)
            return "stop_loss" if side * close <= side * position.entry * loss else name
        if self.terms.stops == "close" and side * close >= side * position.target():
            return "take_profit"
        return "max_hold" if position.closes_held >= self.strategy.max_hold else None

    # Deciding

    def stops_for(self, symbol):
        names = "stop_loss", "trailing_stop", "take_profit"
        given = {name: getattr(self.strategy, name) for name in names}
        return {name: at(x, self.bar, symbol) for name, x in given.items() if x is not None}

    def may_open(self, order):
        side, until = self.stopped.get(order.symbol, (0, 0))
        is_cooling = order.weight * side > 0 and self.bar < until
        return not is_cooling and not np.isnan([order.weight, *order.stops.values()]).any()

    def decide(self):
        """An exit is ordered at every close until it is filled. A reversal takes its place."""
        priced = np.flatnonzero(self.bars.close[self.bar] > 0).tolist()
        for symbol, position in self.held.items():
            if not position.leaving and (reason := self.stop_at_the_close(symbol)):
                position.leaving = reason
                self.stopped[symbol] = position.side, self.bar + self.strategy.cooldown + 1
            if symbol in priced and self.holds(self.strategy.exit, position.side, symbol):
                position.leaving = position.leaving or "exit"
        decide = self.decide_entries if self.strategy.weights is None else self.decide_weights
        orders = {s: Order(s, 0, p.leaving) for s, p in self.held.items() if p.leaving}
        for order in decide(priced):
            if order.price is None:
                if order.reason == "entry":  # which queues by its score
                    orders.pop(order.symbol, None)
                orders[order.symbol] = order
            else:
                self.resting.append(order)
        self.orders = list(orders.values())

    def holds(self, conditions, side, symbol):
        return side in conditions and conditions[side][self.bar, symbol]

    def decide_weights(self, priced):
        for symbol in priced if self.bar in self.strategy.weights else ():
            weight = self.strategy.weights[self.bar][symbol]
            order, held = (
                Order(symbol, weight, "rebalance", self.stops_for(symbol)),
                self.shares(symbol),
            )
            if held and self.held[symbol].leaving and weight * held >= 0:
                continue
            if weight * held <= 0 and not self.may_open(order):
                order.weight = 0
            yield order

    def decide_entries(self, priced):
        strategy, bar = self.strategy, self.bar
        busy = {symbol for symbol, position in self.held.items() if not position.leaving}
        busy |= {order.symbol for order in self.resting}
        for symbol in sorted(priced, key=lambda symbol: -strategy.score[bar, symbol]):
            side = sum(
                side
                for side in (1, -1)
                if self.holds(strategy.entry, side, symbol)
                and not self.holds(strategy.exit, side, symbol)
            )
            if (
                not side
                or len(busy) >= strategy.n
                or symbol in busy
                or side * self.shares(symbol) > 0
            ):
                continue
            size = at(1 / strategy.n if strategy.size is None else strategy.size, bar, symbol)
            order = Order(symbol, side * size, "entry", self.stops_for(symbol))
            for kind in ("limit", "stop_entry"):
                if (levels := getattr(strategy, kind)) is not None:
                    order.reason, order.price = kind, levels[bar, symbol]
                    order.last_bar = bar + strategy.good_for
            if self.may_open(order):
                busy.add(symbol)
                yield order
