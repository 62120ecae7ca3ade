"""What is said of each kind of run, in order.

A source is a function that gives blocks for a run, and none where it has nothing to say. To add to
a report, write one and list it here: it reaches the page, `--details` and `summary.md`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from netedge.core.formats import SIMULATED
from netedge.report import (
    all_strategies,
    assumptions,
    audit,
    books,
    doubts,
    events,
    factor_charts,
    factors,
    one_strategy,
    overview,
    performance,
    scorecard,
    signals,
    sweep,
    tracking,
)
from netedge.report.blocks import Block, Heading, Remark, Section, as_text
from netedge.report.findings import findings
from netedge.report.html.page import FACTSHEET
from netedge.report.orders import orders_blocks
from netedge.report.tuning import tuning_blocks
from netedge.report.verdict import verdict_blocks
from netedge.store.run import Run

type Source = Callable[[Run], Iterable[Block]]


@dataclass(frozen=True)
class _Contents:
    brief: Sequence[Source]
    """What the terminal prints."""
    sections: Mapping[str, Sequence[Source]]
    """The page's, by title. The first is its first screen."""


_PAGE_ONLY = (FACTSHEET, "Strategy", "Signals")


def _backtest(*opening: Source, more: Mapping[str, Sequence[Source]] = {}) -> _Contents:
    return _Contents(
        [
            *opening,
            overview.leaders,
            tracking.mostly_in_cash,
            tracking.tracking_error,
            assumptions.terms,
            doubts.main_doubts,
        ],
        {
            "Overview": [
                *opening,
                overview.best_tiles,
                tracking.mostly_in_cash,
                doubts.all_doubts,
                performance.best_growth,
                assumptions.terms,
            ],
            FACTSHEET: [one_strategy.factsheet],
            **more,
            "Comparison": [
                all_strategies.table,
                tracking.tracking_error,
                all_strategies.curves,
                all_strategies.cost_curves,
                all_strategies.by_year,
                findings,
            ],
            "Strategy": [one_strategy.each_strategy],
            "Books": [books.netting, books.members],
            "Verdict": [verdict_blocks],
            "Tuning": [tuning_blocks],
            "Signals": [
                signals.rolling_ic,
                signals.ic_against_sharpe,
                signals.ic_decay,
                signals.each_signal,
            ],
            "Scorecard": [
                scorecard.figures,
                scorecard.factor_loadings,
                scorecard.by_fold,
                tracking.tracking_error_by_year,
                scorecard.group_profits,
            ],
            "Assumptions": [assumptions.conventions, signals.folds, assumptions.provenance],
        },
    )


_KINDS = {
    "run": _backtest(overview.answer),
    "audit": _backtest(
        audit.audit_answer, overview.answer, more={"Look-ahead": [audit.audit_blocks]}
    ),
    "holdout": _backtest(overview.answer, audit.holdout_answer, audit.looks),
    "sweep": _Contents(
        [overview.answer, sweep.leaders, sweep.by_cost, assumptions.terms, doubts.main_doubts],
        {
            "Overview": [
                overview.answer,
                overview.best_tiles,
                doubts.all_doubts,
                sweep.cost_curves,
                sweep.leaders,
                sweep.by_cost,
                assumptions.terms,
            ],
            "Variants": [sweep.each_level, sweep.findings],
            "Verdict": [verdict_blocks],
            "Assumptions": [assumptions.conventions, assumptions.provenance],
        },
    ),
    "factors": _Contents(
        [
            factors.answer,
            factors.leaders,
            factors.survivors,
            factors.models,
            factors.terms,
            factors.doubts,
        ],
        {
            "Overview": [
                factors.answer,
                factors.survivors,
                factors.warnings,
                factors.doubts,
                factor_charts.ic_bars,
                factors.terms,
            ],
            "Features": [factors.every_feature, factors.categories, factors.findings],
            "Controls": [factors.within_groups, factors.regressions],
            "Overlap": [factor_charts.correlations],
            "Models": [factors.models],
            "Data": [
                factors.splits,
                factor_charts.coverage,
                factor_charts.target_distribution,
                assumptions.provenance,
            ],
        },
    ),
    "events": _Contents(
        [events.answer, events.parts, events.quantiles, events.terms, events.doubts],
        {
            "Overview": [
                events.answer,
                factors.warnings,
                events.doubts,
                events.paths,
                events.parts,
                events.quantiles,
                events.terms,
            ],
            "Events": [events.through_time],
            "Data": [assumptions.provenance],
        },
    ),
    "orders": _Contents([orders_blocks], {"Orders": [orders_blocks]}),
}


def _said(run: Run, sources: Sequence[Source], *, is_first: bool) -> list[Block]:
    warning = [Remark(SIMULATED, is_warning=True)] * bool(
        is_first and run.manifest.get("simulated")
    )
    return [*warning, *(block for source in sources for block in source(run))]


def contents(run: Run, *, details: bool = False) -> list[Block]:
    """What is printed: the answer in a screenful, or with `details` all that text can show."""
    if details:
        return in_detail(sections_of(run, for_page=False))
    return _said(run, _KINDS[run.manifest["kind"]].brief, is_first=True)


def sections_of(run: Run, *, for_page: bool = True) -> list[Section]:
    return [
        Section(title, _said(run, sources, is_first=not place))
        for place, (title, sources) in enumerate(_KINDS[run.manifest["kind"]].sections.items())
        if for_page or title not in _PAGE_ONLY
    ]


def in_detail(sections: Sequence[Section]) -> list[Block]:
    """All of a page's sections that text can show."""
    blocks: list[Block] = []
    for section in (one for one in sections if one.title not in _PAGE_ONLY):
        if text := list(as_text(section.blocks)):
            blocks += [*[Heading(section.title.upper())] * bool(blocks), *text]
    return blocks
