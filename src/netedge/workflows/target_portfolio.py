"""What a strategy wants to hold at one close: the backtest itself, run up to that bar."""

from dataclasses import dataclass, replace
from datetime import datetime, time

import numpy as np

from netedge.backtest.prepare import prepare, read_inputs, with_symbols_of
from netedge.backtest.runner import Resources, Runner
from netedge.backtest.schedule import ParameterSchedule, Tuner
from netedge.backtest.study import Study
from netedge.backtest.trading import Asked, ask, decisions_of, ready_to_ask
from netedge.backtest.variants import FLAT, Variant
from netedge.config.experiment import Experiment
from netedge.core.arrays import Bools, Floats
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.data.panel import DAY, Panel
from netedge.execution.broker import Broker
from netedge.execution.market import Market
from netedge.execution.reasons import AMBIGUOUS_BAR, NAMES, REENTRY
from netedge.execution.simulate import Accounts
from netedge.folds.forward import carried_forward
from netedge.portfolio.rule import Decisions
from netedge.signals.signal import Imported

_DRIFT = 1.05  # what turnover limits may leave an account holding, as a multiple of its target


@dataclass(frozen=True, eq=False)
class TargetPortfolio:
    bar: int
    """The close at which the order is placed."""
    decided: int
    """The bar of its scores, which is earlier only with `execution.delay`."""
    scheduled: bool
    """Whether that is a rebalance date."""
    variant: Variant
    fold: int
    weights: Floats
    """(symbols,) once the order is filled, at this close's prices."""
    reasons: dict[int, str]
    """What the backtest itself trades on this order, by column, and in its order of priority."""
    opens: Bools
    """(symbols,) the positions that this order opens."""
    affordable: float
    """The share of `weights` that takes no more borrowing than the strategy asks for."""
    paper: Broker
    """The backtest's own account once the order is filled, with its stops and resting orders."""
    events: list[tuple[str, int | None]]
    """Stops and the like on this decision: the kind, and the symbol's column."""


def study_through(experiment: Experiment, as_of: datetime | None, progress: Progress) -> Study:
    """The backtest's own study if it reaches `as_of`. If not, that study carried forward."""
    if experiment.evaluation.scheme == "cpcv":
        progress.warn("Orders refit on the past alone, so they follow none of the paths of cpcv.")
    holdout = experiment.evaluation.holdout_start
    opens_holdout = holdout is not None and (as_of is None or as_of >= holdout)
    said = Progress() if opens_holdout else progress  # the longer data will say it all again
    study = prepare(experiment, read_inputs(experiment, said), said.warn)
    first_bar, settled = study.folds[0].test.start, study.experiment
    if opens_holdout:
        settled = with_symbols_of(study.inputs, settled)
        opened = settled.evaluation.model_copy(update={"holdout_start": None})
        inputs = read_inputs(settled.model_copy(update={"evaluation": opened}), progress)
        study = prepare(settled, inputs, progress.warn)
    elif last_bar(study.panel, as_of) < study.folds[-1].test.stop:
        return study
    folds = carried_forward(study.panel, settled.evaluation, study.purge, first_bar)
    return replace(study, folds=folds)


def last_bar(panel: Panel, as_of: datetime | None) -> int:
    """The last full bar by then, or -1. A date means the end of that day."""
    stop = panel.n_bars
    if as_of:
        moment = np.datetime64(as_of, "us")
        stop = panel.bar_at(moment + (DAY if as_of.time() == time() else np.timedelta64(1, "us")))
    return int(np.flatnonzero(~panel.thin[:stop]).max(initial=-1))


def target_at(
    study: Study,
    name: str,
    bar: int,
    following: np.datetime64,
    resources: Resources,
    *,
    rebalance_now: bool,
) -> TargetPortfolio:
    """`following` is when the bar after the panel's last is due."""
    panel, progress, cost_model = study.panel, resources.progress, study.cost_model()
    bars = next((window.bars for window in study.windows if bar in window.bars), range(0))
    full, delay = np.flatnonzero(~panel.thin[: bar + 1]), study.experiment.execution.delay
    if not bars or len(full) <= delay or (decided := int(full[-1 - delay])) < bars.start:
        start = panel.when(bars.start if bars else study.folds[0].test.start)
        raise InputError(
            f"That bar is before the first order of the backtest's window, which starts on {start}."
            " Choose another with --as-of."
        )

    # Later folds need no fitting or tuning.
    begun = tuple(fold for fold in study.folds if fold.test.start <= decided)
    runner = Runner(replace(study, folds=begun), resources)
    window, fold = runner.study.windows[-1], len(begun) - 1

    def asked_of(schedule: ParameterSchedule, *, at_once: bool) -> tuple[list[Asked], bool]:
        """Its decisions so far, and whether this one is on its schedule."""
        asked, scheduled, fits = [], False, runner.fits_of(schedule.segments)
        for member in schedule.variant(fold).members:
            asked_of(member.schedule, at_once=False)  # which checks that its scores are current
        for segment in (
            ready_to_ask(study, s, window, cost_model, fits) for s in schedule.segments
        ):
            due = segment.own(decisions_of(study, segment.variants[0], bars, following))
            scheduled |= decided in due
            if at_once:
                due = segment.own(np.union1d(due, [decided]))
            if (due := due[due <= decided]).size:
                asked.append(ask(study, segment.variants, window, due, [cost_model], fits))
        if scheduled or at_once:
            _check_scores(study, schedule.variant(fold), asked[-1].decisions, bar, progress)
        return asked, scheduled

    with progress.stage("fitting"):
        schedule = Tuner(runner, cost_model).of(name)
        asked, scheduled = asked_of(schedule, at_once=rebalance_now)
    variant = schedule.variant(fold)
    with progress.stage("simulating"):
        accounts = _traded_until(study, bars, bar, asked)
    paper = accounts.loops[0].broker
    account, orders = paper.account, paper.orders
    before, ordered = np.array(account.positions.units), np.array(orders.symbols[: orders.count])
    reasons = {column: NAMES[orders.reason[column]] for column in ordered.tolist()}
    asked_for = float(np.array(orders.weight)[ordered].sum())
    paper.lot = 0  # since the real account is rounded, and may be of another size
    paper.fill_market_orders()
    after = np.array(account.positions.units)
    weights = after * account.positions.mark / account.equity
    return TargetPortfolio(
        bar=bar,
        decided=decided,
        scheduled=scheduled,
        variant=variant,
        fold=fold,
        weights=weights,
        reasons={c: reason for c, reason in reasons.items() if before[c] != after[c]},
        opens=np.sign(before) != np.sign(after),
        affordable=_affordable(variant, float(weights.sum()), max(orders.gross, 1), asked_for),
        paper=paper,
        events=_events(accounts, bar, decided),
    )


def _traded_until(study: Study, bars: range, bar: int, asked: list[Asked]) -> Accounts:
    """One account, whose orders at this close are placed but not yet filled."""
    panel, execution, cost_model = study.panel, study.experiment.execution, study.cost_model()
    market = Market(panel, bars, execution, study.risk_free, study.dataset.suspended)
    market.last_order_bar = bar  # since later bars will come, whether or not the data has them
    capital = np.array([[cost_model.capital]])
    accounts = Accounts(market, [cost_model], capital, study.account_terms(holdings_every=1))
    for one in asked:
        accounts.follow_rule(one.rule, one.decisions)
    (loop,) = accounts.loops
    loop.run_until(bar)
    if loop.account.equity <= 0:
        raise InputError(
            f"The backtest's own account is empty from {panel.when(loop.account.bar)}, so the "
            "strategy has no targets. Start it later with evaluation.start, or with more capital."
        )
    loop.decide()
    return accounts


def _affordable(variant: Variant, net: float, gross: float, asked_for: float) -> float:
    """A backtest in fractions of shares may drift into debt, which is no reason to borrow."""
    if variant.portfolio.trades_by_symbol:
        return gross / max(net, gross)
    allowed = max(gross, asked_for)
    # Far more than that was asked for on an earlier day, by weights that are given outright.
    return allowed / net if allowed < net < _DRIFT * allowed else 1.0


def _events(accounts: Accounts, bar: int, decided: int) -> list[tuple[str, int | None]]:
    noted = accounts.loops[0].account.records.events.table()
    now = zip(*(noted[name][noted["bar"] == bar] for name in ("reason", "symbol")), strict=True)
    events: list[tuple[str, int | None]] = [
        (NAMES[int(why)], int(symbol)) for why, symbol in now if why not in (AMBIGUOUS_BAR, REENTRY)
    ]
    return events + [(one.kind, None) for one in accounts.rule_events if decided in one.bar]


def _check_scores(
    study: Study, variant: Variant, asked: Decisions, bar: int, progress: Progress
) -> None:
    """A file that was not brought up to date must not read as an order to sell everything."""
    unscored = variant is not FLAT and variant.portfolio.needs_scores
    unscored = unscored and bool(np.isnan(asked.scores[:, -1]).all())
    if not unscored and asked.eligible[-1].any():
        return
    message = f"No symbol is eligible and has a score on {study.panel.when(asked.bars[-1])}"
    files = [s.predictions.source.path for s in variant.signal.leaves if isinstance(s, Imported)]
    files += [joined.source.path for joined in study.inputs.features]
    if files and bar == study.panel.n_bars - 1:
        raise InputError(
            f"{message}, so the orders would sell everything. Bring {', '.join(files)} up to "
            "date, or choose an earlier bar with --as-of."
        )
    progress.warn(f"{message}, so the target is cash.")
