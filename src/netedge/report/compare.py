"""What differs between two runs: in the config, in the data, and in the results."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from netedge.core import formats as fmt
from netedge.core.errors import InputError, listing
from netedge.core.formats import SIMULATED, Column, number, percent, plural, setting, text_column
from netedge.report.assumptions import scope
from netedge.report.blocks import Answer, Block, Heading, Remark, Table
from netedge.report.overview import HEADLINE
from netedge.store.run import MAIN_TABLES, Run

_SAME = 1e-12
_SHOWN_ROWS = 40
_FIGURES = {
    column.key: column
    for column in (
        *(*HEADLINE, fmt.TURNOVER, fmt.GROSS_SHARPE, fmt.RANK_CORRELATION),
        Column("ic_t", "its t"),
        Column("t_nw", "Newey-West t"),
        Column("p_adjusted", "p after all tries", fmt.digits(3)),
        Column("dsr", "deflated Sharpe"),
        Column("n_trials", "trials", setting),
    )
}


@dataclass(frozen=True, eq=False)
class Comparison:
    a: Run
    b: Run
    config: pl.DataFrame
    """`key, a, b`, as text."""
    data: pl.DataFrame
    """The same for the inputs' content, the bars judged and the software."""
    results: pl.DataFrame
    """`row, figure, a, b, change` for every figure that differs in a row that both have."""
    only_a: list[str]
    only_b: list[str]


def compare(a: Run, b: Run) -> Comparison:
    shared = [name for name in MAIN_TABLES if a.has(name) and b.has(name)]
    if not shared:
        kinds = " and a ".join(run.manifest["kind"] for run in (a, b))
        raise InputError(f"A {kinds} have no results in common. Compare two of one kind.")
    first, second = (_figures(run, shared[0]) for run in (a, b))
    both = first.join(second, on=["row", "figure"], suffix="_b", maintain_order="left")
    both = both.rename({"value": "a", "value_b": "b"}).with_columns(
        change=pl.col("b") - pl.col("a")
    )
    differs = (pl.col("change").abs() > _SAME) | (pl.col("a").is_null() != pl.col("b").is_null())
    rows_a, rows_b = (dict.fromkeys(table["row"]) for table in (first, second))
    return Comparison(
        a=a,
        b=b,
        config=_differences(_settings(a), _settings(b)),
        data=_differences(_data(a), _data(b)),
        results=both.filter(differs),
        only_a=[row for row in rows_a if row not in rows_b],
        only_b=[row for row in rows_b if row not in rows_a],
    )


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    yield from opening(comparison)
    yield from causes(comparison)
    yield Heading("Results")
    yield from results(comparison, _SHOWN_ROWS)


def opening(comparison: Comparison) -> Iterator[Block]:
    runs = {"A": comparison.a, "B": comparison.b}
    if any(run.manifest.get("simulated") for run in runs.values()):
        yield Remark(SIMULATED, is_warning=True)
    keys = comparison.config["key"]
    why = f"They differ in {listing(keys, 4)}." if keys.len() else "Their configs are the same."
    if comparison.data.height:
        why += " Their data, dates or software differ."
    yield Answer(_moved(comparison), reason=why)
    for letter, run in runs.items():
        yield Remark(f"{letter}: {run.manifest['name']} {run.manifest['id']}; {scope(run)}")


def _moved(comparison: Comparison) -> str:
    changes = comparison.results
    if not (sharpes := changes.filter(figure="sharpe_net").drop_nulls()).is_empty():
        largest = sharpes.sort(pl.col("change").abs()).row(-1, named=True)
        growth = changes.filter(row=largest["row"], figure="cagr")["a", "b"].rows()
        return (
            f"From A to B, {largest['row']} moves{' most' * (sharpes.height > 1)}: Sharpe "
            f"{number(largest['a'])} to {number(largest['b'])}"
            + "".join(f", and {percent(a)} a year to {percent(b)}" for a, b in growth)
            + "."
        )
    if changes.height:
        return f"From A to B, {plural(changes.height, 'figure')} changed."
    if comparison.only_a or comparison.only_b:
        return "The two runs differ only in which rows they have."
    return "The two runs have the same results."


def causes(comparison: Comparison) -> Iterator[Block]:
    columns = [text_column("key"), text_column("a", "A"), text_column("b", "B")]
    for title, rows in (("Config", comparison.config), ("Data", comparison.data)):
        if rows.height:
            yield Table(rows, columns, title)
        else:
            yield from (Heading(title), Remark("No difference."))


def results(comparison: Comparison, most: int) -> Iterator[Block]:
    shown = comparison.results.filter(pl.col("figure").is_in(list(_FIGURES)))
    texts = [
        (row, _FIGURES[figure].title, *map(_FIGURES[figure].show, values))
        for row, figure, *values in shown.iter_rows()
    ]
    texts = [text for text in texts if text[2] != text[3]][:most]  # that can be seen to differ
    if texts:
        headings = {"row": "", "figure": "figure", "a": "A", "b": "B", "change": "B - A"}
        columns = [
            Column(key, text, str, key in ("row", "figure")) for key, text in headings.items()
        ]
        yield Table(pl.DataFrame(texts, list(headings), orient="row"), columns)
    if rest := comparison.results.height - len(texts):
        yield Remark(f"{rest:,} more figures differ; --json lists them all.")
    elif not texts:
        yield Remark("No difference in the rows that both have.")
    for letter, only in (("A", comparison.only_a), ("B", comparison.only_b)):
        if only:
            yield Remark(f"Only in {letter}: {listing(only)}.")


def _flat(values: Any, prefix: str = "") -> dict[str, Any]:
    if isinstance(values, list) and any(isinstance(item, dict) for item in values):
        values = dict(enumerate(values))
    if not isinstance(values, dict):
        return {prefix[:-1]: values}
    return {k: v for key, item in values.items() for k, v in _flat(item, f"{prefix}{key}.").items()}


def _settings(run: Run) -> dict[str, Any]:
    return _flat(run.config | {"sweep": run.manifest.get("sweep", {})})


def _data(run: Run) -> dict[str, Any]:
    hashes = run.manifest.get("inputs", {})
    content = {
        f"content of {key.removesuffix('.path')}": hashes[path][:12]
        for key, path in _flat(run.config).items()
        if isinstance(path, str) and path in hashes
    }
    versions = {name: run.manifest["versions"][name] for name in ("netedge", "python", "numpy")}
    return {**content, **run.manifest.get("study", {}), **versions}


def _differences(a: Mapping[str, Any], b: Mapping[str, Any]) -> pl.DataFrame:
    def text(value: Any) -> str | None:
        return value if value is None or isinstance(value, str) else json.dumps(value, default=str)

    rows = [
        (key, text(a.get(key)), text(b.get(key))) for key in {**a, **b} if a.get(key) != b.get(key)
    ]
    return pl.DataFrame(rows, dict.fromkeys(("key", "a", "b"), pl.String), orient="row")


def _figures(run: Run, name: str) -> pl.DataFrame:
    """`row, figure, value`. A sweep's row is named by its strategy, cost and grid values."""
    table = run.table(name)
    grid = [
        key for key in ("cost_bps", *run.manifest.get("sweep", {}).get("grid", ())) if key in table
    ]
    names = [
        ", ".join(
            [
                str(first),
                *(f"{k} {setting(v)}" for k, v in zip(grid, rest, strict=True) if v is not None),
            ]
        )
        for first, *rest in table[[table.columns[0], *grid]].iter_rows()
    ]
    figures = table.drop(grid).select(pl.selectors.numeric().cast(pl.Float64), row=pl.Series(names))
    long = figures.with_row_index().unpivot(index=["index", "row"], variable_name="figure")
    return long.sort("index", maintain_order=True).drop("index")
