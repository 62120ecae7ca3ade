"""Type the numbers of a table, and say where a cell is that is none."""

from collections.abc import Sequence

import polars as pl

from netedge.core.errors import InputError
from netedge.data.readers.known import SHORT_CELL, SIDES, STATEMENT_COLUMNS
from netedge.data.readers.names import FILE, KEYS, LINE, find_words
from netedge.data.readers.numbers import marks_shown, tidied, to_numbers
from netedge.data.readers.rows import TEXT, RawRows

_RETURNS = ("ret", "delisting_return")


def type_numbers(
    block: RawRows, required: Sequence[str], optional: Sequence[str], *, lenient: bool
) -> set[str]:
    """Turn text into numbers, and return the columns that had percent signs.

    An `optional` column stays text if most of it is no number or, if `lenient`, any of it.
    """
    block.rows = block.rows.with_columns(
        (pl.selectors.decimal() - pl.selectors.by_name(KEYS, require_all=False)).cast(pl.Float64)
    )
    schema = block.rows.collect_schema()
    text = block.rows.select(TEXT | pl.selectors.by_dtype(pl.Null)).collect_schema()
    for name in required:
        if not (name in text or schema[name].is_numeric() or schema[name] == pl.Boolean):
            raise InputError(f"{block.sheets[0].name}: column '{name}' does not hold numbers.")
    names = [name for name in text if name in {*required, *optional}]
    # A first look spares a long file's columns of words.
    head = block.rows.select(names).head(1000).collect()
    names = [name for name in names if name in required or not _is_words(head[name])]
    if not names:
        return set()
    written = block.rows.select(pl.selectors.by_name(names).cast(pl.String)).collect()
    # Only the cells that are no plain numbers need work, unless a point may group thousands.
    has_commas = any(column.str.contains(",", literal=True).any() for column in written)
    in_doubt = has_commas or block.source.decimal == "comma" or "';'" in block.sheets[0].form
    plain = written.select(pl.all().cast(pl.Float64, strict=False))
    odd = {
        n: (written[n].is_not_null() & (plain[n].is_null() | in_doubt)).arg_true() for n in names
    }
    cells = {name: tidied(written[name].gather(odd[name])) for name in names}
    decimal = _decimal_mark(block, cells, any(kind.is_float() for kind in schema.values()))
    typed, percents = [], set()
    for name, column in cells.items():
        if name in _RETURNS:  # CRSP gives a letter for the reason that a return is missing
            column = column.set(column.str.contains("^[a-z]$").fill_null(False), None)
        worked_out = to_numbers(column, decimal)
        bad = worked_out.is_null() & column.is_not_null()
        numbers = plain[name].scatter(odd[name], worked_out)
        if name not in required and bad.sum() > (0 if lenient else numbers.count()):
            continue
        if bad.any():
            index = int(odd[name].filter(bad)[0])
            row = block.rows.select(LINE, FILE).slice(index, 1).collect().row(0, named=True)
            value, called = written[name][index], block.called.get(name, name)
            cure = "Correct it or empty it"
            if name not in block.called:
                cure += f", or set ignore: {called} beside the path"
            raise InputError(f"{block.place(row)}: '{value}' in {called} is no number. {cure}.")
        typed.append(numbers.alias(name))
        if column.str.ends_with("%").any():
            percents.add(name)
    if typed:
        order = schema.names()
        rest = block.rows.drop(column.name for column in typed)
        block.rows = pl.concat([rest, pl.LazyFrame(typed)], how="horizontal").select(order)
    return percents


def apply_side_and_unit(block: RawRows, name: str, percents: set[str]) -> None:
    """The side is the column that is called so, or else one that says `short`."""
    value = pl.col(name) / (100 if "%" in block.called[name] and name not in percents else 1)
    text = block.rows.select(TEXT.exclude(*KEYS)).collect_schema().names()
    words = {n: pl.col(n).cast(pl.String).str.strip_chars().str.to_lowercase() for n in text}
    saying = (n for n in text if block.first(words[n].str.contains(f"^({SHORT_CELL})$")))
    side = find_words(block.names, STATEMENT_COLUMNS).get("side") or next(saying, None)
    if side:
        word = words.get(side, pl.col(side).cast(pl.Float64).cast(pl.String))
        sign = word.replace_strict(SIDES | {"1.0": 1, "-1.0": -1}, default=0)
        if row := block.first((value != 0) & ((sign == 0) | ((value < 0) & (sign > 0)))):
            raise InputError(
                f"{block.place(row)} has a {name} of {row[name]:g} on the side '{row[side]}'. A "
                "side is long or short, and only a short one can be negative."
            )
        value = value.abs() * sign
    block.rows = block.rows.with_columns(value.alias(name))


def _is_words(cells: pl.Series) -> bool:
    cells = tidied(cells)
    return 2 * int(cells.str.contains(r"^\D*$|^[a-z]").sum()) > max(cells.count(), 200)


def _decimal_mark(block: RawRows, cells: dict[str, pl.Series], has_floats: bool) -> str:
    if block.source.decimal:
        return block.source.decimal
    points, commas, either = marks_shown(cells.values())
    if commas > points:
        block.notes.append("Numbers have a decimal comma.")
        return "comma"
    form = block.sheets[0].form
    if either and not points and ("';'" in form or ("," in either and not has_floats)):
        raise InputError(
            f"{block.sheets[0].name}: in numbers such as {either}, the mark could be a decimal one "
            "or group thousands. Save them without group marks or, in the config, set "
            "decimal: point or decimal: comma beside the path."
        )
    return "point"
