"""What is printed."""

import csv
import re

import numpy as np
import pytest

import netedge
from netedge.report.doubts import fragilities
from netedge.report.strategies import ranked
from tests.support import backtest, bt, config_of, long_table, random_closes, saved, write_config


def test_four_strategies_take_thirty_lines_at_most_and_open_with_the_answer(four):
    shown = bt("show", four.path)
    summary = four.summary.sort("sharpe_net", descending=True)
    best, market = summary.row(0, named=True), four.table("benchmark")["benchmark"].to_numpy()
    growth = np.prod(1 + market) ** (252 / len(market)) - 1
    sharpe = market.mean() / market.std(ddof=1) * 252**0.5
    assert shown.said.startswith(
        f"Best after costs: {best['strategy']}, {best['cagr']:.1%} a year against the benchmark's "
        f"{growth:.1%}, Sharpe {best['sharpe_net']:.2f} against {sharpe:.2f}."
    )
    lines = shown.out.splitlines()
    assert len(lines) <= 30
    rule = next(place for place, line in enumerate(lines) if line.startswith("──"))
    rows = lines[rule + 1 : rule + 6]
    assert [row.split()[0] for row in rows] == [*summary["strategy"], "benchmark"]
    outcomes = {one["strategy"]: one["outcome"] for one in four.verdict["strategies"]}
    assert all(row.rstrip().endswith(outcomes[row.split()[0]]) for row in rows[:4])
    assert not re.search(r"\b(IC|DSR|PSR)\b|n/a", shown.out)
    assert f"Next: bt report {four.path} --open" in shown.out


def test_details_has_the_rest_within_the_terminals_width(four):
    shown = bt("show", four.path, "--details")
    for row in four.scorecard.to_dicts():
        assert f"{row['pnl']:,.0f}" in shown.out
        assert f"{row['sharpe_low']:z.2f}" in shown.out
    for verdict in four.verdict["strategies"]:
        assert all(" ".join(check["text"].split()) in shown.said for check in verdict["checks"])
    assert max(map(len, shown.out.partition("Saved in")[0].splitlines())) <= 80


def test_a_study_of_under_a_year_is_not_annualised(many):
    best = many.scorecard.sort("sharpe_net").row(-1, named=True)
    said = bt("show", many.path).said
    assert f"{best['total_return']:.1%} in 60 bars" in said
    assert "the best 10 of 12 strategies" in said


def said_of_holding(first, second):
    """The first of two symbols, which each move in March and in May by these factors."""
    day = np.arange(200)[:, None]
    march, may = np.transpose([first, second])
    close = np.array([10.0, 1000]) * np.where(day < 50, 1, march) * np.where(day < 100, 1, may)
    strategy = {"score": "-close", "portfolio": {"n": 1}}
    run = backtest(long_table(close=close), {"one": strategy}, costs={"bps": 0})
    return list(fragilities(run, ranked(run)[0]))


def test_the_best_month_is_mentioned_only_where_it_changes_the_story():
    assert said_of_holding([1.5, 0.9], [1, 1.2]) == [
        "Without its best month, 2020-03, one returns -10.0% in all, in place of 35.0%."
    ]
    assert said_of_holding([1.5, 1.3], [1, 1.1]) == []
    assert said_of_holding([1.5, 0.9], [1.5, 0.9]) == []  # that is the market's story


@pytest.mark.filterwarnings("ignore::netedge.StudyWarning")
def test_a_users_text_stays_text(monkeypatch):
    names = ["</script><b>", "[red]x[/red]", "=1+1", "a|b *c*", "\x1b[31m"]
    strategies = {name: {"score": f"ret(close, {n + 1})"} for n, name in enumerate(names)}
    config = config_of(long_table(close=random_closes(0, 60, 6)), strategies, portfolio={"n": 2})
    monkeypatch.setenv("COLUMNS", "200")
    printed = bt("run", write_config(config), "--out", "out", "--details").out
    results = netedge.load_run("out")
    rendered = results._repr_html_()  # of Markdown, as summary.md is
    for name in [*names[:-1], r"\x1b[31m"]:
        assert name in printed
        assert name.replace("<", "&lt;").replace(">", "&gt;") in rendered
    assert "\x1b" not in printed
    with (results.path / "summary.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)][1:4] == [*names[:2], "'=1+1"]
    assert results.summary["strategy"].to_list() == names


def test_many_doubts_keep_to_thirty_lines_and_none_is_also_a_warning():
    strategies = {
        f"dips{n}": {"entry": f"rsi(close, 2) < {n}0", "portfolio": {"stop_loss": 0.01}}
        for n in range(1, 5)
    }
    run = backtest(long_table(close=random_closes(0, 800, 10)), strategies)
    shown = bt("show", run.path)
    assert len(shown.out.splitlines()) <= 30
    assert "survivors" in shown.out
    assert not shown.err
    assert "opened again at once" in bt("show", run.path, "--details").said


def test_a_sweep_gives_the_benchmarks_growth():
    prices = long_table(close=random_closes(0, 300, 4))
    config = write_config(config_of(prices, {"it": {"score": "ret(close, 5)"}}))
    said = bt("sweep", config, "--grid", "portfolio.n=1,2", "--out", "out").said
    market = netedge.load_run("out").table("benchmark")["benchmark"].to_numpy()
    assert f"the benchmark's {np.prod(1 + market) ** (252 / len(market)) - 1:.1%}" in said


def test_a_level_is_not_said_to_have_changed_when_the_data_was_cut():
    config = config_of(long_table(close=random_closes(0, 120, 4)), {"it": {"score": "-close"}})
    said = bt("audit", write_config(config | {"portfolio": {"n": 1}}), "--details").said
    assert "Look-ahead: 1 finding" in said
    assert "None changed" in said


def test_a_screened_panel_is_listed_with_the_run_that_counts_it():
    rng = np.random.default_rng(0)
    columns = {name: rng.normal(size=(60, 8)) for name in ("a", "b", "ret")}
    bt("factors", saved(long_table(**columns)), "--target", "ret")
    data = {"features": saved(long_table(a=columns["a"]))}
    run = backtest(long_table(close=random_closes(0, 60, 8)), {"it": {"score": "a"}}, data=data)
    assert run.verdict["n_trials"] == 3
    assert re.findall(r"\d+ trials? in \d+ runs?", bt("runs", "--trials").said) == [
        "3 trials in 2 runs"
    ]


def test_why_a_lesser_strategy_cannot_be_judged_is_said():
    close = random_closes(0, 120, 2) * np.exp(np.arange(120)[:, None] * [0.02, 0]) * [1, 0.5]
    strategies = {
        "best": {"weights": {"S00": 1}},
        "cheap": {"score": "-close", "portfolio": {"n": 1}},
    }
    run = backtest(long_table(close=close), strategies)
    assert "cheap: Its picks change" in bt("show", run.path).said
