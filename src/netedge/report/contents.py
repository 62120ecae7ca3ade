"""What is said of each kind of run, in order."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePath

from netedge.report.audit import audit_blocks, holdout_blocks
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.report.factors import factors_blocks
from netedge.report.findings import findings
from netedge.report.formats import SIMULATED, SUMMARY_COLUMNS, percent, plural, setting
from netedge.report.scorecard import scorecard_blocks
from netedge.report.sweep import sweep_blocks
from netedge.report.tuning import tuning_blocks
from netedge.report.verdict import verdict_blocks
from netedge.store.run import Run

Section = Callable[[Run], Iterable[Block]]


def contents(run: Run) -> list[Block]:
    warning = [Remark(SIMULATED, is_warning=True)] if run.manifest.get("simulated") else []
    sections = SECTIONS[run.manifest["kind"]]
    return [*warning, *(block for section in sections for block in section(run))]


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
        named = (
            f"from {PurePath(rate['path']).name}" if isinstance(rate, dict) else percent(rate, 2)
        )
        cash = f"Risk-free rate {named}"
    terms = [f"fills at {execution['fill']}"] if "fill" in execution else []
    terms += ["constant weights"] * (not execution["drift"])
    if kind != "sweep":
        terms += [f"{setting(config['costs']['bps'])} bps a side"]
    prices = PurePath(data["prices"]["path"]).name
    yield Remark(
        f"{'; '.join([f'Prices {prices}', *terms])}. Benchmark: {study['benchmark']}. {cash}."
    )


def _summary_table(run: Run) -> Iterator[Block]:
    yield Table(run.table("summary"), SUMMARY_COLUMNS)


def _summary(run: Run) -> Iterator[Block]:
    yield from _summary_table(run)
    yield Heading("Findings")
    yield Bullets(findings(run))


def _brief_verdict(run: Run) -> Iterable[Block]:
    return verdict_blocks(run, brief=True)


SECTIONS: dict[str, list[Section]] = {
    "run": [_study, _summary, _brief_verdict, scorecard_blocks, tuning_blocks],
    "sweep": [_study, sweep_blocks, _brief_verdict],
    "holdout": [_study, _summary, holdout_blocks, verdict_blocks, tuning_blocks],
    "audit": [_study, _summary_table, verdict_blocks, audit_blocks],
    "factors": [factors_blocks],
}
