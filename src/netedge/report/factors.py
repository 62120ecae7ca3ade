"""What is said of the factors."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import Column, number, percent, plural
from netedge.report.blocks import Block, Bullets, Heading, Remark, Table
from netedge.store.run import Run

_SHOWN = 15
_PERIODS_A_LAG = 10  # with fewer, Newey-West errors are known to be too small

_whole, _tenths, _fine = (partial(number, digits=digits) for digits in (0, 1, 3))


def _text(key: str) -> Column:
    return Column(key, key, lambda value: "-" if value is None else str(value), is_text=True)


def _day(key: str, heading: str) -> Column:
    return Column(key, heading, lambda value: str(value)[:10])


def factors_blocks(run: Run) -> Iterator[Block]:
    for section in (_coverage, _ranking, _categories, _models):
        yield from section(run)
    yield Heading("Findings")
    yield Bullets(factor_findings(run))


def _coverage(run: Run) -> Iterator[Block]:
    facts, settings = run.manifest["screening"], run.config["factors"]
    yield Heading(
        f"{run.manifest['name']}: {plural(facts['features'], 'feature')} against {facts['target']}"
    )
    if settings["split"] == "all":
        scope = "All the data was used, so it can no longer validate what is chosen here."
    elif facts["splits"] == ["all"]:
        scope = "Nothing was set aside: the panel has no split column."
    else:
        scope = "The validation data plays no part in the ranking."
    yield Remark(
        f"Ranked on {plural(facts['rows'], 'row')} in {plural(facts['periods'], 'period')}, "
        f"{facts['start']} to {facts['end']}. {scope}"
    )
    splits = run.table("factor_splits").with_columns(each=pl.col("rows") / pl.col("periods"))
    columns = (
        *(_text("split"), _day("start", "from"), _day("end", "to")),
        Column("periods", "periods", _whole),
        Column("each", "rows\neach", _whole),
        Column("mean", "target\nmean", partial(number, digits=4)),
        Column("std", "\nsd", _fine),
        Column("share_positive", "above\nzero", percent),
    )
    yield Table(splits, columns)


def _ranking(run: Run) -> Iterator[Block]:
    factors, splits = (
        run.table("factors").drop_nulls("ic_mean"),
        run.manifest["screening"]["splits"],
    )
    method = run.config["factors"]["method"].capitalize()
    shown = f"the strongest {_SHOWN} of {factors.height}" if factors.height > _SHOWN else None
    yield Heading(f"{method} IC by feature" + (f": {shown}" if shown else ""))
    beside = [name for name in splits if name != "train" and len(splits) > 1][:2]
    columns = (
        _text("feature"),
        Column("ic_mean", "IC", _fine),
        Column("ic_std", "sd", _fine),
        Column("t_iid", "t\nplain", _tenths),
        Column("t_nw", "t\nNW", _tenths),
        Column("p_holm", "p\nHolm", _fine),
        *(Column(f"ic_mean_{name}", f"IC\n{name[:10]}", _fine) for name in beside),
    )
    yield Table(factors.head(_SHOWN), columns)


def _categories(run: Run) -> Iterator[Block]:
    if run.has("factor_categories"):
        yield Heading("IC by category")
        columns = (
            _text("category"),
            Column("n_features", "features", _whole),
            Column("n_significant", "significant", _whole),
            Column("abs_ic_mean", "mean |IC|", _fine),
            _text("strongest"),
            Column("strongest_ic", "its IC", _fine),
        )
        yield Table(run.table("factor_categories"), columns)


def _models(run: Run) -> Iterator[Block]:
    if run.has("models"):
        yield Heading("Models, out of sample and before any cost")
        columns = (
            *(_text("model"), _text("split")),
            Column("ic_mean", "IC", _fine),
            Column("ic_t", "IC\nt", _tenths),
            Column("r_squared", "R2", partial(percent, digits=2)),
            Column("accuracy", "accu-\nracy", percent),
            Column("base_rate", "base\nrate", percent),
            Column("auc", "AUC", _fine),
            Column("top_minus_bottom_mean", "top less\nbottom", partial(percent, digits=2)),
        )
        yield Table(run.table("models"), columns)


def factor_findings(run: Run) -> list[str]:
    """What the study shows, in sentences that are computed from it."""
    factors = run.table("factors")
    return [*_strength(factors), *_pairs(run), *_values(run, factors), *_caveats(factors)]


def _strength(factors: pl.DataFrame) -> Iterator[str]:
    for word, sign in (("positive", 1), ("negative", -1)):
        rows = factors.filter(sign * pl.col("ic_mean") > 0).head(3)["feature", "ic_mean", "t_nw"]
        if listed := [f"{name} {_fine(ic)} (t {_tenths(t)})" for name, ic, t in rows.iter_rows()]:
            yield f"Strongest {word}: {', '.join(listed)}."
    if (tested := factors.drop_nulls("p_value")).height:
        alone, holm, discovered = (
            (tested[p] < 0.05).sum() for p in ("p_value", "p_holm", "q_value")
        )
        lags = " to ".join(map(str, sorted({min(tested["lags"]), max(tested["lags"])})))
        yield (
            f"Significant at 5%, with {lags} Newey-West lags: {alone} of {tested.height} taken "
            f"alone, {holm} after correcting for their number (Holm), and {discovered} at a false "
            "discovery rate of 5%."
        )


def _pairs(run: Run) -> Iterator[str]:
    pairs = run.table("factor_pairs")
    listed = ", ".join(f"{a} and {b} {number(value)}" for a, b, value in pairs.head(3).iter_rows())
    if pairs.height:
        yield f"{plural(pairs.height, 'pair')} with a correlation beyond 0.5, led by {listed}."
    elif run.table("factors").height > 1:
        yield "No two features have a correlation beyond 0.5."


def _values(run: Run, factors: pl.DataFrame) -> Iterator[str]:
    ranked, varying = factors["rank_normalized"].sum(), (factors["kind"] == "cross_sectional").sum()
    done = " All were ranked within each period." * run.config["factors"]["normalize"]
    yield f"Already rank-normalised: {ranked} of {plural(int(varying), 'feature')}.{done}"
    if (gaps := factors.filter(pl.col("missing") > 0).sort("missing", descending=True)).height:
        worst = gaps.row(0, named=True)
        yield (
            f"{plural(gaps.height, 'feature')} with missing values, most of all {worst['feature']} "
            f"({percent(worst['missing'])}). They are dropped pair by pair."
        )
    splits = run.table("factor_splits")
    if unlabelled := int((splits["rows"] - splits["labelled"]).sum()):
        yield f"{plural(unlabelled, 'row')} without a target."


def _caveats(factors: pl.DataFrame) -> Iterator[str]:
    for note, names in (
        factors.drop_nulls("notes")
        .group_by("notes", maintain_order=True)
        .agg("feature")
        .iter_rows()
    ):
        yield f"{listing(names)}: {note}"
    short = factors.drop_nulls("t_nw").filter(pl.col("n_periods") < _PERIODS_A_LAG * pl.col("lags"))
    if short.height:
        yield (
            f"With under {_PERIODS_A_LAG} periods for each lag, the t is too large for "
            f"{listing(short['feature'], 3)}."
        )
