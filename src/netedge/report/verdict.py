"""Why each verdict is what it is, as questions and answers."""

from collections.abc import Iterator

import polars as pl

from netedge.core.formats import STRATEGY, Column, percent, plural, setting
from netedge.report.blocks import (
    Block,
    Doubt,
    Doubts,
    Folded,
    Heading,
    Question,
    Questions,
    Remark,
    Table,
)
from netedge.report.strategies import StrategyView, Values, ranked
from netedge.store.run import Run

_REPLIES = {"pass": "Yes", "fail": "No", "not enough evidence": "Unclear"}

# A verdict of format 1 names its checks, but has neither their questions nor a headline.
_FORMAT_1 = {
    "ranks": ("Does it rank?", "ranking"),
    "benchmark": ("Does it beat the benchmark?", "the benchmark"),
    "random": ("Does it beat no skill?", "the no-skill baseline"),
    "costs": ("Does it survive doubled costs?", "doubled costs"),
    "delay": ("Does it survive a bar's delay?", "a bar's delay"),
    "best_year": ("Does it survive losing its best year?", "the best year"),
    "paths": ("Does it hold on every path?", "the other paths"),
    "look_ahead": ("Is it free of look-ahead?", "look-ahead"),
    "tries": ("Does it survive the number of tries?", "the number of tries"),
}


def headline(strategy: StrategyView) -> str:
    """The reason for its outcome, in a sentence or two."""
    verdict = strategy.verdict
    if "headline" in verdict:
        return str(verdict["headline"])
    leads = {"fail": "It fails on", "not enough evidence": "Unclear on", "not run": "Not tested on"}
    for status, lead in leads.items():
        if names := [_FORMAT_1[c["name"]][1] for c in verdict["checks"] if c["status"] == status]:
            return f"{lead} {', '.join(names)}."
    return "It passes every test."


def verdict_blocks(run: Run) -> Iterator[Block]:
    yield Remark(" ".join(_counting(run)))
    for place, strategy in enumerate(ranked(run)):
        yield Folded(strategy.name, list(_reasons(strategy)), strategy.outcome, not place)
    if run.has("paths"):
        yield _paths(run.table("paths"))


def _counting(run: Run) -> Iterator[str]:
    document = run.verdict
    runs, prior = document["earlier_runs"], document["prior_trials"]
    yield document.get("counting") or (
        f"{plural(document['n_trials'], 'trial')} on these prices and dates, from this run"
        + f" and {runs:,} before it" * bool(runs)
        + f", with {prior:,} declared" * bool(prior)
        + "."
    )
    if run.manifest["kind"] == "sweep":
        cost = setting(ranked(run)[0].figures["cost_bps"])
        yield f"Each strategy is judged by its best row at {cost} bps."
    yield document.get("edge_is") or (
        "Residual Sharpe is that of net returns less beta times the benchmark's."
    )


def _reasons(strategy: StrategyView) -> Iterator[Block]:
    verdict = strategy.verdict
    offsets = (verdict.get("offsets") or {}).get("text")
    sentences = [headline(strategy), verdict.get("expectation"), verdict.get("trade_off"), offsets]
    if chosen := [f"{key} {setting(v)}" for key, v in (verdict["settings"] or {}).items()]:
        sentences.insert(0, f"With {', '.join(chosen)}.")
    yield Remark(" ".join(filter(None, sentences)))
    checks = verdict["checks"]
    yield deciding_questions(strategy)
    own = [Doubt(one["text"], one["cure"]) for one in verdict.get("doubts", ())]
    yield Doubts(own, "What a pass may not rest on")
    others = [question(one) for one in checks if one.get("role") == "diagnostic"]
    if (pbo := verdict["pbo"]) is not None:
        reason = f"Probability of backtest overfitting: {percent(pbo, 0)}; a blind pick has 50%."
        others.append(Question("Do the best settings of its grid stay good?", "", reason))
    if others:
        yield Heading("Worth knowing, though they decide nothing")
        yield Questions(others)


def deciding_questions(strategy: StrategyView) -> Questions:
    checks = strategy.verdict["checks"]
    return Questions([question(one) for one in checks if one.get("role") != "diagnostic"])


def question(check: Values) -> Question:
    text = check.get("question") or _FORMAT_1[check["name"]][0]
    return Question(text, _REPLIES.get(check["status"], ""), check["text"])


def _paths(paths: pl.DataFrame) -> Table:
    sharpe = pl.col("sharpe_net")
    rows = paths.group_by("strategy", maintain_order=True).agg(
        first=sharpe.first(), worst=sharpe.min(), median=sharpe.median(), best=sharpe.max()
    )
    return Table(
        rows,
        [STRATEGY, Column("first", "path 0"), *(Column(k, k) for k in ("worst", "median", "best"))],
        f"Net Sharpe over {paths['path'].n_unique()} combinatorial paths",
        "All other figures are of path 0. The paths trade the same bars, and differ only in what "
        "was fitted or tuned on.",
    )
