"""`bt check`: how prices were understood, and what is wrong with them."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from netedge.backtest.prepare import prepare
from netedge.config.load import Config
from netedge.core.arrays import as_slice
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.data.inputs import load_prices, with_prices
from netedge.data.prices import Prices
from netedge.data.quality import all_findings
from netedge.data.readers.names import names_the_future
from netedge.data.samples.markets import SIMULATED_SUFFIX, is_simulated
from netedge.data.settings import Data, PriceSource, Universe
from netedge.report.check import Checked
from netedge.store.files import spreadsheet_safe, write_whole
from netedge.store.runs_folder import writing

_EXPORTS = (".parquet", ".csv")


def check_prices(source: PriceSource, progress: Progress) -> Checked:
    with progress.stage("reading data"):
        data = Data(prices=source)
        prices = load_prices(data, Universe(), None, progress.warn, progress.on_progress)
    return _checked(source, prices, [], progress)


def check_config(config: Config, progress: Progress) -> Checked:
    """Read every file as a run would, and so nothing of the holdout."""
    experiment = config.experiment
    data, universe, stop = experiment.data, experiment.universe, experiment.evaluation.holdout_start
    with config.locating_errors(), progress.stage("reading data"):
        prices = load_prices(data, universe, stop, progress.warn, progress.on_progress)
        inputs = with_prices(prices, data, universe, stop, progress.warn)
        study = prepare(experiment, inputs, progress.warn)
    counts = study.eligible.sum(axis=1)[as_slice(study.validation)]
    notes = [f"Eligible on a validation bar: {counts.min():,} to {counts.max():,} symbols."]
    own = study.panel.priced & np.isin(study.panel.symbols, study.panel.own_symbols())
    for file in (*inputs.features, *study.dataset.predictions.values()):
        share = (file.row >= 0)[own].mean()
        notes.append(f"{Path(file.source.path).name} has a current row for {share:.0%} of prices.")
    if stop:
        notes.append(f"The holdout, from {stop.date()}, was not looked at.")
    return _checked(data.prices, prices, notes, progress, experiment.label.column)


def _checked(
    source: PriceSource,
    prices: Prices,
    notes: list[str],
    progress: Progress,
    label: str | None = None,
) -> Checked:
    with progress.stage("checking"):
        findings = all_findings(prices.panel)
    for name in (n for n in prices.panel.fields if names_the_future(n) and n != label):
        progress.warn(
            f"{name} is named like a future return, and expressions can read it. If it is one, "
            f"make it label.column, or set ignore: {name} beside the path."
        )
    prices = replace(prices, notes=[*prices.notes, *notes])
    simulated = is_simulated([source.path], prices.panel.symbols)
    return Checked(source.path, prices, findings, progress.warnings, simulated)


def require_exportable(path: Path) -> None:
    if path.suffix.lower() not in _EXPORTS:
        raise InputError(f"--export {path}: expected a name that ends in .parquet or .csv.")


def export(checked: Checked, path: Path) -> None:
    """Write the clean long table, whole or not at all."""
    require_exportable(path)
    read = Path(checked.path).resolve()
    if path.resolve() == read or read in path.resolve().parents:
        raise InputError(f"--export {path} would change the data that was read. Write elsewhere.")
    table, content = checked.prices.long_table(), io.BytesIO()
    if checked.simulated:  # which a file can say only by its tickers
        bare = pl.col("symbol").cast(pl.String).str.strip_suffix(SIMULATED_SUFFIX)
        table = table.with_columns(bare + SIMULATED_SUFFIX)
    if path.suffix.lower() == ".csv":
        spreadsheet_safe(table).write_csv(content)
    else:
        table.write_parquet(content)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, [content.getvalue()])
