"""Books: several strategies traded in one account.

Each member trades a paper account of its own, through the same loop as any strategy. At a close
where one of them trades, the book orders the weighted sum of the weights that their orders are to
leave. Its orders are placed at that same close, so they are filled when the member's are, and
`execution.delay` is served once. What a member does within a bar, at a stop or a limit, is first
known at that bar's close, and the book follows at its next fill.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from netedge.backtest.study import Study
from netedge.backtest.trading import Asked, Segment, ask, decisions_of, ready_to_ask
from netedge.backtest.variants import Followed
from netedge.core.arrays import Bools, Floats
from netedge.data.sessions import next_bar
from netedge.execution.cost_model import CostModel
from netedge.execution.market import Market
from netedge.execution.simulate import Accounts, AccountTerms
from netedge.folds.fold import Window
from netedge.signals.scoring import Fits
from netedge.signals.signal import NO_SIGNAL


def with_members_traded(
    study: Study, segment: Segment, window: Window, cost_model: CostModel, fits: Fits
) -> Segment:
    """A book's segment, ready to be asked in this window. Its variants share their members."""
    execution = study.experiment.execution
    market = Market(study.panel, window.bars, execution, study.risk_free, study.dataset.suspended)
    market.last_order_bar = market.last  # for `bt orders`: a backtest drops those it cannot fill
    total = np.zeros((len(window.bars), len(study.panel.symbols)))
    has_trade = np.zeros(len(window.bars), bool)
    for member in segment.variants[0].members:
        own = replace(cost_model, capital=abs(member.share) * cost_model.capital)
        asked = _asked(study, member.schedule.segments, window, own, fits)
        weights, trades = _on_paper(study, market, own, asked)
        total += member.share * weights
        has_trade |= trades

    # Like any rule, a book decides `delay` bars before its orders, and sees holdings as of those.
    ordered = market.full_bars[execution.delay :] - market.first
    decided = market.full_bars[: len(ordered)]
    followed = Followed(decided, total[ordered], has_trade[ordered])
    variants = (replace(one, signal=NO_SIGNAL, followed=followed) for one in segment.variants)
    return replace(segment, variants=tuple(variants))


def _asked(
    study: Study, segments: Iterable[Segment], window: Window, cost_model: CostModel, fits: Fits
) -> Iterator[Asked]:
    following = next_bar(study.panel, study.experiment.evaluation.calendar)
    for segment in (ready_to_ask(study, one, window, cost_model, fits) for one in segments):
        bars = segment.own(decisions_of(study, segment.variants[0], window.bars, following))
        if bars.size:
            yield ask(study, segment.variants, window, bars, [cost_model], fits)


def _on_paper(
    study: Study, market: Market, cost_model: CostModel, asked: Iterable[Asked]
) -> tuple[Floats, Bools]:
    """A member's (bars, symbols) weights once each close's orders are filled, and when it trades.

    Lots and deposits belong to the book's account, so it has none.
    """
    accounts = Accounts(market, [cost_model], np.array([[cost_model.capital]]), AccountTerms())
    (loop,) = accounts.loops
    weights = np.zeros((len(market.bars), market.n_symbols))
    has_trade = np.zeros(len(market.bars), bool)
    loop.note_targets(weights, has_trade)
    for one in asked:
        accounts.follow_rule(one.rule, one.decisions)
    loop.run_until(market.last + 1)

    # A position that opens or closes with no market order did so within the bar, or was delisted.
    rows = market.full_bars - market.first
    sides = np.sign(weights[rows]).astype(np.int8)
    changed = (sides[1:] != sides[:-1]) & study.panel.priced[market.full_bars[1:]]
    has_trade[rows[1:]] |= changed.any(axis=1)
    return weights, has_trade
