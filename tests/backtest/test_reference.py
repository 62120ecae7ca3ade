"""Published and independently computed figures, on real prices."""

import runpy

import polars as pl
import pytest
from numpy.testing import assert_allclose

from netedge.config.load import Override, load_config
from netedge.workflows.options import Options
from netedge.workflows.run import run
from tests.support import CONFIGS, summary_of

TEXTBOOK = "{fill: same_close, drift: false, liquidate_at_end: false}"
COLUMNS = ["sharpe_gross", "sharpe_net", "max_drawdown_gross", "ann_turnover"]


def run_example(name, *sets):
    return run(load_config(CONFIGS / name, [Override.parse(one) for one in sets]), Options())


@pytest.fixture(scope="module")
def etf_study(shared, tmp_path_factory):
    features = tmp_path_factory.mktemp("etfs") / "features.parquet"
    table = runpy.run_path(str(shared / "peers/make_inputs.py"))["etf_features"]()
    table.write_parquet(features, compression="uncompressed")
    source = f"{{path: {features}, sets_universe: true}}"
    return [f"data.prices={shared}/data/etfs.parquet", f"data.features={source}"]


@pytest.mark.parametrize(
    ("execution", "equal", "momentum"),
    [
        (TEXTBOOK, [0.6501, 0.6489, -0.3037, 0.0826], [0.4834, 0.4328, -0.3858, 4.7970]),
        (
            "{fill: same_close}",
            [0.6457, 0.6413, -0.3000, 0.3142],
            [0.4758, 0.4235, -0.3860, 4.9528],
        ),
        ("{}", [0.6490, 0.6446, -0.2993, 0.3184], [0.3874, 0.3352, -0.3952, 4.9587]),
    ],
)
def test_etf_study_gives_the_reference_figures(etf_study, execution, equal, momentum):
    unfitted = "strategies={ridge: null, logistic: null}"
    result = run_example("etfs.yaml", *etf_study, f"execution={execution}", unfitted)
    assert_allclose(result.table("summary")[COLUMNS], [equal, momentum], rtol=0, atol=5e-5)


def test_etf_study_as_published(etf_study):
    """Jansen, Machine Learning for Trading, 3rd edition. Its models have features of their own."""
    result = run_example("etfs.yaml", *etf_study, f"execution={TEXTBOOK}")
    sharpes = result.table("summary")[:2, ["sharpe_gross", "sharpe_net"]]
    assert_allclose(sharpes, [[0.64, 0.64], [0.48, 0.43]], rtol=0, atol=0.02)
    # What a notebook with scikit-learn's Ridge gives on these features.
    assert summary_of(result, "ridge")["sharpe_gross"] == pytest.approx(0.342, abs=5e-4)
    assert result.table("folds").cast(pl.String).row(0) == (
        "0", "2006-01-03", "2015-12-01", "2016-01-04", "2016-12-30",
    )  # fmt: skip


def btc_crossovers(shared, *sets):
    prices = f"data.prices={shared}/data/btcusdt_daily.parquet"
    result = run_example(
        "crossover.yaml", prices, "execution.fill=same_close", "costs.bps=0", *sets
    )
    return result.table("tuning").filter("chosen")


def test_btc_crossovers_as_published(shared):
    """From the cross-validation tutorial of VectorBT PRO."""
    chosen = btc_crossovers(shared)
    published = [
        [19, 34, 4.380746, 0.534007],
        [6, 7, 2.538909, -1.098628],
        [18, 20, 4.351354, 1.687363],
        [14, 18, 3.605775, 0.035346],
        [18, 21, 3.227437, 1.877054],
        [20, 27, 3.362096, 2.567751],
        [11, 18, 4.644594, -2.061754],
        [29, 30, 3.379370, 0.965434],
        [25, 28, 2.143645, 1.253361],
    ]
    columns = ["params.fast", "params.slow", "in_sample", "out_of_sample"]
    assert_allclose(chosen[columns], published, rtol=0, atol=5e-7)
    holding = [1.846205, -0.430642, -1.741407, 3.408079, -0.556471]
    holding += [0.954291, 3.241618, 0.686198, -0.038013, -0.917722]
    assert_allclose(chosen["benchmark_in_sample"], holding[:-1], rtol=0, atol=5e-7)
    assert_allclose(chosen["benchmark_out_of_sample"], holding[1:], rtol=0, atol=5e-7)


def test_btc_chosen_on_2020_and_traded_in_2021(shared):
    chosen = btc_crossovers(
        shared, "data.start=2020-01-01", "evaluation={train_size: 1Y, val_size: 1Y}"
    )
    columns = ["params.fast", "params.slow", "in_sample", "out_of_sample"]
    assert_allclose(chosen[columns], [[15, 20, 3.669815, -1.194048]], rtol=0, atol=5e-7)
