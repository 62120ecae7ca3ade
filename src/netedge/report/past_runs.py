"""Lists of past runs, and of their trials."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from netedge.core.formats import SIMULATED, STRATEGY, Column, plural, source_name, text_column
from netedge.report.blocks import Block, Heading, Remark, Table

Values = dict[str, Any]


def runs_blocks(runs: list[Values], most: int) -> Iterator[Block]:
    rows = [
        {
            **{key: run[key] for key in ("id", "name")},
            "kind": run["kind"] + " (gone)" * (not run["exists"]),
            "prices": source_name(run["prices"] or "-") + " *" * bool(run["simulated"]),
            "passes": _passes(run["outcomes"]),
        }
        for run in runs[:most]
    ]
    yield Heading(plural(len(runs), "run") + f", the latest {most:,}" * (len(runs) > most))
    columns = [Column("id", "id", str), *map(text_column, ("name", "kind", "prices"))]
    yield Table(pl.DataFrame(rows), [*columns, Column("passes", "pass", str)])
    if any(run["simulated"] for run in runs[:most]):
        yield Remark("* simulated data")


def _passes(outcomes: dict[str, int]) -> str:
    return f"{outcomes.get('pass', 0)}/{sum(outcomes.values())}" if outcomes else "-"


def trials_blocks(groups: list[Values], most: int) -> Iterator[Block]:
    for group in groups:
        trials = group["trials"]
        yield Heading(
            f"{source_name(group['prices'])}, {group['start']} to {group['end']}: "
            f"{plural(group['n_trials'], 'trial')} in {plural(group['runs'], 'run')}"
        )
        if group["simulated"]:
            yield Remark(SIMULATED, is_warning=True)
        if trials:
            rows = pl.DataFrame(trials[-most:][::-1], infer_schema_length=None)
            columns = [Column("run", "first shown in", str), STRATEGY, text_column("settings")]
            yield Table(rows, [*columns, Column("sharpe_net", "Sharpe\nnet")])
        counts = {
            "Earlier trials, which --json lists": len(trials) - most,
            "Counted because a variant of their tuning grid was then fixed": sum(
                trial["grid"] is not None for trial in trials
            ),
            "Declared with prior_trials": group["prior_trials"],
            "Looks at these dates with bt holdout": group["holdout_looks"],
        }
        yield from (Remark(f"{what}: {count:,}.") for what, count in counts.items() if count > 0)
