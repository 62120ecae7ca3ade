"""Match the names of columns and files to the tables of `known`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from netedge.data.readers.known import COLUMNS, FILE_NOISE

KEYS = ("timestamp", "symbol")
RETURNS = ("ret", "fwd_ret")
FRED_YIELD = re.compile(r"DGS\d+(MO)?|DTB\d+(WK|YR)?|TB\d+(MS|YR)|GS\d+M?|DFF|FEDFUNDS|EFFR|SOFR")
"""FRED's series of interest rates, which are in percent a year."""
FRENCH_MISSING = [-99.99, -999.0]
"""Ken French's marks for a missing return, in percent."""
BAR_FIELDS = ("open", "high", "low", "close", "adj_close", "volume")

LINE, FILE = "__line", "__file"
"""Where each row came from, while a table is being read."""
UNNAMED = "unnamed_"
"""Leads the name that a column with an empty header gets."""
SURPLUS = UNNAMED + "surplus"
"""Holds what a line has beyond the header's last column."""

is_ticker = re.compile(r"[A-Z0-9.^=\-]+").fullmatch
_PAIR = re.compile(r"\('(.*)', '(.*)'\)")
# A unit in brackets, a number in front, and the tooltip that is copied from Yahoo's page.
_NAME_NOISE = re.compile(
    r"(?<=\w)\s*[(\[].*[)\]]\s*$|^\d\. |(?<=Close)\s*\w* ?[Cc]lose price adj.*"
)


@lru_cache(20_000)
def key_of(name: str) -> str:
    """A column's name without case, accents, spaces or punctuation."""
    return re.sub(r"[^\w%]|_", "", _NAME_NOISE.sub("", unicodedata.normalize("NFKD", name)).lower())


_MEANINGS = {
    key_of(alias): (name, rank)
    for name, aliases in COLUMNS.items()
    for rank, alias in enumerate(aliases.split())
}


def meaning(column: str) -> str | None:
    """Our name for a column, if it has one."""
    key = key_of(column)
    # One letter is a ticker (C, V, O) unless it stands among the others: see `find_columns`.
    return _MEANINGS[key][0] if key in _MEANINGS and len(key) > 1 else None


def names_the_future(column: str) -> bool:
    """Such as `ret_next_1m` or `target`, but not `forward_pe`."""
    ahead, key = "(fwd|forward|next|future|lead)", key_of(column)
    return bool(
        re.search(rf"{ahead}.*ret|^ret(urns?)?(\d.*)?{ahead}|^(target|label)(\d.*|ret.*)?$", key)
    )


def find_columns(columns: Sequence[str], wanted: Iterable[str]) -> dict[str, str]:
    """For each wanted name, the column that is most surely it."""
    keys = {column: key_of(column) for column in columns}
    letters_count = set("ohlc") <= set(keys.values())
    # LOW and OPEN are tickers too. Among other tickers, and with no close, that is what they are.
    tickers = [column for column in columns if is_ticker(column) and not meaning(column)]
    meanings = {meaning(column) for column in columns if column != "NAV"}
    is_wide = bool(tickers) and not meanings & {"symbol", "close", "adj_close", *RETURNS, "score"}
    is_wide &= all(is_ticker(column) for column in columns if meaning(column) in BAR_FIELDS)
    is_wide |= len(tickers) > 40 and not {"symbol", "permno", "ticker"} & set(keys.values())
    found = {}
    for name in wanted:
        ranked = [
            (column != name, _MEANINGS.get(key, ("", 0))[1], column)
            for column, key in keys.items()
            if key == key_of(name)
            or (_MEANINGS.get(key, ("",))[0] == name and (len(key) > 1 or letters_count))
            if not (is_wide and name in (*BAR_FIELDS, "symbol") and is_ticker(column))
        ]
        if ranked:
            found[name] = min(ranked)[2]
    return found


def find_words(columns: Iterable[str], table: Mapping[str, str]) -> dict[str, str]:
    """For each entry of another table of aliases, the column that is most surely it."""
    by_key = {key_of(column): column for column in columns}
    keys = ((name, key_of(word)) for name, words in table.items() for word in words.split()[::-1])
    return {name: by_key[key] for name, key in keys if key in by_key}


def symbol_key(symbol: str) -> str:
    """What is the same in two spellings of one symbol."""
    return symbol.upper().rstrip(".")


def pair_name(first: str, second: str) -> str:
    """One name for a column under two rows of headers, as pandas writes it."""
    return f"('{first}', '{second}')"


def paired(columns: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Each column's field and symbol, where all are like `('Close', 'SPY')` or `SPY.Close`."""
    for pattern in (_PAIR, r"(.+?)[._ ](adj.?close|[a-z]+)", r"(adj.?close|[a-z]+)[._ ](.+)"):
        flags = 0 if pattern is _PAIR else re.IGNORECASE
        matches = [re.fullmatch(pattern, column, flags) for column in columns]
        if not all(matches):
            continue
        for field, symbol in ((1, 2), (2, 1)):
            pairs = {match[0]: (match[field], match[symbol]) for match in matches if match}
            known = [meaning(name) for name, _ in pairs.values()]
            if {"close", "adj_close"} & set(known) and (pattern is _PAIR or all(known)):
                return pairs
    return {}


def symbol_in_name(file_name: str, folder_name: str) -> str:
    """The symbol that a file is named after, or else its folder."""
    stem = re.sub(r"(\.(csv|tsv|txt|dat|parquet|pq|arrows?|feather|ipc|xls[xmb]?|ods))?"
                  r"(\.(gz|zip|zst|bz2|xz))?$", "", file_name, flags=re.IGNORECASE)  # fmt: skip
    # Investing.com puts its title, in any language, before or after the symbol.
    stem = next(
        (part for part in re.sub(r" \(\d+\)$", "", stem).split(" - ") if part.isupper()), stem
    )
    bare = re.sub(FILE_NOISE, "", stem, flags=re.IGNORECASE | re.VERBOSE)
    stooq = re.sub(r"_([a-z]{2})_[dwmqy]$", r".\1", bare)
    symbol = re.sub(r"\.us$|_[dwmqy]$", "", stooq).strip()
    return (symbol or folder_name or stem).upper()
