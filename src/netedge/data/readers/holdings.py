"""What a broker's export says that an account holds.

Such a file is small, and is often several tables with totals, lots and cash among their rows. So
it is read line by line, and each line is accounted for.
"""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from unicodedata import normalize

import polars as pl

from netedge.core.errors import InputError, listing
from netedge.data.readers.files import reading
from netedge.data.readers.known import (
    CASH_LINE,
    CASH_SYMBOL,
    SHORT_CELL,
    SIDES,
    STATEMENT_COLUMNS,
    TOTAL_CELL,
)
from netedge.data.readers.layout import Row, numbered
from netedge.data.readers.names import find_columns, find_words
from netedge.data.readers.numbers import marks_shown, tidied, to_numbers
from netedge.data.readers.sheets import Sheet, open_sheets
from netedge.data.settings import Source

ENTRIES = pl.Schema(
    {"line": int, "symbol": str, "shares": float, "cash": float, "read_as": str}.items()
)


@dataclass(eq=False)
class _Line:
    place: str
    number: int
    cells: Row
    header: Row
    """That of its table; empty outside one."""
    table: int
    named: dict[str, str] = field(default_factory=dict)
    """Its cells that are not empty, by our name for their column."""
    shares: float | None = None
    cash: float | None = None
    read_as: str = ""

    def refusal(self, why: str) -> InputError:
        return InputError(f"{self.place} {why}")


def read_statement(source: Source, is_priced: Callable[[str], bool]) -> pl.DataFrame:
    """`ENTRIES`: a row for each position and amount of cash, and for each row that is passed over.

    `is_priced` tells a ticker such as CASH or USD from money.
    """
    with reading(source.path):
        sheets = open_sheets(source, numbered)
        lines = [line for sheet in sheets for line in _lines(sheet, source)]
    if not any(line.table and line.cells is line.header and not line.read_as for line in lines):
        trades = " Its only such table lists trades." * any(line.table for line in lines)
        raise InputError(
            f"{source.path} has no table of holdings.{trades} Export the positions, or rename "
            "two of its columns symbol and shares."
        )
    lines = [line for line in lines if line.cells is not line.header]
    number = _number_reader(lines, source, sheets[0].separator)
    for line in (line for line in lines if line.table and not line.read_as):
        _read_row(line, number, is_priced)
    if all(line.cash is None for line in lines):
        _read_cash_line(lines, number)
    _pass_over_lots(lines)
    _refuse_unclear([line for line in lines if line.shares is not None or line.cash], source)
    entries = [
        (line.number, line.named.get("symbol", ""), line.shares, line.cash, line.read_as)
        for line in lines
        if line.read_as
    ]
    return pl.DataFrame(entries, ENTRIES, orient="row")


def _rows(sheet: Sheet) -> Iterator[Row]:
    if isinstance(sheet.cells, bytes):
        text = io.StringIO(sheet.cells.decode(), newline="")
        yield from csv.reader(text, delimiter=sheet.separator, skipinitialspace=True)
    else:
        yield from [sheet.header] * (sheet.form != "a workbook")
        yield from sheet.cells.select(pl.all().cast(pl.String).fill_null("")).collect().rows()


def _lines(sheet: Sheet, source: Source) -> Iterator[_Line]:
    """Each line that has something on it, under the header that was last seen."""
    header: Row = ()
    columns: dict[str, str] = {}
    table = 0
    for number, row in enumerate(_rows(sheet), 1):
        cells = [" ".join(normalize("NFKC", cell).strip("\0\ufeff").split()) for cell in row]
        free = [cell for cell in cells if cell and cell not in (source.ignore or ())]
        found = find_words(free, STATEMENT_COLUMNS) | _key_columns(free)
        found |= {ours: name for ours, name in (source.columns or {}).items() if name in cells}
        if {"symbol", "shares"} <= found.keys():
            header, columns, table = cells, found, number
        elif cells[1:2] == ["Header"]:  # Interactive Brokers starts another section
            header, columns, table = (), {}, 0
        line = _Line(f"{sheet.name}, line {number:,}", number, cells, header, table)
        under = dict(zip(header, cells, strict=False))
        line.named = {ours: under[name] for ours, name in columns.items() if under.get(name)}
        if "trade" in columns or (header[1:2] == ["Header"] and header[0] != "Open Positions"):
            line.read_as = "passed over: not in a table of positions"
        elif any(under.get(name) not in kept for name, kept in (source.rows or {}).items()):
            line.read_as = "passed over: not among the chosen rows" * (cells is not header)
        if any(cells):
            yield line


def _key_columns(names: Sequence[str]) -> dict[str, str]:
    found = find_columns([name.lower() for name in names], ["symbol", "shares", "timestamp"])
    return {ours: name for ours, lower in found.items() for name in names if name.lower() == lower}


def _number_reader(
    lines: Sequence[_Line], source: Source, separator: str
) -> Callable[[_Line, str], float | None]:
    """All the file's numbers, prices too, have a say in what the comma of `1,200` is."""
    text = pl.Series(list({cell for line in lines for cell in line.cells}), dtype=pl.String)
    cells = tidied(text)
    points, commas, _ = marks_shown([cells])
    shown = source.decimal or ("comma" if commas > points else "point" if points else None)
    marks = [shown or "point"] if shown or separator in (",", "") else ["point", "comma"]
    readings = dict(
        zip(text, zip(cells, *(to_numbers(cells, m) for m in marks), strict=True), strict=True)
    )

    def number(line: _Line, cell: str) -> float | None:
        tidy, *values = readings.get(cell, [None])
        if tidy is None:
            return None
        if len(set(values)) > 1:
            raise line.refusal(
                f"has {cell}, whose mark may be a decimal one. Write it with no group marks."
            )
        if values[0] is None or not math.isfinite(values[0]) or "%" in cell:
            raise line.refusal(f"has '{cell[:40]}', which is no number. Correct it.")
        return float(values[0])

    return number


def _read_row(
    line: _Line, number: Callable[[_Line, str], float | None], is_priced: Callable[[str], bool]
) -> None:
    symbol, shares, value = (line.named.get(name, "") for name in ("symbol", "shares", "value"))
    kind = line.named.get("kind", "").lower()
    has_count = bool(re.search(r"\d", shares))
    if has_count and any(line.cells[len(line.header) :]):
        raise line.refusal(
            "has more cells than the header. Put numbers that have commas in quotes."
        )
    if not symbol.isprintable():
        raise line.refusal(f"has a control character in the symbol {symbol!r}. Remove that.")
    # Without a symbol, a row may still say that its account is a cash one, or its currency USD.
    labels = [symbol] if symbol else [c for c in line.cells if not c.isupper() or "CASH" in c]
    is_money = any(re.fullmatch(CASH_SYMBOL, label) for label in labels)
    worth = number(line, value) if is_money and re.search(r"\d", value) else None
    if is_money and has_count:  # a unit of money is worth about 1, unlike a share of USD or CASH
        at_par = 0.5 < worth / (number(line, shares) or 1) < 2 if worth else bool(symbol)
        is_money = at_par and not is_priced(symbol)
    is_total = any(
        re.match(f"{TOTAL_CELL}|^total ", c) for c in ([symbol] if symbol else line.cells)
    )
    if is_total and not is_priced(symbol):
        line.read_as = "passed over: a total"
    elif is_money:
        line.cash = number(line, shares) if worth is None else worth
        line.read_as = "passed over: cash with no amount" if line.cash is None else "cash"
    elif re.match(r"(.*\b)?(opt|fop|war|call|put)(ion|rant)?s?\b", kind):
        line.read_as = "passed over: an option"
    elif kind in ("buy", "sell"):  # MetaTrader's column Position holds a ticket's number
        raise line.refusal(f"is a trade ({kind}), not a holding. Give the positions instead.")
    elif not has_count and re.search(r"(?i)margin|loan|debit", symbol) and number(line, value):
        raise line.refusal(f"has a debt, {symbol}. Take it off the cash, and remove its row.")
    elif (
        not has_count
        and not is_priced(symbol)
        and (not symbol or not symbol.isupper() or " " in symbol)
    ):
        line.read_as = "passed over: a note" * bool(re.search(r"\d", value))
    elif (count := number(line, shares)) is None:
        raise line.refusal(f"has no number of shares for {symbol}. Give it one, or remove it.")
    else:
        line.shares = _signed(line, count)
        line.read_as = "a short position" if line.shares < 0 else "a position"


def _signed(line: _Line, count: float) -> float:
    side = line.named.get("side", "").lower()
    if not side or not count:
        # Long and short are also the terms of a tax lot, and buy and sell may be orders.
        others = [c for c in line.cells if c not in map(line.named.get, ("term", "symbol"))]
        if count > 0 and (word := next((c for c in others if re.fullmatch(SHORT_CELL, c)), None)):
            raise line.refusal(
                f"says {word}, but its shares are positive. If the position is short, make them "
                "negative; if not, remove that column."
            )
        return count
    if side not in SIDES or (count < 0 < SIDES[side]):
        raise line.refusal(
            f"has {count:g} shares on the side '{side}'. A holding is long or short, and only a "
            "short one can be negative. If these are trades, give the positions instead."
        )
    return SIDES[side] * abs(count)


def _read_cash_line(lines: Sequence[_Line], number: Callable[[_Line, str], float | None]) -> None:
    for line in lines:
        if match := re.fullmatch(CASH_LINE, "\t".join(filter(None, line.cells))):
            line.cash, line.read_as = number(line, match[1] or match[2]), "cash"
            return


def _pass_over_lots(lines: Sequence[_Line]) -> None:
    """Lots are marked as such, or have no symbol, and must add up to the position above them."""
    runs: list[list[_Line]] = []
    for line in (line for line in lines if line.shares is not None):
        symbol, top = line.named.get("symbol"), runs[-1][0] if runs else line
        is_lot = (
            line.named.get("detail", "").lower() == "lot" != top.named.get("detail", "").lower()
        )
        if runs and (not symbol or (is_lot and symbol == top.named["symbol"])):
            runs[-1].append(line)
        elif symbol:
            runs.append([line])
        else:
            raise line.refusal("has shares but no symbol. Give it one, or remove it.")
    for position, *lots in runs:
        if lots and not _adds_up(position, lots):
            raise lots[0].refusal(
                f"has no symbol, or is a lot that does not add up to {position.named['symbol']} "
                "above it. Keep one row, with its symbol, for each position."
            )
        for lot in lots:
            lot.shares, lot.read_as = None, "passed over: a lot of the position above"


def _adds_up(position: _Line, lots: Sequence[_Line]) -> bool:
    return math.isclose(position.shares or 0, sum(lot.shares or 0 for lot in lots), rel_tol=1e-6)


def _refuse_unclear(held: Sequence[_Line], source: Source) -> None:
    money = [line for line in held if line.cash]
    currencies = [line.named.get("currency") or line.named.get("symbol", "") for line in money]
    for things, values, cure in (
        ("accounts", [line.named.get("account") for line in held], "the one to be traded"),
        ("dates", [line.named.get("timestamp") for line in held], "what is held now, undated"),
        ("currencies of cash", [c for c in currencies if len(c) == 3], "that of the prices"),
    ):
        if len(several := sorted(set(filter(None, values)))) > 1:
            raise InputError(
                f"{source.path} has several {things}: {listing(several)}. Keep only {cure}."
            )
    by_symbol: dict[str, list[_Line]] = {}
    for line in (line for line in held if line.shares):
        by_symbol.setdefault(line.named["symbol"], []).append(line)
    for symbol, rows in by_symbol.items():
        sums = ((rows[0], rows[1:]), (rows[-1], rows[:-1]))
        has_sum = len(rows) > 2 and len(rows[0].header) > 3 and any(_adds_up(*s) for s in sums)
        if has_sum or len({(line.table, line.place.rpartition(",")[0]) for line in rows}) > 1:
            raise rows[-1].refusal(
                f"has {symbol} again, which may repeat the above. Keep one row for each position."
            )
