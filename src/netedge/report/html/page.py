"""The page: which parts each kind of run gets, and the template that they go through."""

import importlib.util
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from pathlib import Path

import jinja2
from markupsafe import Markup

from netedge.core.formats import printable
from netedge.report.blocks import Block, Bullets, Heading, Remark
from netedge.report.contents import Sections
from netedge.report.html import factors, performance, scorecard, signals, sweep, tuning
from netedge.report.html.chart import MOST_PANELS, Chart, colours
from netedge.report.verdict import in_full, is_in_short
from netedge.store.run import CONFIG, Run

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Listing:
    title: str
    text: str


@dataclass(frozen=True)
class Folded:
    title: str
    items: list[str]


Part = Block | Chart | Listing | Folded
Source = Callable[[Run], Iterable[Part]]

_BACKTEST: dict[str, list[Source]] = {
    "Performance": [performance.growth, performance.drawdowns, performance.cost_curves],
    "Tuning": [tuning.tuning],
    "Ranking": [
        signals.rolling_ic,
        signals.ic_against_sharpe,
        signals.ic_decay,
        signals.score_groups,
    ],
    "Calendar": [scorecard.by_year, scorecard.by_month],
    "Holdings": [performance.positions, performance.holdings],
    "Training": [performance.folds, signals.feature_weights],
    "Scorecard": [
        scorecard.figures,
        scorecard.by_fold,
        scorecard.sources_of_profit,
        scorecard.factor_loadings,
    ],
}
_DRAWN: dict[str, dict[str, list[Source]]] = {
    **dict.fromkeys(("run", "holdout", "audit"), _BACKTEST),
    "sweep": {
        "Charts": [sweep.cost_curves, sweep.against_turnover, sweep.heat_maps, sweep.key_curves],
        "All rows": [sweep.all_rows],
    },
    "factors": {
        "Features": [factors.ic_bars, factors.correlations],
        "The panel": [factors.coverage, factors.target_distribution],
    },
}


def page(run: Run, said: Sections) -> list[bytes]:
    """The file's bytes, in pieces, so that Plotly's megabytes are never copied or decoded."""
    summary = list(said["Summary"])
    summary.remove(heading := next(block for block in summary if isinstance(block, Heading)))
    opening = list(takewhile(lambda block: isinstance(block, Remark), summary))
    sections: dict[str, list[Part]] = {
        "Verdict": list(_verdict(run, said.get("Verdict", [])[1:])),
        "Look-ahead": [*said.get("Look-ahead", ())],
        "Summary": [*summary[len(opening) :]],
    }
    for name, sources in _DRAWN.get(run.manifest["kind"], {}).items():
        sections[name] = [*said.get(name, ()), *(p for source in sources for p in source(run))]
    if len(run.config.get("strategies", ())) > MOST_PANELS and run.verdict:
        first = f"Charts of single strategies are drawn for the first {MOST_PANELS} only."
        sections["Summary"].append(Remark(first))
    sections["Assumptions"] = list(_assumptions(run))
    charts = [part for parts in sections.values() for part in parts if isinstance(part, Chart)]
    html = _template().render(
        title=heading.text,
        opening=opening,
        sections={
            name: [(type(p).__name__, p) for p in parts]
            for name, parts in sections.items()
            if parts
        },
        colours=colours(run.config.get("strategies", ())),
        charts=[{"traces": chart.traces, "layout": chart.layout} for chart in charts],
        style=Markup(_text("page.css")),
        manifest=run.manifest,
    )
    scripts = [_plotly(), _text("page.js").encode()] if charts else []
    wrapped = [piece for script in scripts for piece in (b"<script>", script, b"</script>\n")]
    return [html.encode(), *wrapped, b"</body>\n</html>\n"]


def _verdict(run: Run, blocks: list[Block]) -> Iterator[Part]:
    """Where the terminal has a line for each strategy, that line opens to all of its tests."""
    for block in blocks:
        if isinstance(block, Bullets) and is_in_short(run):
            yield from map(
                Folded, block.items, map(in_full, run.verdict["strategies"]), strict=False
            )
        else:
            yield block


def _assumptions(run: Run) -> Iterator[Part]:
    if "study" in run.manifest and "execution" in run.config:
        yield Bullets(list(_conventions(run)))
    yield Heading("Warnings")
    yield Bullets(run.manifest["warnings"]) if run.manifest["warnings"] else Remark("None.")
    yield Listing(
        "The config, with every default filled in", (run.path / CONFIG).read_text("utf-8")
    )
    hashes = (f"{content}  {path}" for path, content in run.manifest.get("inputs", {}).items())
    yield Listing("The inputs, and the hashes of their content", "\n".join(hashes))


_FILLS = {
    "next_open": "at the next bar's open",
    "next_close": "at the next bar's close",
    "same_close": "at that same close, which real orders could seldom do",
}


def _conventions(run: Run) -> Iterator[str]:
    execution, evaluation = run.config["execution"], run.config["evaluation"]
    if "fill" in execution:
        delay = f", after a delay of {execution['delay']} bar(s)" * bool(execution["delay"])
        fill = _FILLS[execution["fill"]]
        yield f"Decisions are taken at a bar's close, and filled {fill}{delay}."
    if execution["drift"]:
        yield "Weights drift with prices between trades, and trading back to target is charged."
    else:
        yield "Weights stay at their targets for free, which hides some turnover."
    last = "and so is" if execution["liquidate_at_end"] else "but not"
    yield f"The first entry is charged, {last} the last exit. Every order fills in full."
    if "periods_per_year" in evaluation:
        yield f"Yearly figures count {evaluation['periods_per_year']:,g} bars in a year."
    if "holdout_start" in evaluation and run.manifest["kind"] != "holdout":
        yield f"Nothing from {evaluation['holdout_start']} on reached these results."
    yield "A symbol that is missing from the price file is missing from the test."


@cache
def _template() -> jinja2.Template:
    def shown(value: object) -> object:
        return printable(value) if type(value) is str else value

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, finalize=shown)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_text("page.html.j2"))


def _text(name: str) -> str:
    return (_HERE / name).read_text("utf-8")


def _plotly() -> bytes:
    # Found without importing the package, which only its JavaScript is needed from.
    package = importlib.util.find_spec("plotly")
    return (
        Path(str(package and package.origin)).parent / "package_data" / "plotly.min.js"
    ).read_bytes()
