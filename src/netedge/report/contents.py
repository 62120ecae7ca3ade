"""What is said of each kind of run, in order."""

from collections.abc import Callable, Iterable, Iterator

from netedge.core.formats import (
    SIMULATED,
    SUMMARY_COLUMNS,
    has_other_costs,
    percent,
    plural,
    setting,
    source_name,
)
from netedge.report.audit import audit_blocks, holdout_blocks
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.report.factors import factors_blocks
from netedge.report.findings import findings
from netedge.report.orders import orders_blocks
from netedge.report.scorecard import scorecard_blocks
from netedge.report.sweep import sweep_blocks
from netedge.report.tuning import tuning_blocks
from netedge.report.verdict import verdict_blocks
from netedge.store.run import Run

Source = Callable[[Run], Iterable[Block]]
Sections = dict[str, list[Block]]
"""By name. The first opens with any warning about the data, then the title and what was studied."""


def sections_of(run: Run) -> Sections:
    sections = {
        name: [block for source in sources for block in source(run)]
        for name, sources in _SECTIONS[run.manifest["kind"]].items()
    }
    if run.manifest.get("simulated"):
        sections["Summary"].insert(0, Remark(SIMULATED, is_warning=True))
    return sections


def in_order(sections: Sections) -> list[Block]:
    return [block for blocks in sections.values() for block in blocks]


def contents(run: Run) -> list[Block]:
    return in_order(sections_of(run))


def _study(run: Run) -> Iterator[Block]:
    config, study = run.config, run.manifest["study"]
    data, execution = config["data"], config["execution"]
    folds = plural(study["folds"], "fold") if "val_size" in config["evaluation"] else "one window"
    kind = run.manifest["kind"]
    title = run.manifest["name"] + f" ({kind})" * (kind in ("holdout", "audit"))
    yield Heading(
        f"{title}: {plural(study['symbols'], 'symbol')}, "
        f"{study['start']} to {study['end']}, {folds}"
    )
    rate = data.get("risk_free")
    if rate is None:
        cash = "No risk-free rate was given, so cash earns 0"
    else:
        named = f"from {source_name(rate['path'])}" if isinstance(rate, dict) else percent(rate, 2)
        cash = f"Risk-free rate {named}"
    terms = [f"fills at {execution['fill']}"] if "fill" in execution else []
    terms += ["constant weights"] * (not execution["drift"])
    if kind != "sweep":
        terms += [
            f"{setting(config['costs']['bps'])} bps a side"
            + ", and other costs" * has_other_costs(config)
        ]
    prices = source_name(data["prices"]["path"])
    yield Remark(
        f"{'; '.join([f'Prices from {prices}', *terms])}. Benchmark: {study['benchmark']}. {cash}."
    )


def _summary_table(run: Run) -> Iterator[Block]:
    yield Table(run.table("summary"), SUMMARY_COLUMNS)


def _summary(run: Run) -> Iterator[Block]:
    yield from _summary_table(run)
    yield Heading("Findings")
    yield Bullets(findings(run))


_SECTIONS: dict[str, dict[str, list[Source]]] = {
    "run": {
        "Summary": [_study, _summary],
        "Verdict": [verdict_blocks],
        "Scorecard": [scorecard_blocks],
        "Tuning": [tuning_blocks],
    },
    "sweep": {"Summary": [_study, sweep_blocks], "Verdict": [verdict_blocks]},
    "holdout": {
        "Summary": [_study, _summary, holdout_blocks],
        "Verdict": [verdict_blocks],
        "Tuning": [tuning_blocks],
    },
    "audit": {
        "Summary": [_study, _summary_table],
        "Verdict": [verdict_blocks],
        "Look-ahead": [audit_blocks],
    },
    "factors": {"Summary": [factors_blocks]},
    "orders": {"Summary": [orders_blocks]},
}
