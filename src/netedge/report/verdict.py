"""The verdict, as it is read out."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from netedge.core.formats import STRATEGY, UNDEFINED, Column, number, percent, plural, setting
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.store.run import Run

Values = dict[str, Any]

_IN_FULL = 2  # a brief verdict on more strategies than this is a table
_MARKS = {"pass": "Y", "fail": "N", "not enough evidence": "?"}

# Each check's question; its column's heading, with the threshold; and its name in a list.
_CHECKS = {
    "ranks": ("Does it rank?", "IC t\n>= 2", "ranking"),
    "benchmark": ("Does it beat the benchmark?", "Sharpe\nlead\n> 0", "the benchmark"),
    "random": ("Does it beat no skill?", "beats\nrandom\n> 95%", "the no-skill baseline"),
    "costs": ("Does it survive doubled costs?", "2x\ncosts\n> 0", "doubled costs"),
    "delay": ("Does it survive a bar's delay?", "1 bar\nlater\n> 0", "a bar's delay"),
    "best_year": ("Does it survive losing its best year?", "no best\nyear\n> 0", "the best year"),
    "paths": ("Does it hold on every path?", "", "the other paths"),
    "look_ahead": ("Is it free of look-ahead?", "", "look-ahead"),
    "tries": ("Does it survive the number of tries?", "DSR\n>= .95", "the number of tries"),
}
_ANSWERS = {"pass": "Yes. ", "fail": "No. ", "not enough evidence": "Unclear. "}


def verdict_blocks(run: Run) -> Iterator[Block]:
    """A few lines for each strategy; or, if they are many and this is no audit, a table."""
    verdicts = run.verdict["strategies"]
    yield Heading("Verdict")
    yield Remark(" ".join(_counting(run, run.verdict)))
    if is_in_short(run):
        yield from _compact(verdicts)
    else:
        for verdict in verdicts:
            yield Heading(f"{_title(verdict)}: {verdict['outcome'].upper()}")
            yield Bullets(in_full(verdict))
    if run.has("paths"):
        yield from _paths(run.table("paths"))


def is_in_short(run: Run) -> bool:
    return len(run.verdict["strategies"]) > _IN_FULL and run.manifest["kind"] != "audit"


def in_full(verdict: Values) -> list[str]:
    """Every question, with its answer."""
    return [*map(_line, verdict["checks"]), *_overfitting(verdict)]


def _counting(run: Run, document: Values) -> Iterator[str]:
    runs, prior = document["earlier_runs"], document["prior_trials"]
    yield (
        f"{plural(document['n_trials'], 'trial')} on these prices and dates, from this run"
        + f" and {runs:,} before it" * bool(runs)
        + f", with {prior:,} declared" * bool(prior)
        + "."
    )
    if run.manifest["kind"] == "sweep":
        yield "Each strategy is judged by its best row at one level of costs."
    if (looks := document["holdout_looks"]) and run.manifest["kind"] != "holdout":
        yield f"The holdout has had {plural(looks, 'look')}."
    yield "Residual Sharpe is that of net returns less beta times the benchmark's."


def _title(verdict: Values) -> str:
    chosen = ", ".join(f"{key} {setting(v)}" for key, v in (verdict["settings"] or {}).items())
    return f"{verdict['strategy']}{f' ({chosen})' if chosen else ''}"


def _line(check: Values) -> str:
    return f"{_CHECKS[check['name']][0]} {_ANSWERS.get(check['status'], '')}{check['text']}"


def _overfitting(verdict: Values) -> Iterator[str]:
    if verdict["pbo"] is not None:
        yield (
            f"Probability of backtest overfitting in its grid: {percent(verdict['pbo'], 0)}; "
            "a blind pick has 50%."
        )


def _compact(verdicts: list[Values]) -> Iterator[Block]:
    columns = [Column(name, heading, str) for name, (_, heading, _) in _CHECKS.items() if heading]
    rows = [
        {"strategy": one["strategy"]} | {check["name"]: _cell(check) for check in one["checks"]}
        for one in verdicts
    ]
    yield Table(pl.DataFrame(rows, infer_schema_length=None), [STRATEGY, *columns])
    not_run = any(check["status"] == "not run" for one in verdicts for check in one["checks"])
    yield Remark(
        "Y yes, N no, ? unclear"
        + ", - not run: bt audit runs it" * not_run
        + ". Costs, delay and best year show residual Sharpe."
    )
    yield Bullets([_in_short(verdict) for verdict in verdicts])


def _cell(check: Values) -> str:
    if check["status"] not in _MARKS:
        return "-" if check["status"] == "not run" else UNDEFINED
    shows: dict[str, Callable[[Any], str]] = {
        "random": lambda value: percent(value, 1),
        "ranks": lambda value: number(value, 1),
    }
    return f"{shows.get(check['name'], number)(check['value'])} {_MARKS[check['status']]}"


def _in_short(verdict: Values) -> str:
    words = [f"{_title(verdict)}: {verdict['outcome'].upper()}."]
    leads = {"fail": "Fails on"}
    if verdict["outcome"] != "fail":
        leads = {"not enough evidence": "Unclear on", "not run": "Not tested on"}
    for status, lead in leads.items():
        if names := [_CHECKS[c["name"]][2] for c in verdict["checks"] if c["status"] == status]:
            words.append(f"{lead} {', '.join(names)}.")
    return " ".join([*words, *_overfitting(verdict)])


def _paths(paths: pl.DataFrame) -> Iterator[Block]:
    sharpe = pl.col("sharpe_net")
    rows = paths.group_by("strategy", maintain_order=True).agg(
        first=sharpe.first(), worst=sharpe.min(), median=sharpe.median(), best=sharpe.max()
    )
    yield Heading(f"Net Sharpe over {paths['path'].n_unique()} combinatorial paths")
    yield Remark(
        "All other figures are of path 0. The paths trade the same bars, and differ only in what "
        "was fitted or tuned on."
    )
    figures = [Column(key, key) for key in ("worst", "median", "best")]
    yield Table(rows, [STRATEGY, Column("first", "path 0"), *figures])
