from pathlib import Path

import pytest

from netedge.config.grid import choices, expand
from netedge.config.load import Override, load_config
from netedge.config.screening import load_screening
from netedge.config.variation import tuning_variants
from netedge.core.errors import InputError
from tests.support import write_config

BASE = "data: {prices: prices.csv}\nstrategies:\n  m: {score: close}\n"


def load(text, *sets):
    return load_config(write_config(text), [Override.parse(one) for one in sets]).experiment


def fault(text, *sets):
    with pytest.raises(InputError) as caught:
        load(text, *sets)
    return str(caught.value)


def test_all_faults_come_at_once_with_file_line_key_and_spelling():
    message = fault(
        "data:\n  prices: absent.csv\n  benchmrk: SPY\n"
        "evaluation: {train_size: 10 years}\n"
        "portfolio:\n  rule: topn\n  n: ten\n"
        "execution: {fill: next_opn}\n"
        "costs: {bps: -1}\ncosts: {bps: -2}\n"
        "strategies:\n  m:\n    score: lag(close, -1)\n    portfolio: {rebalnce: weekly}\n"
    )
    for expected in (
        "study.yaml:3: data.benchmrk: unknown key. Did you mean 'benchmark'?",
        "study.yaml:4: evaluation.train_size: expected a number of bars, or a span",
        "study.yaml:6: portfolio.rule: 'topn' is not one of",
        "Did you mean 'top_n'?",
        "study.yaml:7: portfolio.n: expected a whole number; got 'ten'",
        "study.yaml:8: execution.fill: expected 'next_open', 'next_close' or 'same_close'",
        "Did you mean 'next_open'?",
        "study.yaml:10: costs: repeated; first at study.yaml:9",
        "study.yaml:10: costs.bps: expected greater than or equal to 0",
        "study.yaml:13: strategies.m.score: lag with a negative n would look ahead",
        "study.yaml:14: strategies.m.portfolio.rebalnce: unknown key. Did you mean 'rebalance'?",
    ):
        assert expected in message


def test_a_misspelt_key_does_not_hide_faults_between_sections():
    message = fault(BASE + "  r: {model: ridge}\n  e: {}\ncots: {bps: 1}\n")
    assert "Did you mean 'costs'?" in message
    assert "study.yaml:4: strategies.r.model: this needs training windows" in message
    assert "study.yaml:5: strategies.e: rule top_n needs scores" in message


def test_extends_merges_removes_and_keeps_each_files_paths():
    Path("base").mkdir()
    write_config(
        BASE + "  old: {score: open}\nportfolio: {n: 3, rebalance: weekly}\n", "base/b.yaml"
    )
    experiment = load("extends: base/b.yaml\nportfolio: {n: 5}\nstrategies: {old: null}\n")
    assert experiment.name == "study"
    assert experiment.data.prices.path == str(Path("base/prices.csv").absolute())
    assert (experiment.portfolio.n, experiment.portfolio.rebalance) == (5, "weekly")
    assert list(experiment.strategies) == ["m"]


def test_a_fault_is_placed_where_it_was_written():
    write_config(BASE + "label: {horizon: 0}\nportfolio: {n: 3}\n", "b.yaml")
    message = fault("extends: b.yaml\n", "portfolio.n=0")
    assert "b.yaml:4: label.horizon" in message
    assert "--set portfolio.n: portfolio.n" in message


def test_set_takes_yaml_and_keeps_the_dots_of_grid_keys():
    experiment = load(
        BASE,
        "evaluation={val_size: 1y, holdout_start: 2024-01-01}",
        "strategies.m.tune.grid.portfolio.n=[1, 2]",
        "costs.bps=1e1",
    )
    assert experiment.strategies["m"].tune.grid == {"portfolio.n": [1, 2]}
    assert (experiment.costs.bps, str(experiment.evaluation.val_size)) == (10, "1Y")


def test_tickers_stay_text():
    experiment = load(BASE + "universe: {symbols: [ON, NO, NA, 0050, 7203, NULL, TRUE]}\n")
    assert experiment.universe.symbols == ("ON", "NO", "NA", "0050", "7203", "NULL", "TRUE")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a YAML mapping"),
        ("data: {prices: [\n", "not valid YAML"),
        ("data:\n\tprices: x\n", "spaces, not tabs"),
        ("extends: study.yaml\n", "circle"),
        ("extends: absent.yaml\n", "Cannot read"),
        ("name: x\n", "strategies: this key is required"),
        (BASE + "name: ../up\n", "without slashes"),
        (BASE + "seed: !!python/name:os.system x\n", "tags"),
        (BASE + "evaluation: {holdout_start: 2024}\n", "expected a date"),
        (BASE + "evaluation: {val_size: 1m}\n", "Y, M, W, D, H or min"),
        (BASE + "label: {column: y}\n", "needs its horizon"),
        (BASE + "  b: {score: close, model: ridge}\n", "got score and model"),
        (BASE + "  b: {score: 'sma(close, n)', params: {m: 5}}\n", "uses this name"),
        (BASE + "  b: {blend: [m, mm]}\n", "Did you mean 'm'"),
        (BASE + "  b: {blend: [b]}\n", "cycle"),
        (BASE + "  b: {score: x, portfolio: {enter: 1}}\n", "top_n does not read this key"),
        (BASE + "portfolio: {rule: threshold, enter: 0}\n", "greater than 0"),
        (BASE + "portfolio: {rule: threshold, enter: 1, exit: 2}\n", "between 0 and enter"),
        (BASE + "portfolio: {rule: threshold}\ncosts: {bps: 0}\n", "enter must be above 0"),
        (BASE + "portfolio: {rebalance: on_signal}\n", "needs a file"),
    ],
)
def test_bad_configs_name_their_cause(text, message):
    assert message in fault(text)


@pytest.mark.parametrize(
    ("tune", "message"),
    [
        ("{grid: {n: 1..3}}", "Did you mean 'portfolio.n'"),
        ("{grid: {portfolio.n: 1..3}, where: m > 1}", "'m' is not a key of the grid"),
        ("{grid: {portfolio.n: 1..3}, where: n > 5}", "no variant"),
        ("{grid: {portfolio.n: 1..3}, metric: sharp_net}", "Did you mean 'sharpe_net'"),
        ("{grid: {portfolio.n: 1..1000000000000}}", "1,000,000,000,000 variants, past the limit"),
        ("{grid: {portfolio.n: 1..999, portfolio.rebalance: 1..999}}", "998,001 variants"),
    ],
)
def test_bad_grids_name_their_cause(tune, message):
    assert message in fault(
        BASE + f"  t: {{score: x, tune: {tune}}}\nevaluation: {{n_splits: 2}}\n"
    )


def test_ranges_include_their_ends_exactly():
    assert expand("5..8") == [5, 6, 7, 8]
    assert expand("0..0.3:0.1") == [0.0, 0.1, 0.2, 0.3]
    assert expand([1, "10..30:10", 10]) == [1, 10, 20, 30]
    assert (
        len(
            choices({"params.fast": expand("5..49"), "params.slow": expand("5..49")}, "fast < slow")
        )
        == 990
    )


def test_the_written_config_leaves_each_tuned_rule_its_own_schedule():
    either = {"score": "ret_5d", "tune": {"grid": {"portfolio.rule": ["top_n", "crossover"]}}}
    config = {
        "data": {"prices": "absent.parquet"},
        "evaluation": {"n_splits": 2},
        "strategies": {"either": either},
    }
    again = load_config(load_config(config).experiment.written_out()).experiment
    variants = tuning_variants("either", again.strategies["either"])
    assert [again.portfolio_of(one).schedule for _, one in variants] == ["monthly", "every_bar"]


def test_a_config_that_weights_by_score_can_be_screened():
    config = {"data": {"prices": "absent.parquet"}, "portfolio": {"weighting": "score"}}
    assert load_screening(config)[0].portfolio.weighting == "score"
