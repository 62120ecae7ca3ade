"""Each kind of report, in a real browser."""

import csv
import shutil

import numpy as np
import pytest

import netedge
from netedge.report.html.chart import thinned
from tests.support import CONFIGS, bt, config_of, long_table, random_closes, write_config

pytestmark = pytest.mark.filterwarnings("ignore::netedge.StudyWarning")

SMALL = {"universe.max_symbols": 12, "evaluation.max_folds": 2}
NAMES = [
    "</script><b>",
    "[red]x[/red]",
    "=1+1",
    "<img src=x onerror=alert(1)>",
    "a|b *c*",
    "\x1b[31m",
]
SHOWN = [*NAMES[:-1], r"\x1b[31m"]


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )


@pytest.fixture
def opened(browser):
    """Opens a report, and afterwards fails if it logged an error or asked for anything."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url)
    )

    def opened(results):
        page.goto(results.report.absolute().as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=60_000)
        assert results.report.stat().st_size < 10_000_000
        marks = "(chart) => chart.querySelectorAll('.js-line, .point, .hm image, .box').length"
        assert all(chart.evaluate(marks) for chart in page.locator(".chart").all())
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        return page

    yield opened
    page.close()
    assert faults == []


def titles(page):
    return " ".join(page.locator("figcaption h3").all_inner_texts())


def test_a_run(opened):
    page = opened(netedge.run(CONFIGS / "etfs.yaml", overrides=SMALL | {"portfolio.n": 3}))
    assert page.locator("h2").all_inner_texts()[:2] == ["Verdict", "Summary"]
    for words in ("Growth of 1", "fell from its peak", "as the cost", "last 12", "IC and Sharpe"):
        assert words in titles(page)
    for words in (
        "score group",
        "calendar year",
        "each month",
        "held over time",
        "purged",
        "feature",
    ):
        assert words in titles(page)


def test_a_tuned_run_on_one_asset(opened):
    page = opened(netedge.run(CONFIGS / "crossover.yaml"))
    for words in ("All variants", "by its parameters", "long or short"):
        assert words in titles(page)


def test_a_sweep_and_its_sortable_table(opened):
    grid = {"portfolio.n": [2, 4], "params.alpha": [1, 1e6]}
    results = netedge.sweep(CONFIGS / "etfs.yaml", grid, cost_bps=[0, 10], overrides=SMALL)
    page = opened(results)
    for words in ("as costs rise", "against turnover", "by portfolio.n and params.alpha"):
        assert words in titles(page)
    heading = page.locator(".sortable th", has_text="turnover")
    heading.locator("button").click()
    column = page.locator(f".sortable td:nth-child({heading.evaluate('th => th.cellIndex') + 1})")
    turnover = results.sweep["ann_turnover"].sort(descending=True)
    assert column.all_inner_texts() == [f"{value:,.0%}" for value in turnover]


def test_a_factor_study(opened):
    page = opened(
        netedge.factors(CONFIGS / "characteristics.yaml", overrides={"factors.models": None})
    )
    for words in ("by category", "correlations", "by split", "distribution"):
        assert words in titles(page)


@pytest.fixture
def odd_names():
    prices = long_table(symbols=[*NAMES[:-1], "NA"], close=random_closes(0, 120, 6))
    strategies = {name: {"score": f"ret(close, {n + 1})"} for n, name in enumerate(NAMES)}
    return config_of(prices, strategies, portfolio={"n": 2})


def test_a_users_text_stays_text_in_the_page(opened, odd_names):
    page = opened(netedge.run(odd_names))
    assert page.locator("main b, main img").count() == 0
    assert page.locator(".chart").first.locator(".legendtext").all_text_contents()[:6] == SHOWN
    assert set(NAMES[:-1]) <= set(page.locator(".ytick text").all_text_contents())
    assert set(SHOWN) <= set(page.locator("td").all_text_contents())


def test_a_users_text_stays_text_elsewhere(odd_names, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    printed = bt("run", write_config(odd_names), "--out", "out").out
    results = netedge.load_run("out")
    rendered = results._repr_html_()  # of the same Markdown as summary.md
    for name in SHOWN:
        assert name in printed
        assert name.replace("<", "&lt;").replace(">", "&gt;") in rendered
    assert "\x1b" not in printed
    with (results.path / "summary.csv").open(newline="") as file:
        assert [row[0] for row in csv.reader(file)][1:4] == [
            "</script><b>",
            "[red]x[/red]",
            "'=1+1",
        ]
    assert results.summary["strategy"].to_list() == NAMES


@pytest.mark.parametrize("length", [5, 1201, 100_003])
def test_thinning_keeps_the_ends_and_the_extremes(length):
    values = np.random.default_rng(length).normal(size=length)
    values[2] = np.nan
    kept = thinned(values)
    assert len(kept) <= 1202
    assert {0, length - 1, np.nanargmin(values), np.nanargmax(values)} <= set(kept)
