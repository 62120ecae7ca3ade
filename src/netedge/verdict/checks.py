"""The checks that decide a verdict: the test of the edge, and the vetoes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from netedge.analytics.edge import FEWEST_PERIODS
from netedge.core.formats import number, plural
from netedge.stats.luck import LEVEL
from netedge.stats.ranking import IMPLAUSIBLE
from netedge.verdict.case import Case, Evidence
from netedge.verdict.leakage import Finding

Status = Literal["pass", "fail", "not enough evidence", "not run", "not applicable"]

_QUESTIONS = {
    "edge": ("test", "Is its edge more than luck?"),
    "costs": ("veto", "Is an edge left at doubled costs?"),
    "delay": ("veto", "Is an edge left after a bar's delay?"),
    "look_ahead": ("veto", "Is it free of look-ahead?"),
    "ranks": ("diagnostic", "Do its scores rank returns?"),
    "benchmark": ("diagnostic", "Is its Sharpe ratio above the benchmark's?"),
    "random": ("diagnostic", "Does it beat the same trading without skill?"),
    "best_year": ("diagnostic", "Is an edge left without its best year?"),
    "paths": ("diagnostic", "Does it hold on every path?"),
    "tries": ("diagnostic", "Is its deflated Sharpe ratio high?"),
}


@dataclass
class Check:
    name: str
    status: Status
    value: float | None
    threshold: float
    text: str
    interval: tuple[float, float] | None = None
    role: str = field(init=False)
    question: str = field(init=False)

    def __post_init__(self) -> None:
        self.role, self.question = _QUESTIONS[self.name]


def status_of(*, passes: bool, fails: bool) -> Status:
    return "pass" if passes else "fail" if fails else "not enough evidence"


def beside(value: float, limit: float, digits: int) -> str:
    """With as many digits as it takes not to read as the limit."""
    while value != limit == round(value, digits) and digits < 6:
        digits += 1
    return number(value, digits)


def p_text(p: float) -> str:
    return "under 0.001" if p < 0.001 else beside(p, LEVEL, 3 if p < 0.1 else 2)


def why_no_edge(case: Case) -> str:
    if any(result.performance.ruined[0] for result in case.results):
        return "It lost everything."
    if not case.result.simulation.traded.any():
        return "It never trades."
    return "No return is left that can be told from the benchmark's."


def edge(case: Case, evidence: Evidence, tries: int) -> Check:
    if evidence.edge is None:
        status: Status = "not applicable" if case.edge["is_reference"][0] else "fail"
        return Check("edge", status, None, LEVEL, why_no_edge(case))
    p, low, high = evidence.p_adjusted, evidence.edge_low, evidence.edge_high
    status = status_of(passes=evidence.is_proven, fails=evidence.edge <= 0)
    if p is None or low is None or high is None:
        text = f"The edge is {number(evidence.edge)}; the test needs {FEWEST_PERIODS} periods."
        return Check("edge", status, None, LEVEL, text)
    text = (
        f"The edge is {number(evidence.edge)}. The chance that luck does as well in "
        f"{plural(tries, 'trial')} is {p_text(p)}; a pass needs {LEVEL:g} or less."
    )
    return Check("edge", status, p, LEVEL, text, (low, high))


def doubled_costs(case: Case) -> Check:
    under = "at twice the costs"
    check = _survives("costs", case, case.edge_at_multiple(2), under)
    growth = case.result.performance.at_multiple(2).growth.total_return[0]
    if check.status == "pass" and growth < 0:
        check.text += " That is after the hedge: the strategy itself then loses money."
    return check


def delay(case: Case) -> Check:
    return _survives("delay", case, case.edge_delayed(1), "with one more bar of delay")


def delay_not_run() -> Check:
    text = "Not run, since it could not pass anyway; bt audit runs it."
    return Check("delay", "not run", None, 0.0, text)


def _survives(name: str, case: Case, row: pl.DataFrame, under: str) -> Check:
    if case.edge["edge"][0] is None:
        return Check(name, "not applicable", None, 0.0, "It has no edge to lose.")
    if (left := row["edge"][0]) is None:
        what = "It loses everything" if row["series"][0] is None else "It has no edge"
        return Check(name, "fail", None, 0.0, f"{what} {under}.")
    text = f"The edge is {beside(left, 0, 2)} {under}; a pass needs more than 0."
    return Check(name, "pass" if left > 0 else "fail", left, 0.0, text)


def look_ahead(findings: Sequence[Finding]) -> Iterator[Check]:
    if findings:
        text = " ".join(finding.text for finding in findings[:2])
        yield Check("look_ahead", "fail", findings[0].value, IMPLAUSIBLE, text)
