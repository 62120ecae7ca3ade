"""Blocks as HTML."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from netedge.core.formats import Column
from netedge.report import blocks as b
from netedge.report.charts import Chart
from netedge.report.html.markup import Html, escaped, html, joined

NOTHING = Html()
_OPEN_DOUBTS = 3
_MOST_BUTTONS, _BUTTON_LETTERS = 10, 90  # beyond either, tabs are a menu
_SHOWN_ROWS = 60  # a longer table scrolls


class Elements:
    """Writes the blocks of one page, and gathers their charts."""

    def __init__(self, legend: Mapping[str, tuple[str, str]]) -> None:
        """`legend` has each strategy's colour and tag."""
        self._tags = {name: tag for name, (_, tag) in legend.items()}
        self._keyed = {name: _keyed(name, *look) for name, look in legend.items()}
        self.charts: list[Chart] = []

    def of(self, blocks: Iterable[b.Block]) -> Html:
        return joined(map(self._block, _paired(blocks)))

    def _block(self, block: b.Block) -> Html:
        match block:
            case b.Heading(text):
                return html(t"<h3>{text}</h3>")
            case b.Remark(text, is_warning):
                return html(t'<p class="{"warning" if is_warning else "remark"}">{text}</p>')
            case b.Bullets(items):
                return html(t"<ul>{joined(html(t'<li>{item}</li>') for item in items)}</ul>")
            case b.Answer(text, outcome, reason):
                believed = html(t"<p>{_badge(outcome)} {reason}</p>")
                return html(t'<div class="answer"><p class="result">{text}</p>{believed}</div>')
            case b.Doubts():
                return _doubts(block)
            case b.Tiles(items):
                return html(t'<dl class="tiles">{joined(map(_tile, items))}</dl>')
            case b.Questions(items):
                return html(t'<dl class="questions">{joined(map(_question, items))}</dl>')
            case b.Listing(title, text):
                summary = html(t"<summary>{title}</summary>")
                return html(t'<details class="listing">{summary}<pre>{text}</pre></details>')
            case b.Folded(title, inner, outcome, is_open):
                return html(
                    t'<details class="folded"{" open" * is_open}><summary>{self._named(title)} '
                    t'{_badge(outcome)}</summary><div class="grid">{self.of(inner)}</div></details>'
                )
            case b.Tabs():
                return self._tabs(block)
            case b.Table():
                return _figure(block, self._table(block))
            case Chart(title, reading):
                self.charts.append(block)
                place = html(
                    t'<div class="chart" data-chart="{len(self.charts) - 1}" role="group" '
                    t'aria-label="{title}. {reading}" style="--height:{block.height}px"></div>'
                )
                return _figure(block, place)

    def _named(self, text: str) -> Html:
        """With its colour and tag before it, if it is a strategy's name."""
        return self._keyed.get(text) or escaped(text)

    def _option(self, name: str, *, is_chosen: bool) -> Html:
        tag = self._tags.get(name, "")
        return html(t'<option value="{name}"{" selected" * is_chosen}>{tag} {name}</option>')

    def _tabs(self, tabs: b.Tabs) -> Html:
        names = list(tabs.options)
        if len(names) < 2:
            return self.of(block for blocks in tabs.options.values() for block in blocks)
        first = tabs.first or names[0]
        if len(names) > _MOST_BUTTONS or sum(map(len, names)) > _BUTTON_LETTERS:
            options = joined(self._option(name, is_chosen=name == first) for name in names)
            controls = html(t'<select aria-label="{tabs.subject}">{options}</select>')
        else:
            controls = joined(
                html(
                    t'<button value="{name}" aria-pressed="{str(name == first).lower()}">'
                    t"{self._named(name)}</button>"
                )
                for name in names
            )
        panels = joined(
            html(
                t'<div class="grid" data-option="{name}"{" hidden" * (name != first)}>'
                t"{self.of(blocks)}</div>"
            )
            for name, blocks in tabs.options.items()
        )
        return html(
            t'<div class="tabs" data-subject="{tabs.subject}"><div class="picker">'
            t"<span>{tabs.subject}</span>{controls}</div>{panels}</div>"
        )

    def _table(self, table: b.Table) -> Html:
        head = joined(
            html(t'<th scope="col" class="{"text" * column.is_text}">{_title(column)}</th>')
            for column in table.columns
        )
        cells = (
            self._cells(column, table.rows[column.key].to_list(), table.sortable)
            for column in table.columns
        )
        body = Html("".join(f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True)))
        kinds = " sortable" * table.sortable + " long" * (table.rows.height > _SHOWN_ROWS)
        kinds += " shaded" * any(column.shade for column in table.columns)
        return html(
            t'<div class="scroll{kinds}" tabindex="0" role="group" aria-label="{table.title}">'
            t"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        )

    def _cells(self, column: Column, values: Sequence[Any], sortable: bool) -> Iterator[str]:
        """Without templates, which are too slow for thousands of cells."""
        shown = {"outcome": _badge, "strategy": self._named}.get(column.key, escaped)
        for value in values:
            more = ' class="text"' * column.is_text
            if not column.is_text and isinstance(value, int | float):
                more = f' data-value="{value:.7g}"' * sortable
                if column.shade:
                    depth = min(abs(value) / column.shade, 1)
                    more += f' class="{"down" if value < 0 else "up"}" style="--z:{depth:.2f}"'
            yield f"<td{more}>{shown(column.show(value))}</td>"


def _keyed(name: str, colour: str, tag: str) -> Html:
    key = html(t'<i class="key" style="--colour:{colour}" data-tag="{tag}"></i>')
    words = Html(escaped(name).replace("_", "_<wbr>"))  # where a long name may be folded
    return html(t'<span class="named">{key}<span>{words}</span></span>')


def _paired(blocks: Iterable[b.Block]) -> Iterator[b.Block]:
    """A chart of half the width that would have no neighbour takes it all."""
    for is_half, group in groupby(blocks, lambda block: not getattr(block, "wide", True)):
        *rest, last = group
        yield from rest
        is_alone = is_half and len(rest) % 2 == 0
        yield replace(last, wide=True) if is_alone and isinstance(last, Chart) else last


def _title(column: Column) -> str:
    """With a capital, unless it opens with a symbol, such as t or p."""
    title = column.title
    return title[0].upper() + title[1:] if title[1:2].isalpha() else title


def _figure(block: b.Table | Chart, content: Html) -> Html:
    title = html(t"<h3>{block.title}</h3>") if block.title else NOTHING
    reading = html(t"<p>{block.reading}</p>") if block.reading else NOTHING
    kinds = type(block).__name__.lower() + "ed" + " half" * (not block.wide)
    return html(
        t'<figure class="{kinds}"><figcaption>{title}{reading}</figcaption>{content}</figure>'
    )


def _badge(outcome: str) -> Html:
    if not outcome:
        return NOTHING
    return html(t'<b class="badge" data-is="{outcome.lower()}">{outcome.capitalize()}</b>')


def _tile(tile: b.Tile) -> Html:
    return html(
        t"<div><dt>{tile.label}</dt><dd>{tile.value}<small>{tile.beside}</small></dd></div>"
    )


def _question(question: b.Question) -> Html:
    return html(
        t"<div><dt>{question.text}</dt><dd>{_badge(question.reply)}</dd>"
        t"<dd>{question.reason}</dd></div>"
    )


def _doubts(doubts: b.Doubts) -> Html:
    if not doubts.items:
        return NOTHING
    items = [html(t"<li>{one.text} <span>{one.cure}</span></li>") for one in doubts.items]
    more = NOTHING
    if rest := items[_OPEN_DOUBTS:]:
        more = html(
            t"<details><summary>{len(rest)} more</summary><ul>{joined(rest)}</ul></details>"
        )
    first = joined(items[:_OPEN_DOUBTS])
    return html(t'<aside class="doubts"><h3>{doubts.title}</h3><ul>{first}</ul>{more}</aside>')
