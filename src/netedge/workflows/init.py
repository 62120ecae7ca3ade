"""`bt init`: the example configs, or a first config for the user's own prices."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from netedge.config.schema import SCHEMA_FILE, SCHEMA_LINE, schema_text
from netedge.core.errors import InputError
from netedge.core.formats import plural
from netedge.core.progress import Progress
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.inputs import load_inputs
from netedge.data.panel import DAY, Panel
from netedge.data.settings import Data, PriceSource, Universe
from netedge.folds.frequency import periods_per_year
from netedge.report.check import extent
from netedge.store.runs_folder import writing

_LEAST_BARS_FOR_FOLDS = 60


@dataclass(frozen=True)
class Started:
    config: Path
    """The one to run first."""
    written: list[Path]
    kept: list[Path]
    """Files that were there already, and were left alone."""
    command: str
    """The one that runs the config."""


def examples_folder() -> Path:
    package = Path(str(files("netedge")))
    examples = package / "examples" / "configs"
    return examples if examples.is_dir() else package.parent.parent / "configs"  # in a clone


def copy_examples(folder: Path) -> Started:
    examples = examples_folder()
    texts = {
        folder / file.relative_to(examples): file.read_text(encoding="utf-8")
        for file in sorted(examples.rglob("*.*"))
        if file.suffix in (".yaml", ".py", ".csv")
    }
    return write_new(folder / "etfs.yaml", texts)


def write_starter(source: PriceSource, out: Path | None, progress: Progress) -> Started:
    stem = Path(source.path.removeprefix(SAMPLE_PREFIX)).name.partition(".")[0]
    out = out or Path("configs", (re.sub(r"[^\w-]+", "_", stem).strip("_") or "study") + ".yaml")
    if out.exists():
        raise InputError(f"{out} exists, and is left alone. Choose another file with --out.")
    with progress.stage("reading data"):
        panel = load_inputs(Data(prices=source), Universe(), None, progress.warn).panel
    if panel.n_bars < 5:
        raise InputError(f"{source.path} has {plural(panel.n_bars, 'bar')}: too few for a study.")
    lines = [
        SCHEMA_LINE,
        f"# {extent(panel)}.",
        "data:",
        f"  prices: {as_yaml(source, out.parent)}",
        "  # risk_free: 0.04  # a yearly rate, or a file",
        *_study(panel),
    ]
    return write_new(out, {out: "\n".join(lines) + "\n"})


def write_new(config: Path, texts: Mapping[Path, str], command: str = "run") -> Started:
    started = Started(config, [], [], command)
    for path, text in {**texts, config.with_name(SCHEMA_FILE): schema_text()}.items():
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with path.open("x", encoding="utf-8", newline="\n") as file:
                    file.write(text)
                started.written.append(path)
            except FileExistsError:
                started.kept.append(path)
    return started


def as_yaml(source: PriceSource, folder: Path) -> str:
    """The source, with a path from the config's folder if the data is in this project."""
    settings = source.model_dump(mode="json", exclude_none=True)
    if Path(source.path).is_relative_to(Path.cwd()):
        settings["path"] = Path(os.path.relpath(source.path, folder.resolve())).as_posix()
    return json.dumps(settings if len(settings) > 1 else settings["path"], ensure_ascii=False)


def _study(panel: Panel) -> list[str]:
    """Sizes follow from the data's length and frequency, never from its returns."""
    n_symbols, per_year = len(panel.symbols), periods_per_year(panel)
    usual_horizon = 24 if panel.intraday else max(round(per_year / 12), 1)
    horizon = max(min(usual_horizon, panel.n_bars // 40), 1)
    lookback = max(min(6 * usual_horizon, panel.n_bars // 8), 1)
    folds = _evaluation(panel)
    lines = [*folds, f"label: {{horizon: {horizon}}}  # the bars ahead that scores are judged on"]
    if panel.spacing >= 4 * DAY and "open" not in panel.fields and not panel.from_forward_returns:
        lines += [
            "# The bars are slow and have no opens, so next_close trades a whole bar late. If you",
            "# can trade at the very close that gives the signal, make it same_close.",
            "execution: {fill: next_close}",
        ]
    lines += ["costs: {bps: 10}  # a side; put in your own", "strategies:"]
    if n_symbols == 1:
        return [
            *lines,
            "  hold: {portfolio: {rule: all}}",
            "  trend:  # long above the moving average, and short below it",
            f"    score: close - sma(close, {max(lookback, 2)})",
            "    portfolio: {rule: crossover}",
        ]
    rebalance = "monthly" if panel.is_daily and horizon == usual_horizon else horizon
    n = max(min(n_symbols // 5, 50), 1)
    lines.insert(-2, f"portfolio: {{rule: top_n, n: {n}, rebalance: {rebalance}}}")
    lines += [
        "  equal: {portfolio: {rule: all}}",
        f"  momentum: {{score: 'ret(close, {lookback})'}}  # any expression",
    ]
    if folds[0].startswith("evaluation"):
        windows = sorted({horizon, max(lookback // 2, 1), lookback})
        features = [
            *(f"ret(close, {n})" for n in windows),
            f"std(ret(close, 1), {max(lookback, 2)})",
        ]
        lines += ["  ridge:  # fitted afresh on each fold's training window", "    model: ridge"]
        lines += ["    features:", *(f"      - {feature}" for feature in features)]
    return lines


def _evaluation(panel: Panel) -> list[str]:
    if panel.n_bars < _LEAST_BARS_FOR_FOLDS:
        return ["# Too few bars for walk-forward folds, so all of them are one window."]
    start, end = panel.timestamps[[0, -1]]
    if (end - start) / (365.25 * DAY) >= 7 and panel.spacing < 45 * DAY:
        # The holdout is whole calendar years, and at least one.
        holdout = (end - 360 * DAY).astype("datetime64[Y]").astype("datetime64[D]")
        years = int((holdout - start) / (365.25 * DAY))
        train, val, holdout_start = f"{min(years // 2, 10)}Y", "1Y", str(holdout)
    else:
        bars = int(0.85 * panel.n_bars)
        train, val = str(2 * bars // 5), str(3 * bars // 25)
        holdout_start = panel.when(bars) + ":00" * panel.intraday
    unit = "" if val.endswith("Y") else ", in bars"
    return [
        "evaluation:",
        f"  train_size: {train}  # what each fold learns from{unit}",
        f"  val_size: {val}  # and what it is then judged on",
        f"  holdout_start: {holdout_start}  # untouched until bt holdout",
    ]
