"""The rule of a strategy with `entry`: conditions open and close positions, within some slots."""

from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.errors import InputError
from netedge.core.settings import Settings
from netedge.features.expression import names_in
from netedge.portfolio.answers import Entries
from netedge.portfolio.rule import LACKED_DATA, Book, Decisions, Rule, RuleEvents
from netedge.portfolio.rule_settings import GrossKeys, RuleSettings
from netedge.portfolio.stops import Positive

CONDITIONS = ("entry", "exit", "short_entry", "short_exit")
"""The strategy's keys that this rule reads."""

_PRICES = {"open", "high", "low", "close", "raw_close"}
_BARS_CHECKED = 50


class EntryKeys(Settings):
    size: Positive | None = Field(
        None,
        description="The share of equity that an entry buys: a number or an expression. "
        "Default: 1 / `n`.",
    )
    limit: Positive | None = Field(
        None, description="Enter at this price or better, such as `close * 0.99`."
    )
    stop_entry: Positive | None = Field(
        None, description="Enter once the price reaches this, such as `max(high, 20)`."
    )
    good_for: int = Field(
        1, ge=1, le=10**9, description="The bars for which a `limit` or `stop_entry` order waits."
    )


class EntrySettings(EntryKeys, GrossKeys, RuleSettings):
    n: int | None = None

    default_rebalance: ClassVar[str] = "every_bar"
    trades_by_symbol: ClassVar[bool] = True

    @property
    def needs_scores(self) -> bool:
        return False

    @property
    def kind(self) -> Literal["market", "limit", "stop_entry"]:
        return "limit" if self.limit else "stop_entry" if self.stop_entry else "market"

    def at_cost(self, bps: float) -> Self:
        if self.limit and self.stop_entry:
            raise ValueError("expected limit or stop_entry, not both")
        if isinstance(self.size, float) and self.size > max(self.gross, 1):
            raise ValueError(
                "size is a share of equity, such as 0.2 for 20%, and not money or shares; got "
                f"{self.size:g}. To borrow, raise gross to at least that"
            )
        for key, text in self.expressions():
            if key == self.kind and _PRICES.intersection(names_in(text)) == {"raw_close"}:
                raise ValueError(
                    f"{key} is compared with adjusted prices, so write it with close in place of "
                    "raw_close. bt orders gives it as it is traded"
                )
        return self


class EntriesAndExits(Rule[EntrySettings]):
    description = "What `entry` opens and `exit` closes. It is the rule of a strategy with `entry`."
    settings = EntrySettings
    answers = Entries

    def decide(self, decisions: Decisions, book: Book | None) -> Entries:
        shape, kind = (len(self.variants), *decisions.priced.shape), self.variants[0].kind

        def holds(key: str) -> Bools:
            values = decisions.values.get(key)
            return np.zeros((1, 1, 1), bool) if values is None else (values > 0) | (values < 0)

        level = self.grid(kind, decisions, np.nan)
        if kind != "market":
            self._check_levels(kind, level, decisions.bars)
        exits_long, exits_short = holds("exit"), holds("short_exit")
        longs, shorts = holds("entry") & ~exits_long, holds("short_entry") & ~exits_short
        enters = longs.view(np.int8) - shorts.view(np.int8)  # both at once say nothing
        for key in decisions.values.keys() & {"size", "limit", "stop_entry"}:
            lacks = ((enters != 0) & ~(decisions.values[key] >= 0) & decisions.eligible).any(axis=2)
            variant, decision = np.nonzero(np.broadcast_to(lacks, shape[:2]))
            self.events.append(RuleEvents(LACKED_DATA, variant, decisions.bars[decision]))
            enters = enters * (decisions.values[key] > 0)

        slots = self.optional("n")
        if slots is None:
            slots = np.maximum(np.count_nonzero(decisions.eligible, axis=1), 1.0)[None, :, None]
        return Entries(
            enters=np.broadcast_to(enters, shape),
            exits_long=np.broadcast_to(exits_long, shape),
            exits_short=np.broadcast_to(exits_short, shape),
            ineligible=decisions.priced & ~decisions.eligible,
            priority=np.broadcast_to(decisions.for_variants(decisions.scores), shape),
            slots=np.broadcast_to(slots[..., 0].astype(np.int64), shape[:2]),
            size=self.grid("size", decisions, 1 / slots),
            kind=kind,
            level=level,
            good_for=np.array([variant.good_for for variant in self.variants], np.int64),
        )

    def _check_levels(self, key: str, levels: Floats, bars: Ints) -> None:
        """A fraction in place of a price would fill every stop entry at once, and no limit."""
        some = slice(None, None, max(len(bars) // _BARS_CHECKED, 1))
        ratios = levels[:, some] / self.context.inputs.panel.close[bars[some]]
        if (ratios > 0).any() and not (ratios > 0.2).any():
            raise InputError(
                f"portfolio.{key} is always far below the close. It is a price, and not a "
                "fraction: for 1% below the close, write close * 0.99."
            )
