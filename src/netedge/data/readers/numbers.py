"""Numbers as people write them: `$1,008.89`, `1.008,89`, `653.6K`, `(2.5)`, `1.2%`."""

from collections.abc import Iterable

import polars as pl

_MISSING = ["", "-", "--", ".", "na", "n/a", "n.a.", "#n/a", "#n/a n/a", "<na>"]
_MISSING += ["nan", "null", "none"]
_SCALES = {"": 1.0, "%": 0.01, "k": 1e3, "m": 1e6, "b": 1e9}
_DIGITS = {
    "point": r"(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?|\.\d+",
    "comma": r"(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+",
}
_SHAPES = {mark: rf"^[-+]?({digits})(e[-+]?\d+)?[%kmb]?$" for mark, digits in _DIGITS.items()}


def tidied(cells: pl.Series) -> pl.Series:
    """Without currency signs, spaces or quotes; with a plain minus first; null where missing."""
    text = cells.cast(pl.String).str.normalize("NFKC").str.to_lowercase().str.strip_chars(' \t\r"')
    text = text.replace(_MISSING, None).replace({"true": "1", "false": "0"})
    text = text.str.replace_all("[\\s'\u2019\\p{Sc}]", "").str.replace("\u2212", "-", literal=True)
    return text.str.replace(r"^\((.+)\)$|^(.+)-$", "-${1}${2}")


def marks_shown(columns: Iterable[pl.Series]) -> tuple[int, int, str | None]:
    """How many tidied cells can only have a decimal point, and only a comma; and one of either."""
    points, commas, either = 0, 0, None
    for cells in columns:
        marked = cells.filter(cells.str.contains("[.,]"))
        point, comma = (marked.str.contains(shape) for shape in _SHAPES.values())
        points += int((point & ~comma).sum())
        commas += int((comma & ~point).sum())
        either = either or next(iter(marked.filter(point & comma)), None)
    return points, commas, either


def to_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    """Tidied cells as floats; null where a cell is missing, or is no number."""
    cell = pl.first()
    digits = cell.str.strip_chars_end("".join(_SCALES))
    digits = digits.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    number = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    scale = cell.str.tail(1).replace_strict(_SCALES, default=1.0)
    return pl.DataFrame(cells).select(
        pl.when(cell.str.contains(_SHAPES[decimal]))
        .then(number * scale)
        .when(cell.str.contains("^[-+]?inf(inity)?$"))
        .then(cell.cast(pl.Float64, strict=False))
    )[:, 0]
