"""Each kind of page, in a real browser."""

import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import netedge
from tests.report.studies import DESKTOP, LONG_NAMES, PHONE, PRICES
from tests.support import ROOT, bt, config_of, long_table, random_closes, saved

pytestmark = pytest.mark.filterwarnings("ignore::netedge.StudyWarning")

SCREENS = pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])


def best_first(results):
    return results.summary.sort("sharpe_net", descending=True)


def figure(page, section, title):
    heading = page.locator("h3", has_text=title)
    return page.locator(f"#{section} figure", has=heading).locator("visible=true").first


def titles(page):
    return " | ".join(page.locator("figcaption h3:visible").all_inner_texts())


def column(table, heading):
    place = table.locator("th").all_text_contents().index(heading)
    return table.locator(f"td:nth-child({place + 1})").all_text_contents()


def point_at(page, chart, when):
    """Moves the pointer to a date of a chart, and gives the tooltip."""
    at = chart.locator(".chart").evaluate(
        """async (place, when) => {
            place.scrollIntoView({ block: "center" });
            await new Promise(requestAnimationFrame);
            const { frame, canvas } = charts.get(place), box = canvas.getBoundingClientRect();
            return [box.left + frame.x(Date.parse(when)), box.top + box.height / 2];
        }""",
        str(when),
    )
    page.mouse.move(*at)
    return page.locator(".tooltip")


@SCREENS
def test_the_first_screen_has_the_answer_the_doubts_the_figures_and_the_curve(opened, four, screen):
    page, best = opened(four.report, screen), best_first(four).row(0, named=True)
    answer = f"Best after costs: {best['strategy']}, {best['cagr']:.1%} a year against the bench"
    assert page.locator(".result").inner_text().startswith(answer)
    assert "surviv" in page.locator("#overview .doubts").inner_text().lower()
    assert f"{best['cagr']:.1%}\nbenchmark" in page.locator("#overview .tiles").inner_text()
    for part in (".answer .badge", ".tiles", ".doubts", ".charted"):
        assert page.locator(f"#overview {part}").bounding_box()["y"] < screen["height"] - 60
    net, gross = (
        page.locator(f"#overview g[data-name$='{when} costs'] path").get_attribute("style")
        for when in ("after", "before")
    )
    assert ("dasharray" in net, "dasharray" in gross) == (False, True)
    page.evaluate("scrollTo(0, 5000)")
    assert page.locator("nav").bounding_box()["y"] == 0


def test_the_reader_chooses_a_strategy_and_sees_all_of_it(opened, four):
    page = opened(four.report)
    page.locator("#comparison a", has_text="ridge").click()
    shown = titles(page)
    for words in (
        *("Growth of 1", "deepest drawdowns", "Monthly returns", "Yearly returns", "Holdings"),
        *("Rolling Sharpe", "Rolling volatility", "Exposure", "Turnover", "as the cost"),
        *("ranked over time", "against earning", "stay useful", "score group of ridge"),
        *("each feature in ridge", "purged", "Trades in S"),
    ):
        assert words in shown
    months = four.table("period_returns").filter(strategy="ridge", month=3)["net"]
    march = column(figure(page, "strategy", "Monthly returns"), "Mar")
    assert [cell for cell in march if cell] == [f"{100 * net:z.1f}" for net in months]
    card = four.scorecard.filter(strategy="ridge").row(0, named=True)
    deepest = figure(page, "strategy", "deepest drawdowns").locator("td").all_inner_texts()[:3]
    dates = [str(card[f"drawdown_{point}"]) for point in ("peak", "trough")]
    assert deepest == [f"{card['max_drawdown_net']:.1%}", *dates]


@SCREENS
def test_pointing_at_a_date_gives_the_whole_portfolio_held_then(opened, four, screen):
    page = opened(four.report, screen)
    page.locator("#strategy .picker button", has_text="fast").click()
    holdings = four.holdings.filter(strategy="fast")
    bought, next_fill = holdings["timestamp"].unique().sort()[4:6]
    late_in_the_month = bought + (next_fill - bought) * 0.75
    tooltip = point_at(page, figure(page, "strategy", "Holdings"), late_in_the_month)
    assert tooltip.locator("h4").inner_text() == f"10 holdings since {bought}"
    held = holdings.filter(timestamp=bought)["symbol"]
    assert sorted(tooltip.locator("span").all_inner_texts()) == sorted(held)


def test_a_chart_zooms_and_the_theme_turns_dark(opened, four):
    page = opened(four.report)
    chart = page.locator("#overview .chart")
    box, before = chart.bounding_box(), chart.locator("text").all_text_contents()
    page.mouse.move(box["x"] + 200, box["y"] + 150)
    page.mouse.down()
    page.mouse.move(box["x"] + 260, box["y"] + 150)
    page.mouse.up()
    assert chart.locator("text").all_text_contents() != before
    chart.locator(".reset").click()
    assert chart.locator("text").all_text_contents() == before

    def brightness():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour)))

    page.emulate_media(color_scheme="dark")
    assert brightness() < 50
    page.locator("#theme").click()
    assert brightness() == 255


def test_many_long_names_are_told_apart_on_a_phone_and_fit_on_paper(opened, many):
    page = opened(many.report, PHONE)
    table, names = page.locator("#comparison table"), best_first(many)["strategy"].to_list()
    assert column(table, "Strategy")[:-1] == names
    read = "keys => keys.map((key) => [key.style.getPropertyValue('--colour'), key.dataset.tag])"
    keys = table.locator(".key").evaluate_all(read)
    assert [len(set(part)) for part in zip(*keys, strict=True)] == [len(LONG_NAMES)] * 2
    legend = figure(page, "comparison", "Growth of 1").locator(".legend")
    assert legend.locator(".key").evaluate_all(read)[:-1] == keys
    assert len(set(legend.locator("button").all_inner_texts())) == len(names) + 1
    assert table.locator("td").first.bounding_box()["width"] < 0.45 * PHONE["width"]
    page.locator("#strategy select").first.select_option(names[-1])
    assert names[-1] in figure(page, "strategy", "Growth of 1").locator(".legend").inner_text()
    page.emulate_media(media="print")
    assert max(page.locator("table").evaluate_all("all => all.map((t) => t.offsetWidth)")) <= 700


def test_print_opens_with_two_pages_of_factsheet(opened, four):
    page = opened(four.report)
    assert page.locator("#factsheet svg").count() == 0
    page.add_style_tag(content="section:not(#overview, #factsheet), footer { display: none }")
    assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 2
    assert page.locator("#factsheet svg").count() > 0  # drawn for the printer


def test_a_tuned_rule_on_one_asset(opened):
    grid = {"params.fast": [2, 3, 5], "params.slow": [8, 13, 21]}
    strategy = {"score": "sma(close, fast) - sma(close, slow)", "tune": {"grid": grid}}
    sections = {"portfolio": {"rule": "crossover"}, "evaluation": {"val_size": 80, "n_splits": 3}}
    results = netedge.run(config_of(PRICES.filter(symbol="S00"), {"cross": strategy}, **sections))
    page = opened(results.report)
    assert "Trades in S00" in titles(page)
    table = figure(page, "tuning", "by window")
    assert column(table, "Traded from") == [str(day) for day in results.folds["val_start"]]
    within = [
        f"{rows.select(pl.col('in_sample', 'out_of_sample').rank()).corr()[0, 1]:z.2f}"
        for rows in results.tuning.partition_by("fold")
    ]
    assert column(table, "In-out correlation") == within
    start = str(results.folds["val_start"][0])
    page.locator("#tuning .picker button", has_text=start).click()
    assert within[0] in figure(page, "tuning", f"Out of sample, {start}").inner_text()


def test_a_sweep_is_shown_at_one_cost_on_one_scale_in_natural_order(opened):
    grid = {"portfolio.n": [10, 2], "portfolio.rebalance": ["monthly", "daily", "weekly"]}
    strategies = {name: {"score": f"ret(close, {n})"} for name, n in (("a", 3), ("b", 9))}
    config = config_of(PRICES.head(6000), strategies, portfolio={"n": 2})
    results = netedge.sweep(config, grid, cost_bps=[5, 50])
    page = opened(results.report)
    assert page.locator(".result").inner_text().startswith("Best at 50 bps")
    assert "at 50 bps" in titles(page)
    assert "at 5 bps" not in titles(page)
    assert len(set(page.locator(".legend:has(.ramp)").all_text_contents())) == 1
    labels = figure(page, "variants", "Sharpe ratio of a").locator("text").all_text_contents()
    assert labels[:5] == ["daily", "weekly", "monthly", "2", "10"]
    page.locator(".picker button[value='5 bps']").click()
    assert "at 50 bps" not in titles(page)
    table = figure(page, "variants", "12 variants at 5 bps")
    table.locator("th button", has_text="Turnover").click()
    turnover = results.sweep.filter(cost_bps=5)["ann_turnover"].sort(descending=True)
    assert column(table, "Turnover a year") == [f"{value:,.0%}" for value in turnover]


def test_every_feature_is_listed_and_the_significant_ones_are_marked(opened):
    noise = dict(
        zip("abcdefghijklmnopqrst", np.random.default_rng(0).normal(size=(20, 60, 30)), strict=True)
    )
    panel = long_table(ret=noise["a"] + noise["b"], **noise).drop("symbol")
    results = netedge.factors(saved(panel), target="ret")
    table = figure(opened(results.report, PHONE), "features", "Every feature")
    marks = dict(zip(column(table, "Feature"), column(table, "Significant"), strict=True))
    p_values = dict(results.factors["feature", "p_holm"].rows())
    assert marks == {name: "yes" * (p_values[name] < 0.05) for name in noise}
    assert set(marks.values()) == {"yes", ""}


@pytest.mark.parametrize("kind", ["run", "sweep", "factors"])
def test_a_run_of_format_1_gives_a_page(opened, kind):
    old = netedge.load_run(shutil.copytree(ROOT / "tests/store/formats/1" / kind, "old"))
    assert opened(old.redraw()).locator(".result").inner_text()


def test_two_runs_side_by_side(opened, four):
    changes = {"costs.bps": 80, "strategies.ridge": None}
    dear = netedge.run(four.path / "config.yaml", overrides=changes)
    assert bt("compare", four.path, dear.path, "--out", "both.html").status == 0
    page = opened(Path("both.html"))
    assert "costs.bps" in page.locator(".answer").inner_text()
    name = re.match(r"From A to B, (\w+) moves most", page.locator(".result").inner_text())[1]
    sharpes = [f"{run.summary.filter(strategy=name)['sharpe_net'][0]:z.2f}" for run in (four, dear)]
    assert column(page.locator("#overview table:visible"), "Sharpe") == sharpes


def test_a_users_text_stays_text(opened):
    names = ["</script><b>", 'a"><i>', "=1+1", "<img src=x onerror=alert(1)>", "$", "\x1b[31m"]
    prices = long_table(symbols=[*names[:-1], "NA"], close=random_closes(0, 120, 6))
    strategies = {name: {"score": f"ret(close, {n + 1})"} for n, name in enumerate(names)}
    page = opened(netedge.run(config_of(prices, strategies, portfolio={"n": 6})).report)
    shown = {*names[:-1], r"\x1b[31m"}
    assert page.locator("main img, main b:not(.badge), main i:not(.key, .ramp)").count() == 0
    assert shown <= set(page.locator("#comparison .legend button").all_text_contents())
    assert shown <= set(page.locator("#comparison td").all_text_contents())
    assert set(names[:-1]) <= set(page.locator("#strategy svg text").all_text_contents())
