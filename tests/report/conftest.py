import shutil

import pytest

import netedge
from netedge.core.progress import Progress
from tests.report.studies import DESKTOP, LONG_NAMES, PRICES
from tests.support import config_of


@pytest.fixture(scope="module")
def tab():
    """One for all the tests, since a new one takes longer than a test. Also its list of faults."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=program, args=["--disable-background-networking"]
        )
        page, faults = browser.new_page(), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        yield page, faults


@pytest.fixture
def opened(tab):
    """Opens a page, and afterwards fails if it logged an error or asked for anything."""
    page, faults = tab
    faults.clear()

    def opened(path, screen=DESKTOP):
        page.goto("about:blank")
        page.set_viewport_size(screen)
        page.emulate_media(media="null", color_scheme="light")
        page.goto(path.absolute().as_uri())
        page.wait_for_selector("body[data-drawn]", timeout=60_000)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen["width"]
        blank = """charts => charts
            .filter((one) => one.clientWidth && !one.querySelector('g[data-name] path[d^=M]'))
            .map((one) => one.ariaLabel)"""
        assert page.locator(".chart").evaluate_all(blank) == []
        return page

    yield opened
    assert faults == []


def _made(folder, strategies, **sections):
    PRICES.write_parquet(folder / "prices.parquet")
    config = config_of(str(folder / "prices.parquet"), strategies, **sections)
    return netedge.run(config, runs_dir=folder, cache=False, progress=Progress())


@pytest.fixture(scope="session")
def four(tmp_path_factory):
    strategies = {
        "equal": {"portfolio": {"rule": "all"}},
        "fast": {"score": "ret(close, 5)"},
        "slow": {"score": "-ret(close, 60)"},
        "ridge": {"model": "ridge"},
    }
    return _made(
        tmp_path_factory.mktemp("four"),
        strategies,
        portfolio={"n": 10, "rebalance": "monthly"},
        evaluation={"n_splits": 2, "val_size": 400},
        features={"sets": [], "define": {"a": "ret(close, 3)", "b": "ret(close, 9)"}},
    )


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    strategies = {name: {"score": f"ret(close, {n + 2})"} for n, name in enumerate(LONG_NAMES)}
    sections = {"portfolio": {"n": 3}, "evaluation": {"n_splits": 1, "val_size": 60}}
    return _made(tmp_path_factory.mktemp("many"), strategies, **sections)
