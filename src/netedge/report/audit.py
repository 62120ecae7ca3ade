"""What is said of an audit, and of a look at the holdout."""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from netedge.core.formats import STRATEGY, Column, number, plural
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.stats.ranking import IMPLAUSIBLE, LEAST_T
from netedge.store.run import Run

_SHOWN_ROWS = 10
_SHOWN_FINDINGS = 30


def audit_blocks(run: Run) -> Iterator[Block]:
    audit, findings = run.manifest["audit"], run.table("findings")
    yield Heading(f"Look-ahead: {plural(findings.height, 'finding')}")
    if audit["cuts"]:
        changed = findings["value"].null_count()
        features = f"{plural(audit['features'], 'feature')}, " * bool(audit["features"])
        yield Remark(
            f"Recomputed with the data cut off after {', '.join(audit['cuts'])}: who is eligible, "
            f"{features}and each strategy's scores and target "
            f"weights. {'Some changed.' if changed else 'None changed.'}"
        )
    else:
        yield Remark("There are too few bars to cut the data off.", is_warning=True)
    if (measured := run.table("closeness")).height:
        yield Remark(
            f"{measured.height:,} imported series, or scores that rest on them, were compared "
            "with the label and the returns that follow. A finding needs both an IC beyond "
            f"{IMPLAUSIBLE} and a t of {LEAST_T:g}. The closest:"
        )
        closest = measured.sort(pl.col("ic").abs(), descending=True, maintain_order=True)
        names = [
            PurePath(name).name if kind in ("predictions", "weights") else name
            for kind, name in closest["kind", "name"].iter_rows()
        ]
        texts = [Column(key, key, str, True) for key in ("kind", "name", "form", "against")]
        yield Table(
            closest.with_columns(name=pl.Series(names)).head(_SHOWN_ROWS),
            [*texts, Column("ic", "IC", lambda ic: number(ic, 3)), Column("t", "t")],
        )
    if findings.height:
        more = findings.height - _SHOWN_FINDINGS
        yield Heading("Faults")
        yield Bullets(
            [
                *findings["text"][:_SHOWN_FINDINGS],
                *[f"{more:,} more in findings.parquet."] * (more > 0),
            ]
        )


def holdout_blocks(run: Run) -> Iterator[Block]:
    holdout = run.manifest["holdout"]
    yield Heading(f"Look {holdout['look']} at this holdout")
    if (before := holdout["validation_sharpe_net"]) is not None:
        now = number(run.table("summary")["sharpe_net"][0])
        yield Remark(f"Net Sharpe was {number(before)} when last validated, and is {now} here.")
    if others := holdout["other_runs"]:
        yield Remark(
            f"These dates were in the validation of {plural(others, 'earlier run')}, so they are "
            "no longer unseen.",
            is_warning=True,
        )
    if holdout["look"] > 1:
        yield Remark(
            "It has been looked at before. Whatever was chosen after a look is no longer tested "
            "out of sample by it.",
            is_warning=True,
        )
        columns = [
            Column("look", "look", str),
            Column("run", "run", str, is_text=True),
            STRATEGY,
            Column("sharpe_net", "Sharpe\nnet"),
        ]
        yield Table(run.table("looks").fill_null("this one").tail(_SHOWN_ROWS), columns)
