"""What is said of a study of features."""

from collections.abc import Iterator

import polars as pl

from netedge.core.errors import listing
from netedge.core.formats import (
    RANK_CORRELATION,
    Column,
    digits,
    moment,
    number,
    percent,
    plural,
    text_column,
)
from netedge.report.blocks import Answer, Block, Bullets, Doubt, Doubts, Heading, Remark, Table
from netedge.report.strategies import once_per_run
from netedge.store.run import Run

_LEADERS = 8
_whole, _tenths, _fine = (digits(count) for count in (0, 1, 3))
_SIGNIFICANCE = (
    Column("p_holm", "p after\nall tries", _fine),
    Column("significant", "signi-\nficant", lambda flag: "yes" if flag else ""),
)
_MOST_IN_GROUPS = 40


@once_per_run
def strongest_first(run: Run) -> pl.DataFrame:
    """The features that have an IC, with the `t` that their p-values come from."""
    table = run.table("factors").drop_nulls("ic_mean")
    return table.sort(pl.col("ic_mean").abs(), descending=True, maintain_order=True).with_columns(
        pl.col("significant").fill_null(False), t="t_ewc" if "t_ewc" in table else "t_nw"
    )


def correlation_name(run: Run) -> str:
    return "rank correlation" if run.config["factors"]["method"] == "spearman" else "correlation"


def answer(run: Run) -> Iterator[Block]:
    features, target = strongest_first(run), run.manifest["screening"]["target"]
    if features.is_empty():
        yield Answer(f"No feature could be measured against {target}.")
        return
    found, count = features.filter("significant")["feature"], plural(features.height, "feature")
    text = f"None of {count} predicts {target} beyond what luck would give."
    if found.len():
        verb = "predicts" if found.len() == 1 else "predict"
        text = f"{found.len():,} of {count} {verb} {target} beyond luck: {listing(found)}."
    first = features.row(0, named=True)
    reason = (
        f"The strongest is {first['feature']}, with a mean {correlation_name(run)} of "
        f"{_fine(first['ic_mean'])}. Significance is at 5%, allowing for how many were tried."
    )
    yield Answer(text, reason=reason)


def _columns(run: Run, *more: Column) -> list[Column]:
    splits = run.manifest["screening"]["splits"]
    beside = [name for name in splits if name != "train" and len(splits) > 1][:2]
    heading = correlation_name(run).replace("correlation", "cor-\nrelation")
    return [
        text_column("feature"),
        Column("ic_mean", heading, _fine),
        *more,
        Column("t", "t", _tenths),
        *_SIGNIFICANCE,
        *(Column(f"ic_mean_{name}", f"in\n{name[:10]}", _fine) for name in beside),
    ]


def leaders(run: Run) -> Iterator[Block]:
    """The significant features come first, and then the strongest."""
    features = strongest_first(run).sort("significant", descending=True, maintain_order=True)
    columns = _columns(run)
    for table, figure, shown in (
        ("factor_within", "ic_mean", Column("within", "within\ngroups", _fine)),
        ("fama_macbeth", "t_ewc", Column("controlled", "t beside\ncontrols", _tenths)),
    ):
        if run.has(table):
            more = run.table(table).select("feature", pl.col(figure).alias(shown.key))
            features = features.join(more, "feature", "left", maintain_order="left")
            columns.append(shown)
    if features.height:
        yield Table(features.head(_LEADERS), columns)


def every_feature(run: Run) -> Iterator[Block]:
    more = [
        Column("ic_std", "its\nspread", _fine),
        Column("ic_ir", "mean over\nspread"),
        Column("t_iid", "plain\nt", _tenths),
        *[Column("t_nw", "Newey-\nWest t", _tenths)] * ("t_ewc" in strongest_first(run)),
    ]
    yield Table(
        strongest_first(run),
        [*_columns(run, *more), text_column("category")],
        "Every feature, the strongest first",
        f"The mean over the periods of its {correlation_name(run)} with the target, known as the "
        "information coefficient. A negative one ranks as well, in reverse. The p-value is "
        "corrected for the number of features by Holm's method.",
        sortable=True,
    )


def survivors(run: Run) -> Iterator[Block]:
    """Which features still predict within groups, and beside the controls."""
    settings = run.config["factors"]
    controls = listing(settings.get("controls") or ["a constant"])
    for table, how in (
        ("factor_within", f"Within each {settings.get('by')}"),
        ("fama_macbeth", f"In regressions beside {controls} (Fama-MacBeth)"),
    ):
        if run.has(table):
            found = run.table(table).filter("significant")["feature"]
            yield Remark(f"{how}, beyond luck: {listing(found) if found.len() else 'none'}.")


def within_groups(run: Run) -> Iterator[Block]:
    if not run.has("factor_within"):
        return
    by, name = run.config["factors"]["by"], correlation_name(run)
    overall = strongest_first(run).select("feature", overall="ic_mean")
    rows = overall.join(run.table("factor_within"), "feature", maintain_order="left")
    yield Table(
        rows,
        [
            text_column("feature"),
            Column("overall", "over all\nrows", _fine),
            Column("ic_mean", "within\ngroups", _fine),
            Column("t_ewc", "t", _tenths),
            *_SIGNIFICANCE,
        ],
        f"The {name} within each {by}",
        "A feature that loses much of it here is largely a bet on the groups themselves.",
        sortable=True,
    )
    groups = run.table("factor_groups").drop_nulls("t_ewc")
    yield Table(
        groups.sort(pl.col("t_ewc").abs(), descending=True).head(_MOST_IN_GROUPS),
        [
            *(text_column("feature"), text_column("group", by)),
            Column("ic_mean", name.replace(" ", "\n"), _fine),
            Column("t_ewc", "t", _tenths),
            *_SIGNIFICANCE,
        ],
        f"The strongest results in one {by}",
        f"The p-value allows for all {groups.height:,} pairs of a feature and a group.",
        sortable=True,
    )


def regressions(run: Run) -> Iterator[Block]:
    if run.has("fama_macbeth"):
        yield Table(
            run.table("fama_macbeth").drop_nulls("coefficient"),
            [
                text_column("feature"),
                Column("is_control", "control", lambda flag: "yes" if flag else ""),
                Column("coefficient", "coeffi-\ncient", lambda value: f"{value:.3g}"),
                Column("per_deviation", "for one\ndeviation", digits(4)),
                Column("t_ewc", "t", _tenths),
                *_SIGNIFICANCE,
            ],
            "Fama-MacBeth regressions",
            "In each period, the target is regressed on the controls and one feature. These are "
            "the mean slopes. A control's is from the regression on the controls alone.",
            sortable=True,
        )


def doubts(run: Run) -> Iterator[Block]:
    found = []
    if run.config["factors"]["split"] == "all":
        found.append("All the data was used, so it can no longer validate what is chosen here.")
    elif run.manifest["screening"]["splits"] == ["all"]:
        found.append("Nothing was set aside: the panel has no split column.")
    notes = run.table("factors").drop_nulls("notes").group_by("notes", maintain_order=True)
    found += [f"{listing(names)}: {note}" for note, names in notes.agg("feature").iter_rows()]
    yield Doubts([*map(Doubt, found)])


def warnings(run: Run) -> Iterator[Block]:
    yield from (Remark(text, is_warning=True) for text in run.manifest["warnings"])


def terms(run: Run) -> Iterator[Block]:
    facts = run.manifest["screening"]
    kept_back = run.config["factors"]["split"] != "all" and facts["splits"] != ["all"]
    yield Remark(
        f"Ranked on {plural(facts['rows'], 'row')} in {plural(facts['periods'], 'period')}, "
        f"{facts['start']} to {facts['end']}."
        + " The validation data plays no part in the ranking."
        * kept_back
    )


def splits(run: Run) -> Iterator[Block]:
    rows = run.table("factor_splits").with_columns(each=pl.col("rows") / pl.col("periods"))
    columns = (
        text_column("split"),
        Column("start", "from", lambda value: moment(value)[:10]),
        Column("end", "to", lambda value: moment(value)[:10]),
        Column("periods", "periods", _whole),
        Column("each", "rows\neach", _whole),
        Column("mean", "target's\nmean", digits(4)),
        Column("std", "its\nspread", _fine),
        Column("share_positive", "above\nzero", percent),
    )
    yield Table(rows, columns)


def categories(run: Run) -> Iterator[Block]:
    if run.has("factor_categories"):
        columns = (
            text_column("category"),
            Column("n_features", "features", _whole),
            Column("n_significant", "significant", _whole),
            Column("abs_ic_mean", "mean size of\ncorrelation", _fine),
            text_column("strongest"),
            Column("strongest_ic", "its cor-\nrelation", _fine),
        )
        yield Table(run.table("factor_categories"), columns, "By category")


def models(run: Run) -> Iterator[Block]:
    if run.has("models"):
        columns = (
            *(text_column("model"), text_column("split"), RANK_CORRELATION),
            Column("ic_t", "t", _tenths),
            Column("r_squared", "R2", digits(2, percent)),
            Column("accuracy", "accu-\nracy", percent),
            Column("base_rate", "base\nrate", percent),
            Column("auc", "AUC", _fine),
            Column("top_minus_bottom_mean", "top less\nbottom", digits(2, percent)),
        )
        yield Table(run.table("models"), columns, "Models, out of sample and before any cost")


def findings(run: Run) -> Iterator[Block]:
    """What the study shows, in sentences that are computed from it."""
    yield Heading("Findings")
    yield Bullets([*_strength(strongest_first(run)), *_pairs(run), *_values(run)])


def _strength(factors: pl.DataFrame) -> Iterator[str]:
    for word, sign in (("positive", 1), ("negative", -1)):
        rows = factors.filter(sign * pl.col("ic_mean") > 0).head(3)["feature", "ic_mean", "t"]
        if listed := [f"{name} {_fine(ic)} (t {_tenths(t)})" for name, ic, t in rows.iter_rows()]:
            yield f"Strongest {word}: {', '.join(listed)}."
    if (tested := factors.drop_nulls("p_value")).height:
        alone, holm, discovered = (
            (tested[p] < 0.05).sum() for p in ("p_value", "p_holm", "q_value")
        )
        yield (
            f"Significant at 5%: {alone} of {tested.height} taken alone, {holm} after correcting "
            f"for their number (Holm), and {discovered} at a false discovery rate of 5%."
        )


def _pairs(run: Run) -> Iterator[str]:
    pairs = run.table("factor_pairs")
    listed = ", ".join(f"{a} and {b} {number(value)}" for a, b, value in pairs.head(3).iter_rows())
    if pairs.height:
        yield f"{plural(pairs.height, 'pair')} with a correlation beyond 0.5, led by {listed}."
    elif run.table("factors").height > 1:
        yield "No two features have a correlation beyond 0.5."


def _values(run: Run) -> Iterator[str]:
    factors = run.table("factors")
    ranked, varying = factors["rank_normalized"].sum(), (factors["kind"] == "cross_sectional").sum()
    done = " All were ranked within each period." * run.config["factors"]["normalize"]
    yield f"Already rank-normalised: {ranked} of {plural(int(varying), 'feature')}.{done}"
    if (gaps := factors.filter(pl.col("missing") > 0).sort("missing", descending=True)).height:
        worst = gaps.row(0, named=True)
        yield (
            f"{plural(gaps.height, 'feature')} with missing values, most of all {worst['feature']} "
            f"({percent(worst['missing'])}). They are dropped pair by pair."
        )
    table = run.table("factor_splits")
    if unlabelled := int((table["rows"] - table["labelled"]).sum()):
        yield f"{plural(unlabelled, 'row')} without a target."
