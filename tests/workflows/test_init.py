"""`bt init`, `bt schema`, and the limits on a config."""

import json
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from netedge.config.document import parse_document
from netedge.config.load import load_config
from netedge.core.errors import InputError
from tests.support import CONFIGS, ROOT, bt, long_table, random_closes, saved, write_config


@pytest.fixture(scope="module")
def faults_in():
    schema = json.loads(bt("schema").out)
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    return lambda text: list(validator.iter_errors(parse_document(text, "x", Path()).values))


def test_init_copies_the_examples_and_overwrites_nothing():
    Path("configs").mkdir()
    Path("configs/crossover.yaml").write_text("mine")
    assert "Kept your configs/crossover.yaml" in bt("init").out
    assert Path("configs/crossover.yaml").read_text() == "mine"
    assert Path("configs/etfs.yaml").read_text() == (CONFIGS / "etfs.yaml").read_text()
    assert Path("configs/schema.json").read_text() == bt("schema").out
    yahoo = load_config("configs/etfs_yahoo.yaml").experiment.data.prices
    assert (len(set(yahoo.yahoo.symbols)), Path(yahoo.path).parent) == (100, Path.cwd() / "data")


@pytest.mark.parametrize(
    ("bars", "symbols", "step", "has_folds"),
    [
        (8, 3, "D", False),
        (70, 2, "D", True),
        (2700, 6, "D", True),
        (100, 6, "M", True),
        (500, 1, "h", True),
    ],
)
def test_a_first_config_fits_the_data_and_runs(bars, symbols, step, has_folds, faults_in):
    times = (np.datetime64("2010-01", step) + np.arange(bars).astype(f"m8[{step}]")).astype(
        "datetime64[us]"
    )
    path = saved(long_table(times, close=random_closes(0, bars, symbols)))
    config = json.loads(bt("init", "--prices", path, "--json").out)["config"]
    assert not faults_in(Path(config).read_text())
    finished = bt("run", config, "--json")
    assert finished.status == 0, finished.err
    assert (json.loads(finished.out)["study"]["folds"] >= 2) == has_folds
    assert "left alone" in bt("init", "--prices", path).err


def test_the_schema_accepts_every_example_and_short_form(faults_in):
    for config in (*CONFIGS.glob("*.yaml"), ROOT / "data/examples/study.yaml"):
        assert not faults_in(config.read_text()), config
    assert not faults_in(
        "{extends: a.yaml, data: {features: [a.csv, {path: b.csv, lag: 3M}], risk_free: r.csv},"
        " universe: {symbols: [7203, ON], exclude: SPY}, costs: null,"
        " strategies: {gone: null, mix: {blend: [a, b]}}}"
    )


@pytest.mark.parametrize(
    "text",
    ["dta: {}", "data: {prices: {pth: x}}", "data: {prices: {values: price}}", "costs: {bps: low}"],
)
def test_the_schema_refuses_mistakes(text, faults_in):
    assert faults_in(text)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 1_000_001, "limit of 1,000,000 bytes"),
        (BOMB, "200,000 values"),
        ("a: " + "[" * 5000, "20 levels"),
        ("a: &a [*a]", "with aliases expanded"),
        ("extends: study.yaml", "circle"),
        (f"data: {{prices: x}}\nstrategies: {{s: {{score: {'-' * 500}close}}}}", "100 levels"),
        ("data: {prices: {path: x, date_format: %d/%m/%Y}}", "in quotes"),
    ],
    ids=range(7),
)
def test_configs_past_the_limits_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        load_config(write_config(text))


def test_a_config_copied_from_a_web_page():
    text = (
        "data:\n  prices: x\nuniverse: {symbols: [NA, ON, 0050]}\nstrategies: {s: {score: close}}"
    )
    config = load_config(write_config(text.replace(" ", "\N{NO-BREAK SPACE}")))
    assert config.experiment.universe.symbols == ("NA", "ON", "0050")
