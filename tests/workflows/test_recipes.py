"""`bt init NAME`. tests/test_docs.py runs each recipe as it is written."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from netedge.config.load import Override, load_config
from netedge.data.samples.markets import sample_table
from netedge.data.settings import sources_in
from netedge.workflows.options import Options
from netedge.workflows.recipes import RECIPES
from netedge.workflows.run import run
from tests.support import CONFIGS, ROOT, bt, long_table, random_closes, saved


def test_the_list_and_the_gallery_show_every_recipe_as_it_is():
    listed = json.loads(bt("init", "--list", "--json").out)["recipes"]
    assert [one["name"] for one in listed] == list(RECIPES)
    gallery = (ROOT / "docs/recipes.md").read_text()
    shown = re.findall(r"\(\.\./configs/(\w+)\.yaml\).*?```yaml\n(.*?)```", gallery, re.DOTALL)
    assert [name for name, _ in shown] == list(RECIPES)
    for name, excerpt in shown:
        lines = (CONFIGS / f"{name}.yaml").read_text().splitlines()
        assert set(excerpt.splitlines()) <= set(lines), name


@pytest.mark.parametrize("name", RECIPES)
def test_a_download_has_every_symbol_that_is_named_and_nothing_simulated(name):
    assert bt("init", name, "--yahoo", "--out", "mine.yaml").status == 0
    experiment = load_config("mine.yaml").experiment
    assert not [one for one in sources_in(experiment) if one.path.startswith("sample:")]
    assert Path(experiment.data.prices.path).parent == Path.cwd() / "data"
    rest = re.sub(r"#.*|  prices: .*", "", Path("mine.yaml").read_text())
    assert set(re.findall(r"\b[A-Z]{3}\b", rest)) <= set(experiment.data.prices.yahoo.symbols)


def test_a_recipe_takes_prices_and_overwrites_nothing():
    path = saved(long_table(close=random_closes(0, 60, 1)))
    assert bt("init", "crypto_momentum", "--prices", path).status == 0
    assert "SIMULATED" not in bt("run", "configs/crypto_momentum.yaml").said
    assert "left alone" in bt("init", "crypto_momentum").err
    assert "Did you mean" in bt("init", "fabre").err


def test_simulated_funding_marks_a_run_on_real_prices():
    path = saved(long_table(close=random_closes(0, 60, 1)))
    said = bt("run", CONFIGS / "crypto_momentum.yaml", "--prices", path).said
    assert "SIMULATED" in said
    assert "costs.funding=null" in said


def test_an_exported_sample_does_not_pass_for_real_funds():
    bt("check", "sample:funds", "--export", "funds.parquet")
    assert "SPY.SIM" in pl.read_parquet("funds.parquet")["symbol"]


def faber(months):
    assets = months[["SPY", "EFA", "IEF", "VNQ", "DBC"]]
    weights = 0.2 * (assets > assets.rolling(10).mean())
    return weights.assign(BIL=1 - weights.sum(axis=1))


def dual_momentum(months):
    gain = months.pct_change(12)
    stocks = np.where(gain["SPY"] >= gain["EFA"], "SPY", "EFA")
    return only(months, np.where(gain["SPY"] > gain["BIL"], stocks, "AGG"))


def vaa(months):
    momentum = sum(12 / n * months.pct_change(n) for n in (1, 3, 6, 12)).fillna(0)
    risky, safe = momentum[["SPY", "EFA", "VWO", "AGG"]], momentum[["LQD", "IEF", "SHY"]]
    return only(months, risky.idxmax(axis=1).where((risky > 0).all(axis=1), safe.idxmax(axis=1)))


def only(months, picks):
    return 0 * months + (np.asarray(picks)[:, None] == months.columns.to_numpy())


@pytest.mark.parametrize("weights_of", [faber, dual_momentum, vaa])
def test_a_monthly_recipe_earns_what_pandas_says(weights_of):
    prices = sample_table("funds").filter(pl.col("timestamp").dt.year() < 2012)
    sets = [f"data.prices={saved(prices)}", "execution.fill=same_close", "costs.bps=0"]
    config = load_config(CONFIGS / f"{weights_of.__name__}.yaml", list(map(Override.parse, sets)))
    returns = run(config, Options(use_cache=False)).table("returns").to_pandas()
    ours = (1 + returns.set_index("timestamp")["net"]).resample("ME").prod() - 1
    closes = prices.to_pandas().pivot(index="timestamp", columns="symbol", values="close")
    months = closes.resample("ME").last()
    expected = (weights_of(months).shift() * months.pct_change()).sum(axis=1)
    np.testing.assert_allclose(ours["2007-03":], expected["2007-03":], atol=1e-12)
