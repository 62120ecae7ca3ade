"""What is said of an audit, and of a look at the holdout."""

from collections.abc import Iterator
from pathlib import PurePath

import polars as pl

from netedge.core.formats import SHARPE, STRATEGY, Column, digits, number, plural, text_column
from netedge.report.blocks import Answer, Block, Bullets, Heading, Remark, Table
from netedge.stats.ranking import IMPLAUSIBLE, LEAST_T
from netedge.store.run import Run

_SHOWN_ROWS = 10
_BRIEF_FINDINGS, _SHOWN_FINDINGS = 3, 30


def audit_answer(run: Run) -> Iterator[Block]:
    findings, cuts = run.table("findings"), len(run.manifest["audit"]["cuts"])
    if findings.height:
        yield Answer(f"Look-ahead: {plural(findings.height, 'finding')}.")
        yield _listed(findings, _BRIEF_FINDINGS)
    elif cuts:
        yield Answer(f"No look-ahead was found, with the data cut off at {plural(cuts, 'date')}.")
    else:
        yield Answer("No look-ahead was found, but there are too few bars to cut the data off.")


def _listed(findings: pl.DataFrame, most: int) -> Bullets:
    more = findings.height - most
    return Bullets(
        [*findings["text"][:most], *[f"{more:,} more in findings.parquet."] * (more > 0)]
    )


def audit_blocks(run: Run) -> Iterator[Block]:
    audit, findings = run.manifest["audit"], run.table("findings")
    if audit["cuts"]:
        changed = findings.filter(pl.col("kind") != "level")["value"].null_count()
        features = f"{plural(audit['features'], 'feature')}, " * bool(audit["features"])
        yield Remark(
            f"Recomputed with the data cut off after {', '.join(audit['cuts'])}: who is eligible, "
            f"{features}and each strategy's scores and target "
            f"weights. {'Some changed.' if changed else 'None changed.'}"
        )
    else:
        yield Remark("There are too few bars to cut the data off.", is_warning=True)
    if (measured := run.table("closeness")).height:
        closest = measured.sort(pl.col("ic").abs(), descending=True, maintain_order=True)
        names = [
            PurePath(name).name if kind in ("predictions", "weights") else name
            for kind, name in closest["kind", "name"].iter_rows()
        ]
        texts = map(text_column, ("name", "kind", "form", "against"))
        yield Table(
            closest.with_columns(name=pl.Series(names)).head(_SHOWN_ROWS),
            [*texts, Column("ic", "rank cor-\nrelation", digits(3)), Column("t", "t")],
            "What comes closest to the future",
            f"{measured.height:,} imported series, or scores that rest on them, were compared with "
            "the label and the returns that follow. A finding needs a rank correlation beyond "
            f"{IMPLAUSIBLE}, a t of {LEAST_T:g}, and more skill than is credible for that many "
            "symbols and that horizon, or a change that says more than the level.",
        )
    if findings.height:
        yield Heading("Faults")
        yield _listed(findings, _SHOWN_FINDINGS)


def holdout_answer(run: Run) -> Iterator[Block]:
    holdout = run.manifest["holdout"]
    text = f"Look {holdout['look']} at this holdout."
    if (before := holdout["validation_sharpe_net"]) is not None:
        now = number(run.table("summary")["sharpe_net"][0])
        text += f" Net Sharpe was {number(before)} when last validated, and is {now} here."
    yield Remark(text)


def looks(run: Run) -> Iterator[Block]:
    if run.manifest["holdout"]["look"] > 1:
        columns = [Column("look", "look", str), text_column("run"), STRATEGY, SHARPE]
        rows = run.table("looks").fill_null("this one").tail(_SHOWN_ROWS)
        yield Table(rows, columns, "Looks at this holdout")
