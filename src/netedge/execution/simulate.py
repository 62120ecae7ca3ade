"""A batch of accounts that go through one window together, and ask one rule together.

A rule that does not read the book is asked for all of its decisions at once. One that does is asked
at each decision, once the loop has brought every account to that close. A tuned strategy is several
rules, which trade the same account in turn.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, Ints
from netedge.execution.account import SERIES, Account
from netedge.execution.broker import Broker
from netedge.execution.cost_model import CostModel
from netedge.execution.fees import Fees
from netedge.execution.loop import Loop, bring_to_close
from netedge.execution.market import Market
from netedge.execution.placing import EntryPlacer, Placer, SidePlacer, WeightPlacer
from netedge.execution.records import Records
from netedge.execution.terms import TERMS
from netedge.features.node import Node
from netedge.portfolio.answers import Entries, OrderTerms, Sides, Weights
from netedge.portfolio.python_rule import PythonRule
from netedge.portfolio.rule import Book, Decisions, Forecast, Rule, RuleEvents

_PLACERS: dict[type, Any] = {Weights: WeightPlacer, Sides: SidePlacer, Entries: EntryPlacer}


@dataclass(frozen=True, eq=False)
class AccountTerms:
    """How each account of a batch is run."""

    lot: float = 0.0
    """0 for any fraction of a share."""
    deposits: Floats | None = None
    """(the panel's bars,)"""
    holdings_every: int = 0
    """If above 0, each keeps `Records`."""


@dataclass(frozen=True, eq=False)
class Traded:
    """What one window gave a batch of variants, at one level of costs."""

    bars: range
    capital: Floats
    """(variants,) the equity that each started with."""
    series: dict[str, Floats]
    """(variants, bars) each: `SERIES`, and the cost terms that are in use."""
    loops: Sequence[Loop]
    """One for each variant, as it stood at the end."""
    events: Sequence[RuleEvents]
    """The rules' own, for all the levels that were traded together."""
    forecasts: Sequence[Forecast]
    expressions_read: Sequence[Node] = ()
    """What the rules asked for as they ran."""

    @property
    def equity(self) -> Floats:
        return np.array([loop.account.equity for loop in self.loops])


class Accounts:
    """One for each variant at each level of costs."""

    def __init__(
        self, market: Market, cost_models: Sequence[CostModel], capital: Floats, terms: AccountTerms
    ) -> None:
        """`capital` is (levels, variants)."""
        self._market, self._capital = market, capital
        self._fees = [Fees(model, market) for model in cost_models]
        self._returns = [
            np.zeros((len(SERIES) + max(fees.terms) + 1, capital.shape[1], len(market.bars)))
            for fees in self._fees
        ]
        self._rules: list[Rule[Any]] = []
        self._reached = market.first
        deposits = (
            np.broadcast_to(0.0, market.last + 1) if terms.deposits is None else terms.deposits
        )
        idle = Placer(np.zeros(0, np.int64), OrderTerms.none((0, 0, 0)))
        self.loops = [
            Loop(
                Broker(
                    Account(market, fees, cash, returns[:, variant], _records(terms)), terms.lot
                ),
                deposits,
                idle,
            )
            for fees, returns, level in zip(
                self._fees, self._returns, capital.tolist(), strict=True
            )
            for variant, cash in enumerate(level)
        ]

    def follow_rule(self, rule: Rule[Any], decisions: Decisions) -> None:
        """If it reads the book, it has a variant for each account. Otherwise levels share one."""
        order_bars = self._market.later(decisions.bars, self._market.delay)
        if not (count := int(np.searchsorted(order_bars, self._market.last_order_bar, "right"))):
            return
        if self._rules:
            rule.take_over(self._rules[-1])
        self._rules.append(rule)
        decisions = decisions.only(slice(count))
        placer = _PLACERS[rule.answers](order_bars[:count], rule.order_terms(decisions))
        if isinstance(rule, PythonRule):
            self._follow_python(rule, decisions, placer, int(order_bars[0]))
            return
        self._hand_to(placer, int(order_bars[0]), len(rule.variants))
        if not rule.variants[0].reads_book:
            placer.load(rule.decide(decisions, None), 0)
            return
        for decision, bar in enumerate(order_bars[:count].tolist()):
            book = self._book_at(bar)
            placer.load(rule.decide(decisions.only(slice(decision, decision + 1)), book), decision)

    def _follow_python(
        self, rule: PythonRule, decisions: Decisions, placer: WeightPlacer, first_order: int
    ) -> None:
        """It sees the book of the deciding close. After a delay, that would tell of later bars."""
        placer.load(rule.begin(decisions), 0)
        bars = np.maximum(decisions.bars, self._reached).tolist()
        # The orders of the fold before go on being placed until the first of these is.
        early = bisect_left(bars, first_order)
        for decision in range(early):
            rule.ask(decision, self._book_at(bars[decision]))
        self._hand_to(placer, first_order, len(rule.variants))
        for decision in range(early, len(bars)):
            rule.ask(decision, self._book_at(bars[decision]))

    def follow_weights(self, bars: Ints, weights: Floats) -> None:
        """(variants, bars, symbols) targets that are known beforehand."""
        order_bars = self._market.later(bars, self._market.delay)
        placer = WeightPlacer(order_bars, OrderTerms.none(weights.shape))
        placer.load(Weights(weights), 0)
        self._hand_to(placer, self._market.first, len(weights))

    def finish(self) -> list[Traded]:
        """Run to the window's end. Gives the result at each level of costs."""
        for loop in self.loops:
            loop.run_until(self._market.last + 1)
            loop.account.close_books()
        n_variants, levels = self._returns[0].shape[1], []
        for level, (fees, returns) in enumerate(zip(self._fees, self._returns, strict=True)):
            fees.require_data()
            series = dict(zip(SERIES, returns, strict=False))
            series |= {TERMS[term]: returns[len(SERIES) + term] for term in fees.terms}
            own = slice(level * n_variants, (level + 1) * n_variants)
            levels.append(
                Traded(
                    self._market.bars,
                    self._capital[level],
                    series,
                    self.loops[own],
                    self.rule_events,
                    [one for rule in self._rules for one in rule.forecasts],
                    [node for rule in self._rules for node in rule.expressions_read],
                )
            )
        return levels

    @property
    def rule_events(self) -> list[RuleEvents]:
        return [events for rule in self._rules for events in rule.events]

    def _hand_to(self, placer: Placer, bar: int, n_variants: int) -> None:
        self._reached = bar
        for number, loop in enumerate(self.loops):
            loop.run_until(bar)
            loop.follow(placer, number % n_variants)

    def _book_at(self, bar: int) -> Book:
        self._reached = bar
        weights = np.zeros((len(self.loops), self._market.n_symbols))
        return Book(weights, bring_to_close(self.loops, bar, weights))


def _records(terms: AccountTerms) -> Records | None:
    return Records(terms.holdings_every) if terms.holdings_every else None
