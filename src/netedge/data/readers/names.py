"""What columns and files are called: the one table of aliases."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

# Each in order of preference. Case, spaces and punctuation do not count.
_ALIASES = {
    "timestamp": "timestamp datetime date dlycaldt mthcaldt caldt datadate tradedate tradingday "
    "observationdate opentime dateutc timeutc datetimeutc timestamputc gmttime localtime "
    "asofdate asof datum fecha time ts dt day month yyyymm yyyymmdd eom unix closetime "
    "windowstart 日期",
    "symbol": "symbol permno ticker tic kürzel símbolo symbole tickersymbol "
    "tickers tscode sym ric asset instrument security stock pair code assetid securityid "
    "stockid isin gvkey wkn 股票代码",
    "open": "open openprice openingprice pxopen openprc dlyopen prcod eröffnung eröffnungskurs "
    "erster ouverture apertura abertura 开盘 o",
    "high": "high highprice pxhigh askhi dlyhigh prchd hoch höchstkurs plushaut máximo "
    "máxima 最高 h",
    "low": "low lowprice pxlow bidlo dlylow prcld tief tiefstkurs plusbas mínimo mínima 最低 l",
    "close": "close closelast closeprice closingprice prc dlyprc mthprc prccd pxlast price last "
    "lastprice settle settlement nav schlusskurs schluss kurs zuletzt clôture dernier cierre "
    "último fechamento 收盘 c",
    "adj_close": "adjclose adjustedclose closeadj closeadjusted adjusted adjprice adjustedprice "
    "adjcloseprice",
    "raw_close": "rawclose closeunadj unadjustedclose",
    "volume": "volume vol dlyvol mthvol pxvolume cshtrd volumen stücke 成交量 v",
    "ret": "ret dlyret mthret return returns totalreturn dailyreturn monthlyreturn rendite",
    "fwd_ret": "fwdret fwdreturn forwardreturn forwardreturns forwardret nextret nextreturn",
    "delisting_return": "delistingreturn dlret delret",
    "dividend": "dividend dividends dividendamount divamt divcash exdividend",
    "split": "stocksplits splitcoefficient splitfactor splitratio split splits",
    "price_factor": "cfacpr dlycumfacpr ajexdi",
    "adj_factor": "adjfactor sdqadjfactor cumadjfactor 复权因子",
    "pre_close": "preclose sdqpreclose 昨收 昨收价 前收盘 前收盘价",
    "score": "score prediction predictions pred ypred yhat forecast signal",
    "weight": "weight weights targetweight",
    "shares": "shares quantity qty position units",
    "start": "start startdate from fromdate mbrstartdt added dateadded entry",
    "end": "end enddate ending thru to todate until mbrenddt removed dateremoved exit",
    "year": "year eligibleyear",
    "member": "member ismember eligible inindex",
}
KEYS = ("timestamp", "symbol")
RETURNS = ("ret", "fwd_ret")
FRED_YIELD = re.compile(r"DGS\d+(MO)?|DTB\d+(WK|YR)?|TB\d+(MS|YR)|GS\d+M?|DFF|FEDFUNDS|EFFR|SOFR")
"""FRED's series of interest rates, which are in percent a year."""
FRENCH_MISSING = [-99.99, -999.0]
"""Ken French's marks for a missing return, in percent."""
BAR_FIELDS = ("open", "high", "low", "close", "adj_close", "volume")

_TICKER = re.compile(r"[A-Z0-9.\-]+")
_PAIR = re.compile(r"\('(.*)', '(.*)'\)")
_FILE_NOISE = re.compile(
    r"""\ \(\d+\)$                                        # a second download
    | -\d+(s|m|h|d|w|mo)-\d{4}.*                          # Binance
    | ^(daily|weekly|monthly|intraday_\d+min)_(adjusted_)?
    | ^historical_?(data|quotes)(_\d+$|_)
    | (\ etf)?(\ stock)?[ _](price[ _]history|historical[ _]data)$
    | [_ -](19|20)\d\d([-_]?\d\d){0,2}([_ -].*)?$         # dates
    | ,\ \d+[dwm]?(_\w+)?$                                # TradingView
    | [_ -](daily|1d|prices?|data|history)$
    | ^(data|prices?|part|history)([-_]?\d.*)?$ | ^0{8}$  # a name that says nothing
    """,
    re.IGNORECASE | re.VERBOSE,
)


def key_of(name: str) -> str:
    """A column's name without case, punctuation, a unit in brackets or a number before it.

    Accented letters go too, so that `Kürzel` is known whatever the file's encoding.
    """
    name = re.sub(r"(?<=\w)\s*[(\[].*[)\]]\s*$|^\d\. ", "", unicodedata.normalize("NFKC", name))
    return re.sub(r"[^a-z0-9%\u4e00-\u9fff]", "", name.lower())


_MEANINGS = {
    key_of(alias): (name, rank)
    for name, aliases in _ALIASES.items()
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
    tickers = [column for column in columns if _TICKER.fullmatch(column) and not meaning(column)]
    meanings = {meaning(column) for column in columns if column != "NAV"}
    is_wide = bool(tickers) and not meanings & {"symbol", "close", "adj_close", *RETURNS, "score"}
    is_wide &= not {"open", "high", "low"} <= meanings
    is_wide |= len(tickers) > 40 and not {"symbol", "permno", "ticker"} & set(keys.values())
    found = {}
    for name in wanted:
        ranked = [
            (column != name, _MEANINGS.get(key, ("", 0))[1], column)
            for column, key in keys.items()
            if key == key_of(name)
            or (_MEANINGS.get(key, ("",))[0] == name and (len(key) > 1 or letters_count))
            if not (is_wide and name in (*BAR_FIELDS, "symbol") and _TICKER.fullmatch(column))
        ]
        if ranked:
            found[name] = min(ranked)[2]
    return found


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
    stooq = re.sub(r"_([a-z]{2})_[dwmqy]$", r".\1", _FILE_NOISE.sub("", stem))
    symbol = re.sub(r"\.us$|_[dwmqy]$", "", stooq).strip()
    return (symbol or folder_name or stem).upper()
