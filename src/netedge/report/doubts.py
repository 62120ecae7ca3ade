"""What casts doubt on a result."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import percent, plural
from netedge.core.progress import DOUBT
from netedge.data.samples.markets import SURVIVORS_ONLY, has_survivors_only
from netedge.portfolio.rule import FAILED_SOLVE, NOT_NEUTRAL, RELAXED_LIMITS
from netedge.report.blocks import Block, Doubt, Doubts
from netedge.report.strategies import StrategyView, by_strategy, once_per_run, ranked
from netedge.store.run import Run

_OTHER_CUTS = {"quantile", "min_score"}
_ENOUGH_MONTHS = 6
_ENOUGH_SYMBOLS = 3
_EVENTS = {
    "ambiguous_bar": "the order of events within a bar was unknown, and the worse one was taken",
    "reentry": "what a stop had closed was opened again at once. To wait, set cooldown",
    NOT_NEUTRAL: "no weights of the symbols chosen were neutral, so the usual ones were held. "
    "Hold more symbols, or raise the caps",
    RELAXED_LIMITS: "its caps left no portfolio within the limits against the benchmark, so those "
    "were widened as little as possible",
}


def all_doubts(run: Run) -> Iterator[Block]:
    """With the run's warnings, but for those that a doubt repeats."""
    found = doubts(run)
    warnings = [Doubt(text) for text in run.manifest["warnings"] if not text.startswith(DOUBT)]
    about_data = len(run.verdict.get("doubts", ()))
    yield Doubts([*found[:about_data], *warnings, *found[about_data:]])


def main_doubts(run: Run) -> Iterator[Block]:
    """Without the warnings, which a terminal has just shown."""
    yield Doubts(doubts(run))


@once_per_run
def doubts(run: Run) -> list[Doubt]:
    """Look-ahead, then about the data, the best strategy, and the study as a whole."""
    best = ranked(run)[0]
    stated = [*run.verdict.get("doubts", ()), *best.verdict.get("doubts", ())]
    texts = [*_holdout(run), *fragilities(run, best)]
    texts += [*_rules_without_effect(run), *_ruins(run)]
    if any(map(has_survivors_only, run.manifest["inputs"])):
        stated = [one for one in stated if one["name"] != "survivors"]
        texts.insert(0, SURVIVORS_ONLY)
    found = [*map(Doubt, _look_ahead(run)), *(Doubt(one["text"], one["cure"]) for one in stated)]
    found += _levels_of_others(run)
    if run.has("sweep") and run.table("sweep").height > run.table("sweep")["cost_bps"].n_unique():
        text = "The top of a sweep is an in-sample choice, picked on the results that it shows."
        found.append(Doubt(text, "To choose out of sample, use tune."))
    return list(dict.fromkeys([*found, *map(Doubt, texts)]))


def fragilities(run: Run, strategy: StrategyView) -> Iterator[str]:
    """What a strategy's result hangs on, where that changes the story."""
    if (events := by_strategy(run, "events").get(strategy.name)) is not None:
        counts = dict(events["event"].value_counts().iter_rows())
        for event, meaning in _EVENTS.items():
            if event in counts:
                yield f"For {strategy.name}, {plural(counts[event], 'time')}, {meaning}."
        if (failed := events.filter(event=FAILED_SOLVE)["timestamp"]).len():
            yield (
                f"The solver failed on {plural(len(failed), 'decision')} of {strategy.name}, which "
                f"kept its holdings there: {listing(failed, 3)}."
            )
    if strategy.outcome != "reference":
        yield from _without_best_month(run, strategy)
        yield from _without_best_symbol(run, strategy)


def _without_best_month(run: Run, strategy: StrategyView) -> Iterator[str]:
    periods = by_strategy(run, "period_returns").get(strategy.name)
    if periods is None or (months := periods.drop_nulls()).height < _ENOUGH_MONTHS:
        return
    own, market = (1 + months[name].to_numpy() for name in ("net", "benchmark"))
    best = int(own.argmax())
    if own.prod() <= 1 or market[best] <= 0:
        return
    total, left = own.prod() - 1, own.prod() / own[best] - 1
    to_beat, left_to_beat = market.prod() - 1, market.prod() / market[best] - 1
    without = (
        f"Without its best month, {months['year'][best]}-{months['month'][best]:02}, "
        f"{strategy.name} returns {percent(left)} in all, in place of {percent(total)}"
    )
    # A month that made the benchmark's profit too says nothing of the strategy.
    if left <= 0 and not (left_to_beat <= 0 < to_beat):
        yield f"{without}."
    elif total > to_beat and left < left_to_beat - 0.005:
        yield f"{without}, and falls behind the benchmark's {percent(left_to_beat)}."


def _without_best_symbol(run: Run, strategy: StrategyView) -> Iterator[str]:
    symbols = by_strategy(run, "symbol_profits").get(strategy.name)
    if symbols is None or symbols.height < _ENOUGH_SYMBOLS:
        return
    pnl = symbols["pnl"].to_numpy()
    if 0 < pnl.sum() < pnl.max():
        yield (
            f"All the profit of {strategy.name} came from {symbols['symbol'][int(pnl.argmax())]}: "
            f"its other {symbols.height - 1:,} symbols together lost money."
        )


def _look_ahead(run: Run) -> Iterator[str]:
    """An audit opens with its findings."""
    for one in ranked(run) if run.manifest["kind"] != "audit" else ():
        for check in one.verdict["checks"]:
            if (check["name"], check["status"]) == ("look_ahead", "fail"):
                yield f"Look-ahead in {one.name}. {check['text']}"


def _levels_of_others(run: Run) -> Iterator[Doubt]:
    """Their figures stand in the table, and may look ahead."""
    for one in ranked(run)[1:] if run.manifest["kind"] != "audit" else ():
        for doubt in one.verdict.get("doubts", ()):
            if doubt["name"] == "price_levels":
                yield Doubt(f"{one.name}: {doubt['text']}", doubt["cure"])


def _holdout(run: Run) -> Iterator[str]:
    if not (holdout := run.manifest.get("holdout")):
        return
    if others := holdout["other_runs"]:
        yield (
            f"These dates were in the validation of {plural(others, 'earlier run')}, so they are "
            "no longer unseen."
        )
    if holdout["look"] > 1:
        yield (
            "The holdout has been looked at before. Whatever was chosen after a look is no longer "
            "tested out of sample by it."
        )


def portfolios(run: Run) -> dict[str, dict[str, Any]]:
    """Each strategy's portfolio settings."""
    strategies = run.config["strategies"].items()
    return {name: run.config["portfolio"] | own.get("portfolio", {}) for name, own in strategies}


def _rules_without_effect(run: Run) -> Iterator[str]:
    most, everything = run.manifest["study"]["most_eligible"], []
    swept = run.manifest.get("sweep", {}).get("grid", {})
    for name, portfolio in portfolios(run).items():
        strategy = run.config["strategies"][name]
        varied = "portfolio.n" in swept | strategy.get("tune", {}).get("grid", {})
        is_top_n = portfolio.get("rule") == "top_n" and not strategy.keys() & {"entry", "weights"}
        is_equal = portfolio.get("weighting", "equal") == "equal"
        only_n = is_top_n and is_equal and not varied and not portfolio.keys() & _OTHER_CUTS
        if only_n and portfolio.get("n", 0) >= most:
            everything.append(name)
    if everything:
        yield (
            f"n covers every symbol (at most {most} are eligible), so these hold everything "
            f"and their ranking has no effect: {listing(everything)}."
        )


def _ruins(run: Run) -> Iterator[str]:
    if run.has("summary"):
        ruined = run.table("summary").filter(pl.col("max_drawdown_net") <= -1)["strategy"]
        if ruined.len():
            yield f"Ruined, with equity at zero: {listing(ruined)}."
