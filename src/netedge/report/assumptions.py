"""What was studied, and on what terms."""

from collections.abc import Iterator

from netedge.core.formats import has_other_costs, number, percent, plural, setting, source_name
from netedge.report.blocks import Block, Bullets, Heading, Listing, Remark
from netedge.store.run import CONFIG, Run

_FILLS = {
    "next_open": "at the next bar's open",
    "next_close": "at the next bar's close",
    "same_close": "at that same close, which real orders could seldom do",
}


def title(run: Run) -> str:
    kind = run.manifest["kind"]
    return str(run.manifest["name"] + f" ({kind})" * (kind != "run"))


def scope(run: Run) -> str:
    """What a run covers, in a few words."""
    if facts := run.manifest.get("screening"):
        return f"{plural(facts['features'], 'feature')} against {facts['target']}"
    if facts := run.manifest.get("events"):
        return f"{plural(facts['events'], 'event')}, {facts['start']} to {facts['end']}"
    if not (study := run.manifest.get("study")):
        return str(run.manifest["created"][:10])
    symbols, mean = plural(study["symbols"], "symbol"), study.get("mean_eligible")
    if mean is not None and mean < study["symbols"] - 0.05:
        symbols += f" ({number(mean, 0 if 20 < mean < study['symbols'] - 1 else 1)} eligible"
        symbols += " on average)"
    return f"{symbols}, {study['start']} to {study['end']}"


def terms(run: Run) -> Iterator[Block]:
    config, study = run.config, run.manifest["study"]
    data, execution = config["data"], config["execution"]
    words = [f"Prices from {source_name(data['prices']['path'])}: {scope(run)}"]
    if warm_up := study.get("warm_up"):
        words[0] += f", after the warm-up ({warm_up['cause']})"
    if run.manifest["kind"] != "sweep":
        others = ", and other costs" * has_other_costs(config)
        words.append(f"{setting(config['costs']['bps'])} bps a side{others}")
    words += [f"fills at {execution.get('fill')}"] * ("fill" in execution)
    words += ["constant weights"] * (not execution["drift"])
    cash = "No risk-free rate was given, so cash earns 0"
    if (rate := data.get("risk_free")) is not None:
        named = f"from {source_name(rate['path'])}" if isinstance(rate, dict) else percent(rate, 2)
        cash = f"Risk-free rate {named}"
    text = f"{'; '.join(words)}. Benchmark: {study['benchmark']}. {cash}."
    text += f" The verdict allows for {plural(run.verdict['n_trials'], 'trial')}."
    if (looks := run.verdict["holdout_looks"]) and run.manifest["kind"] != "holdout":
        text += f" The holdout has had {plural(looks, 'look')}."
    yield Remark(text + f" {run.verdict.get('edge_is', '')}".rstrip())


def conventions(run: Run) -> Iterator[Block]:
    yield Bullets(list(_conventions(run)))


def _conventions(run: Run) -> Iterator[str]:
    execution, evaluation = run.config["execution"], run.config["evaluation"]
    study = run.manifest["study"]
    folds = plural(study["folds"], "fold") if "val_size" in evaluation else "one window"
    mean = study.get("mean_eligible")
    eligible = f", with {number(mean, 1)} symbols eligible on average" * (mean is not None)
    yield f"The results cover {plural(study['bars'], 'bar')} in {folds}{eligible}."
    for name, every in run.manifest.get("sampled_every", {}).items():
        yield (
            f"The scores and holdings of {name} are saved and ranked only every {every:,} bars "
            "(scorecard.max_scores). Its trades and returns are those of every bar."
        )
    if "fill" in execution:
        delay = f", after a delay of {plural(execution['delay'], 'bar')}" * bool(execution["delay"])
        fill = _FILLS[execution["fill"]]
        yield f"Decisions are taken at a bar's close, and filled {fill}{delay}."
    if execution["drift"]:
        yield "Weights drift with prices between trades, and trading back to target is charged."
    else:
        yield "Weights stay at their targets for free, which hides some turnover."
    last = "and so is" if execution["liquidate_at_end"] else "but not"
    yield f"The first entry is charged, {last} the last exit."
    if "periods_per_year" in evaluation:
        yield f"Yearly figures count {evaluation['periods_per_year']:,g} bars in a year."
    if "holdout_start" in evaluation and run.manifest["kind"] != "holdout":
        yield f"Nothing from {evaluation['holdout_start']} on reached these results."
    yield "A symbol that is missing from the price file is missing from the test."


def provenance(run: Run) -> Iterator[Block]:
    if run.manifest["warnings"]:
        yield Heading("Warnings")
        yield Bullets(run.manifest["warnings"])
    config = (run.path / CONFIG).read_text("utf-8")
    yield Listing("The config, with every default filled in", config)
    hashes = (f"{content}  {path}" for path, content in run.manifest.get("inputs", {}).items())
    yield Listing("The inputs, and the hashes of their content", "\n".join(hashes))
