import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import netedge
from tests.support import bt, config_of, long_table, random_closes, write_config

PRICES = long_table(close=random_closes(0, 300, 8))
SECTIONS = {"evaluation": {"n_splits": 2, "val_size": 50}, "portfolio": {"n": 3}}
RIDGE = {"model": "ridge", "features": ["ret_5d", "vol_10d"]}


def with_prices(prices, **strategy):
    return {"data": {"prices": prices}, "strategies": {"m": RIDGE | strategy}, **SECTIONS}


def test_every_way_to_give_a_config_and_its_prices_agrees():
    config = config_of(PRICES, {"m": RIDGE}, **SECTIONS)
    wide = PRICES.to_pandas().pivot(index="timestamp", columns="symbol", values="close")
    expected = netedge.run(write_config(config)).returns
    for results in (
        netedge.run(config),
        netedge.run(netedge.Experiment.model_validate(config)),
        netedge.run(with_prices(PRICES)),
        netedge.run(with_prices(PRICES.to_pandas().set_index(["timestamp", "symbol"]))),
        netedge.run(with_prices("absent.csv"), prices=wide),
    ):
        assert_frame_equal(results.returns, expected)


def test_a_run_on_a_frame_runs_again_from_its_directory():
    results = netedge.run(with_prices(PRICES))
    assert bt("run", results.path / "config.yaml", "--out", "again").status == 0
    assert_frame_equal(netedge.load_run("again").returns, results.returns)


def test_an_estimator_object_is_copied_for_each_fold_and_can_be_swept():
    pipeline = make_pipeline(Ridge())
    by_name = netedge.sweep(with_prices(PRICES), {"params.alpha": [1, 1e4]}).sweep
    by_object = netedge.sweep(
        with_prices(PRICES, model=pipeline), {"params.ridge__alpha": [1, 1e4]}
    )
    assert_frame_equal(by_object.sweep["sharpe_net", "ic_mean"], by_name["sharpe_net", "ic_mean"])
    assert not hasattr(pipeline[-1], "coef_")


def test_estimator_objects_that_differ_do_not_share_the_cache():
    weak, strong = (
        netedge.run(with_prices(PRICES, model=Ridge(alpha))).scores for alpha in (1, 1e4)
    )
    assert weak["score"].std() > strong["score"].std()


def test_audit_holdout_and_orders_take_frames():
    config = with_prices(PRICES)
    config["evaluation"] = config["evaluation"] | {"holdout_start": "2021-01-01"}
    audited = netedge.audit(config, fail_under=["sharpe_net=99"])
    assert audited.table("findings").is_empty()
    assert "under 99" in audited.shortfalls[0]
    assert str(netedge.holdout(config).returns["timestamp"][0]) == "2021-01-01"
    held = pl.DataFrame({"symbol": ["S00"], "shares": [7]})
    with pytest.warns(netedge.StudyWarning, match="stale"):
        placed = netedge.orders(config, capital=1e5, holdings=held, rebalance_now=True)
    assert placed.table("targets").filter(symbol="S00")["shares_before"].item() == 7
    assert "orders of m" in bt("show", placed.path).out


def test_factors_takes_a_frame():
    panel = PRICES.with_columns(target=PRICES["close"] * 2)
    with pytest.warns(netedge.StudyWarning, match="implausible"):
        screened = netedge.factors(panel, target="target")
    assert screened.factors["ic_mean"].to_list() == pytest.approx([1])


def test_returns_go_into_quantstats():
    quantstats = pytest.importorskip("quantstats")
    results = netedge.run(with_prices(PRICES))
    sharpe = quantstats.stats.sharpe(results.returns_of("m"))
    assert sharpe == pytest.approx(results.summary["sharpe_net"][0])


def test_faults_and_warnings_are_pythons_own():
    with pytest.raises(netedge.InputError, match="Did you mean 'n'"):
        netedge.run(with_prices(PRICES), overrides={"portfolio.nn": 2})
    with pytest.raises(TypeError, match="output"):
        netedge.run(with_prices(PRICES), output="here")
    close = random_closes(0, 300, 8)
    close[-1, 1:] = np.nan
    with pytest.warns(netedge.StudyWarning, match="thin"):
        results = netedge.run(with_prices(long_table(close=close)))
    with pytest.raises(netedge.InputError, match="Did you mean 'returns'"):
        results.table("retrns")


def test_numpy_values_and_estimator_objects_can_fill_a_grid():
    config = with_prices(PRICES, params={"alpha": np.float64(2)})
    swept = netedge.sweep(config, {"portfolio.n": np.arange(2, 4)}, cost_bps=np.array([5.0]))
    assert swept.sweep["portfolio.n", "cost_bps"].rows() == [(2, 5), (3, 5)]
    models = netedge.sweep(with_prices(PRICES), {"model": [Ridge(1), Ridge(1e4)]})
    assert [name[:12] for name in models.sweep["model"]] == ["object:Ridge"] * 2
    with pytest.raises(netedge.InputError, match="only for model"):
        netedge.run(with_prices(PRICES, params={"estimator": Ridge()}))


def test_arguments_in_the_command_lines_form_and_slips():
    results = netedge.run(with_prices(PRICES), overrides=["portfolio.n=2"], fail_under="dsr=2")
    assert results.config["portfolio"]["n"] == 2
    assert len(results.shortfalls) == 1
    assert not hasattr(results, "tuning")
    assert "Prices from a frame" in results._repr_html_()
    with pytest.raises(netedge.InputError, match="Did you mean 'gross'"):
        results.returns_of("m", "gros")
    with pytest.raises(netedge.InputError, match="goes in prices="):
        netedge.run(PRICES)


def test_the_holdout_of_a_blend_shows_the_purge_of_the_model_in_it():
    config = with_prices(PRICES)
    config["evaluation"] = config["evaluation"] | {"holdout_start": "2021-01-01"}
    config["strategies"] |= {"s": {"score": "ret_5d"}, "b": {"blend": ["m", "s"]}}
    assert "Training stops early" in netedge.holdout(config, "b").report.read_text("utf-8")
