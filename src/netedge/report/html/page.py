"""A page: one file, which has its style, its scripts and its data, and asks for nothing else."""

import json
from base64 import b64encode
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from netedge.report.blocks import Section
from netedge.report.charts import Chart
from netedge.report.html.elements import NOTHING, Elements
from netedge.report.html.markup import Html, html, joined

FACTSHEET = "Factsheet"
"""The section that only paper has. With the one before it, it fills the first two pages."""

_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"


def page(
    title: str,
    scope: str,
    sections: Sequence[Section],
    footer: str,
    legend: Mapping[str, tuple[str, str]] = {},
) -> bytes:
    """The first section goes straight under the title. `legend`: strategies' colours and tags."""
    elements, links, parts = Elements(legend), [], []
    for place, section in enumerate(one for one in sections if one.blocks):
        anchor = section.title.lower().replace(" ", "-")
        heading = html(t"<h2>{section.title}</h2>")
        if not place:
            heading = html(t"<header><h1>{title}</h1><p>{scope}</p></header>")
        if section.title == FACTSHEET:
            heading = NOTHING
        else:
            links.append(html(t'<a href="#{anchor}">{section.title}</a>'))
        blocks = elements.of(section.blocks)
        parts.append(
            html(t'<section id="{anchor}">{heading}<div class="grid">{blocks}</div></section>\n')
        )
    return html(t"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<link rel="icon" href="data:,">
<title>{title}: {scope}</title>
<style>{_file("page.css")}</style>
</head>
<body>
<nav aria-label="Sections"><b>netedge</b><div>{joined(links)}</div>
<button id="theme" aria-label="Switch between light and dark" title="Light or dark"></button></nav>
<main>
{joined(parts)}</main>
<footer>{footer}</footer>
<script type="application/json" id="charts">{_data(elements.charts)}</script>
<script>
{_file("scales.js")}{_file("marks.js")}{_file("charts.js")}{_file("page.js")}</script>
</body>
</html>
""").encode(errors="replace")


def _data(charts: Sequence[Chart]) -> Html:
    """Arrays go in as their bytes, and once each, since many charts share their dates."""
    pool: dict[tuple[int, bytes], int] = {}

    def pooled(array: np.ndarray[Any, Any]) -> dict[str, int]:
        return {"$": pool.setdefault((array.itemsize, array.tobytes()), len(pool))}

    specs = [{"x": vars(c.x), "y": vars(c.y), "height": c.height, "marks": c.marks} for c in charts]
    # No "<" is left, so that no name can end the script.
    drawn = json.dumps(specs, default=pooled, separators=(",", ":")).replace("<", "\\u003c")
    arrays = ",".join(f'[{size},"{b64encode(content).decode()}"]' for size, content in pool)
    return Html(f'{{"charts":{drawn},"arrays":[{arrays}]}}')


def _file(name: str) -> Html:
    return Html(Path(__file__).with_name(name).read_text("utf-8"))
