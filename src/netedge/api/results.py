"""A run directory as Python users see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from netedge.core.errors import InputError, import_extra, suggest
from netedge.store.run import REPORT, Run, reading
from netedge.store.runs_folder import writing
from netedge.verdict.thresholds import MetricThreshold, shortfalls


class _Table:
    """An attribute that is the table of its own name."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, results: Results | None, owner: type) -> pl.DataFrame:
        if results is None or not results.has(self._name):
            # Python's own error, so that hasattr and a notebook's inspector work.
            known = f" This one has: {', '.join(results.tables)}." if results else ""
            raise AttributeError(f"Not every run has the table '{self._name}'.{known}")
        return results.table(self._name)


class Results(Run):
    """The tables of a run, as Polars frames. `table(name)` gives any that `tables` lists."""

    summary = _Table()
    sweep = _Table()
    factors = _Table()
    event_summary = _Table()
    event_returns = _Table()
    event_list = _Table()
    folds = _Table()
    scores = _Table()
    trades = _Table()
    returns = _Table()
    holdings = _Table()
    ic = _Table()
    tuning = _Table()
    scorecard = _Table()

    def __init__(self, path: Path, thresholds: Sequence[MetricThreshold] = ()) -> None:
        super().__init__(path)
        self._thresholds = thresholds

    @property
    def shortfalls(self) -> list[str]:
        """Why the command line would exit 1: findings of look-ahead, and missed thresholds."""
        with reading(self):
            return list(shortfalls(self, self._thresholds))

    @property
    def warnings(self) -> list[str]:
        return list(self.manifest["warnings"])

    @property
    def report(self) -> Path:
        return self.path / REPORT

    def redraw(self) -> Path:
        """Draw `report.html` and `summary.md` again from the directory's other files."""
        from netedge.report.pages import write_pages

        with writing(self.report), reading(self):
            write_pages(self)
        return self.report

    def returns_of(self, strategy: str, column: str = "net") -> Any:
        """One strategy's returns as a pandas Series by time, which is what QuantStats takes."""
        pandas = import_extra("pandas", "pandas")
        rows = self.table("returns").filter(strategy=strategy)
        if rows.is_empty():
            known = self.returns["strategy"].unique()
            raise InputError(f"No strategy is called '{strategy}'.{suggest(strategy, known)}")
        if column not in (series := rows.select(pl.selectors.float()).columns):
            raise InputError(f"Returns have no column '{column}'.{suggest(column, series)}")
        times = pandas.DatetimeIndex(rows["timestamp"].to_numpy(), name="timestamp")
        return pandas.Series(rows[column].to_numpy(), times, name=strategy)

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})"

    def _repr_html_(self) -> str:
        from markdown_it import MarkdownIt

        from netedge.report.contents import contents
        from netedge.report.markdown import markdown

        with reading(self):
            return str(MarkdownIt("js-default").render(markdown(contents(self))))
