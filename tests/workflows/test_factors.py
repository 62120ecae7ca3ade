"""`bt factors`, against pandas, statsmodels and scikit-learn."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from polars.testing import assert_frame_equal
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.multitest import multipletests

from netedge.data.samples.characteristics import characteristics
from netedge.stats.significance import CosineTest
from netedge.workflows.factors import screen
from netedge.workflows.options import Options
from tests.support import CONFIGS, bt, long_table, random_closes, saved, weekdays, write_config

MONTHS = np.arange("2000-02", "2005-02", dtype="datetime64[M]") - np.timedelta64(1, "D")
VARYING = ["good", "twin", "noise", "gappy", "coarse"]
NAN = np.nan


def anonymous_panel(seed=0):
    """60 months of unequal size: 36 of train, then 12 each of valid and test."""
    rng = np.random.default_rng(seed)
    month = np.repeat(np.arange(60), rng.integers(20, 60, 60))
    good, noise, other, luck = rng.normal(size=(4, len(month)))
    columns = {
        "timestamp": MONTHS[month],
        "ret": np.where(rng.random(len(month)) < 0.03, NAN, 0.02 * good + 0.1 * luck),
        "good": good,
        "twin": 1e6 - good + 0.5 * other,
        "noise": noise,
        "gappy": np.where(rng.random(len(month)) < 0.3, NAN, other**3),
        "coarse": np.where(month % 7, np.round(noise + other), 0.1),
        "macro": np.sin(month),
        "split": np.array(["train", "valid", "test"])[np.digitize(month, [36, 48])],
    }
    return pl.DataFrame(columns)


PANEL = anonymous_panel()
TRAIN = PANEL.filter(split="train")


def screened(source, **settings):
    return screen(source, Options(use_cache=False), **settings)


def of_panel(panel=PANEL, **settings):
    return screened(panel, target="ret", **settings)


def ic_by_pandas(panel, name, method="spearman", target="ret"):
    months = [rows[[name, target]] for _, rows in panel.to_pandas().groupby("timestamp")]
    varied = [rows for rows in months if rows.dropna()[name].nunique() > 1]
    return np.array([rows.corr(method).iloc[0, 1] for rows in varied])


def newey_west(series, lags):
    return sm.OLS(series, np.ones(len(series))).fit(cov_type="HAC", cov_kwds={"maxlags": lags})


def row_of(result, feature):
    return result.table("factors").filter(feature=feature).row(0, named=True)


@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_ic_and_its_significance_match_pandas_and_statsmodels(method):
    result = of_panel(method=method, lags=4)
    for name in VARYING:
        ic, row = ic_by_pandas(TRAIN, name, method), row_of(result, name)
        fit = newey_west(ic, 4)
        expected = {
            "ic_mean": ic.mean(),
            "ic_std": ic.std(ddof=1),
            "t_iid": sm.OLS(ic, np.ones(len(ic))).fit().tvalues[0],
            "t_nw": fit.tvalues[0],
            "ic_ir": ic.mean() / ic.std(ddof=1),
            "p_value": CosineTest.of(ic).p_value,
            "n_periods": 30 if name == "coarse" else 36,
            "ic_mean_test": ic_by_pandas(PANEL.filter(split="test"), name, method).mean(),
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, rel=1e-8)
    tested = result.table("factors").drop_nulls("p_value")
    for column, correction in (("p_holm", "holm"), ("q_value", "fdr_bh")):
        assert_allclose(tested[column], multipletests(tested["p_value"], method=correction)[1])
    assert set(tested.filter("significant")["feature"]) == {"good", "twin"}
    header = (result.path / "factors.csv").read_text().splitlines()[0]
    assert header.startswith("feature,ic_mean,ic_std,t_iid,t_nw,n_periods,")


def test_correlations_are_pairwise_over_the_screened_rows():
    result = of_panel()
    expected = TRAIN.select(*VARYING, "macro").to_pandas().corr().to_numpy()
    assert_allclose(result.table("factor_correlations")["correlation"], expected.ravel(), atol=1e-9)
    pairs = result.table("factor_pairs")
    assert pairs.height == (np.abs(np.triu(expected, 1)) > 0.5).sum()
    assert pairs.row(0)[:2] == ("good", "twin")


def test_other_splits_change_nothing_unless_all_is_asked_for():
    flipped = PANEL.with_columns(pl.when(split="train").then("ret").otherwise(-pl.col("ret")))
    ranking = ["feature", "ic_mean", "t_nw", "p_holm"]
    assert_frame_equal(*(of_panel(p).table("factors")[ranking] for p in (PANEL, flipped)))
    widened = row_of(of_panel(split="all"), "good")
    assert widened["ic_mean"] == pytest.approx(ic_by_pandas(PANEL, "good").mean())


def test_row_order_and_the_files_format_change_nothing():
    shuffled = PANEL.sample(fraction=1, shuffle=True, seed=1).fill_nan(None)
    shuffled = shuffled.with_columns(pl.col("split").str.to_titlecase())
    shuffled.rename({"timestamp": "Date", "split": "Split"}).write_csv("panel.csv", separator=";")
    assert_frame_equal(of_panel("panel.csv").table("factors"), of_panel().table("factors"))


def test_coverage_by_period_and_split():
    result = of_panel()
    sizes = PANEL.group_by("timestamp", "split", maintain_order=True).len()
    assert result.table("factor_coverage")["timestamp", "split", "rows"].rows() == sizes.rows()
    train, target = result.table("factor_splits").row(0, named=True), TRAIN["ret"].drop_nans()
    expected = {"rows": TRAIN.height, "labelled": len(target), "std": target.std()}
    expected |= {"median": target.median(), "max": target.max(), "periods": 36}
    assert {key: train[key] for key in expected} == pytest.approx(expected)
    assert result.table("factor_histogram").filter(split="train")["count"].sum() == len(target)
    gappy = row_of(result, "gappy")
    assert gappy["missing"] == pytest.approx(PANEL["gappy"].is_nan().mean())
    assert (gappy["min"], gappy["max"]) == (PANEL["gappy"].min(), PANEL["gappy"].max())


def test_each_kind_of_feature_is_recognised():
    place, count = pl.col("good").rank().over("timestamp"), pl.len().over("timestamp")
    panel = PANEL.with_columns(
        centred=(place - 1) / (count - 1) - 0.5,
        share=place / count,
        bounded=pl.col("good").tanh() / 10,
        dummy=pl.col("good") > 0,
        one=1,
        nothing=NAN,
    )
    factors = of_panel(panel).table("factors")
    assert set(factors.filter("rank_normalized")["feature"]) == {"centred", "share"}
    without_ic = factors.filter(pl.col("ic_mean").is_null())
    kinds = {"macro": "macro", "one": "constant", "nothing": "empty"}
    assert dict(without_ic["feature", "kind"].rows()) == kinds
    assert without_ic["notes"].null_count() == 0


def test_there_is_no_t_with_as_many_lags_as_periods():
    row = row_of(of_panel(lags=36), "good")
    assert (row["t_nw"], row["significant"]) == (None, True)
    assert "more periods than lags" in row["notes"]


def test_normalising_ranks_within_each_period():
    result = of_panel(normalize=True, method="pearson")
    gappy = pl.col("gappy").fill_nan(None)
    ranked = TRAIN.with_columns(((gappy.rank() - 1) / (gappy.count() - 1) - 0.5).over("timestamp"))
    expected = ic_by_pandas(ranked, "gappy", "pearson").mean()
    assert row_of(result, "gappy")["ic_mean"] == pytest.approx(expected)


def test_ic_by_category():
    result = of_panel(categories={"value": ["good", "twin", "gone"]})
    value, other = result.table("factor_categories").to_dicts()
    ics = [row_of(result, name)["ic_mean"] for name in ("good", "twin")]
    assert (value["category"], value["n_significant"], other["n_features"]) == ("value", 2, 4)
    assert value["abs_ic_mean"] == pytest.approx(np.abs(ics).mean())
    assert "gone" in result.manifest["warnings"][0]


def config_with(models=None, panel=PANEL, **sections):
    factors = {"panel": saved(panel), "target": "ret", "lags": 2, "models": models or {}}
    return {"factors": factors, **sections}


def test_long_labels_and_the_holdout_are_kept_apart():
    config = config_with(label={"horizon": 3}, evaluation={"holdout_start": "2004-07-01"})
    coverage = screened(config).table("factor_coverage")
    assert (coverage["screened"].sum(), coverage.height) == (34, 51)


def test_models_by_split_match_scikit_learn():
    features = ["good", "noise", "macro"]
    models = {name: {"model": name, "features": features} for name in ("ridge", "logistic")}
    result = screened(config_with(models, label={"horizon": 2}))
    train = TRAIN.filter(pl.col("timestamp") < MONTHS[34].item()).drop_nans("ret")
    test = PANEL.filter(split="test").drop_nans("ret")
    x, y, ahead, actual = (t[c].to_numpy() for t in (train, test) for c in (features, "ret"))
    predicted = make_pipeline(StandardScaler(), Ridge()).fit(x, y).predict(ahead)
    classifier = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10)).fit(x, y > 0)
    ridge, logistic = result.table("models").filter(split="test").to_dicts()
    ic = ic_by_pandas(test.with_columns(score=predicted), "score")
    expected = {
        "ic_mean": ic.mean(),
        "ic_t": newey_west(ic, 2).tvalues[0],
        "r_squared": metrics.r2_score(actual, predicted),
        "r_squared_vs_zero": 1 - np.square(actual - predicted).sum() / (actual @ actual),
        "accuracy": metrics.accuracy_score(actual > 0, predicted > 0),
    }
    assert {key: ridge[key] for key in expected} == pytest.approx(expected, rel=1e-5)
    assert logistic["f1"] == pytest.approx(metrics.f1_score(actual > 0, classifier.predict(ahead)))
    assert logistic["r_squared"] is None
    # Two-month labels are compounded every other month.
    groups = result.table("model_groups").filter(model="ridge", split="test", group=5)
    assert groups["timestamp"].to_list() == MONTHS[48::2].tolist()
    first = test.with_columns(score=predicted).filter(timestamp=MONTHS[48].item())
    assert groups["return"][0] == pytest.approx(
        first.top_k(groups["count"][0], by="score")["ret"].mean()
    )


def test_models_by_walk_forward_folds_never_see_later_rows():
    def by_fold(panel):
        evaluation = {"train_size": 24, "val_size": 12}
        config = config_with({"m": {"model": "ridge"}}, panel.drop("split"), evaluation=evaluation)
        result = screened(config)
        assert result.manifest["screening"]["periods"] == 23
        return result.table("model_folds")

    last_year = pl.col("timestamp") >= MONTHS[48].item()
    folds = by_fold(PANEL)
    changed = by_fold(PANEL.with_columns(pl.when(last_year).then(-pl.col("ret")).otherwise("ret")))
    assert folds["start"].to_list() == MONTHS[24::12].tolist()
    assert_frame_equal(folds.head(2), changed.head(2))
    assert changed["ic_mean"][2] == pytest.approx(-folds["ic_mean"][2])


def experiment(close):
    return {
        "data": {"prices": saved(long_table(close=close))},
        "features": {"sets": [], "define": {"mom": "close / lag(close, 3) - 1"}},
        "label": {"horizon": 10},
        "evaluation": {"n_splits": 2, "val_size": 50, "max_folds": 1},
    }


def test_an_experiment_is_screened_on_labels_that_resolve_before_validation():
    close = random_closes(0, 300, 8)
    result = screened(experiment(close))
    by_hand = long_table(mom=close[3:190] / close[:187], ret=close[13:200] / close[3:190])
    ic, row = ic_by_pandas(by_hand, "mom"), row_of(result, "mom")
    assert (row["n_periods"], row["lags"]) == (187, 18)
    assert row["t_nw"] == pytest.approx(newey_west(ic, 18).tvalues[0], rel=1e-8)

    close[200:] *= np.random.default_rng(1).uniform(0.5, 2, (100, 8))
    assert_frame_equal(screened(experiment(close)).table("factors"), result.table("factors"))
    assert row_of(screened(experiment(close), split="all"), "mom")["n_periods"] == 287


@pytest.mark.parametrize("kind", ["panel", "prices"])
def test_the_saved_config_gives_the_same_results(kind):
    models = {"ridge": {"model": "ridge", "params": {"alpha": 3}}}
    config = config_with(models) if kind == "panel" else experiment(random_closes(1))
    first = screened(config, normalize=True)
    again = screened(first.path / "config.yaml")
    for file in first.path.glob("*.parquet"):
        assert_frame_equal(again.table(file.stem), first.table(file.stem))


def test_the_command_prints_and_saves():
    finished = bt("factors", saved(PANEL), "--target", "ret", "--out", "out", "--details")
    assert finished.status == 0
    assert max(map(len, finished.out.splitlines())) <= 80
    for words in ("Strongest positive: good", "Strongest negative: twin", "macro series"):
        assert words in finished.said
    assert Path("out/summary.md").is_file()
    printed = json.loads(bt("factors", saved(PANEL), "--target", "ret", "--json").out)
    assert printed["factors"][0]["feature"] in ("good", "twin")


def test_a_copy_of_the_target_is_called_out():
    leaky = saved(PANEL.with_columns(peek=pl.col("ret") + pl.col("noise") / 10))
    assert "implausible for returns: peek" in bt("factors", leaky, "--target", "ret").said


def test_the_shipped_config_fits_a_file_of_the_46_characteristics():
    own_file = f"factors.panel={saved(characteristics())}"
    finished = bt("factors", CONFIGS / "characteristics.yaml", "--set", own_file, "--details")
    assert (finished.status, "Warning" in finished.err) == (0, False)
    for words in ("46 of 46", "valuation 7", "logistic test"):
        assert words in finished.said


TWICE = pl.DataFrame({"timestamp": weekdays(1).repeat(2), "symbol": "A", "x": [1, 2], "ret": 0.1})


@pytest.mark.parametrize(
    ("panel", "arguments", "message"),
    [
        (PANEL, "", "Say which column"),
        (PANEL, "--target rett", "Did you mean 'ret'"),
        (PANEL, "--target ret --method kendall", "--method"),
        (PANEL, "--target ret --lags -1", "--lags"),
        (PANEL, "--target ret --set costs.bps=5", "would change nothing"),
        (PANEL, "--target ret --set factors.models.m.score=good", "m.score: unknown key"),
        (PANEL, "--target ret --prices other.csv", "either data or factors.panel"),
        (PANEL, "--target ret --set label.horizon=50", "resolves in time"),
        (PANEL, "--target macro", "no cross-sectional IC"),
        (PANEL.drop("split"), "--target ret --set factors.models.m.model=ols", "needs a split"),
        (PANEL.drop("timestamp"), "--target ret", "no 'timestamp' column"),
        (PANEL["timestamp", "ret"], "--target ret", "no column of numbers"),
        (PANEL.clear(), "--target ret", "no rows"),
        (PANEL.with_columns(pl.col("split").shift(3)), "--target ret", "more than one split"),
        (PANEL.with_columns(split=pl.lit("a")), "--target ret", "no 'train'"),
        (TWICE, "--target ret", "rows that disagree"),
    ],
)
def test_bad_panels_get_one_message(panel, arguments, message):
    finished = bt("factors", saved(panel), *arguments.split())
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.said
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"evaluation": {}}, "--split all"),
        ({"factors": {"target": "x"}}, "label.column"),
        ({"factors": {"features": ["mmo"]}}, "factors.features"),
        ({"factors": {"categories": {"a": ["mom"], "b": ["mom"]}}}, "one category"),
    ],
)
def test_bad_configs_get_one_message(changes, message):
    finished = bt("factors", write_config(experiment(random_closes(0)) | changes))
    assert finished.status == 2
    assert message in finished.said


def test_the_real_characteristics_match_pandas(shared):
    file = shared / "data" / "firm_characteristics.parquet"
    row = row_of(screened(file, target="ret_next_1m", lags=12), "p2b")
    ic = ic_by_pandas(pl.read_parquet(file), "p2b", target="ret_next_1m")
    assert row["t_nw"] == pytest.approx(newey_west(ic, 12).tvalues[0], rel=1e-8)


def test_a_copy_of_the_target_draws_a_warning():
    panel = PANEL.with_columns(copy=100 * pl.col("ret"))
    said = bt("factors", saved(panel), "--target", "ret").said
    assert "implausible for returns: copy (1.00). Check" in said
