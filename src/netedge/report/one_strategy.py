"""One strategy at a time, as the reader chooses; and the best one, for paper."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from netedge.report import performance, trading
from netedge.report.blocks import Block, Doubt, Doubts, Table, Tabs
from netedge.report.doubts import fragilities
from netedge.report.overview import COSTS, leaders, tiles
from netedge.report.strategies import StrategyView, ranked
from netedge.report.verdict import deciding_questions
from netedge.store.run import Run

_FACTSHEET_STRATEGIES, _FACTSHEET_YEARS = 6, 10


def _opening(run: Run, strategy: StrategyView) -> Iterator[Block]:
    """Of an only strategy, the overview has just shown it."""
    if len(ranked(run)) > 1:
        yield tiles(run, strategy)
        yield Doubts([*map(Doubt, fragilities(run, strategy))])
        yield performance.growth(run, strategy.name)


_PARTS: tuple[Callable[[Run, StrategyView], Iterable[Block]], ...] = (
    _opening,
    performance.account,
    performance.drawdowns,
    performance.monthly_returns,
    performance.rolling,
    performance.yearly_returns,
    performance.exposure,
    trading.holdings,
    trading.last_holdings,
    trading.profits,
    trading.trades_on_prices,
    trading.exits,
    performance.turnover,
)


def each_strategy(run: Run) -> Iterator[Block]:
    panels = {one.name: [b for part in _PARTS for b in part(run, one)] for one in ranked(run)}
    yield Tabs("Strategy", panels)


def factsheet(run: Run) -> Iterator[Block]:
    """What follows the overview on the first two printed pages."""
    best = ranked(run)[0]
    for block in leaders(run, _FACTSHEET_STRATEGIES, [COSTS]):
        yield replace(block, title="After costs") if isinstance(block, Table) else block
    yield from performance.monthly_returns(run, best, _FACTSHEET_YEARS)
    yield from performance.drawdowns(run, best)
    yield from performance.yearly_returns(run, best)
    yield from [*trading.last_holdings(run, best)] or performance.exposure(run, best)
    yield deciding_questions(best)
