"""What vendors and languages call things. Only tables: to read one more, add a word or a row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

# Each in order of preference. Case, accents, spaces and punctuation do not count. A bar's columns
# need no entry, since `bars` knows them by their numbers.
COLUMNS = {
    "timestamp": "timestamp datetime date dlycaldt mthcaldt caldt datadate tradedate tradingday "
    "traddt observationdate opentime fundingtime calctime dateutc timeutc datetimeutc timestamputc "
    "gmttime localtime asofdate asof dates datum fecha дата 日期 日付 날짜 time ts dt day month "
    "yyyymm yyyymmdd eom unix closetime windowstart",
    "symbol": "symbol permno ticker tic kürzel símbolo symbole tickersymbol tckrsymb tickers "
    "tscode sym ric asset instrument financialinstrument code security stock pair assetid "
    "securityid secid equitysymbol ativo stockid isin gvkey wkn тикер 股票代码 代码 종목코드",
    "open": "open openprice openingprice pxopen openprc dlyopen prcod opnpric eröffnung "
    "eröffnungskurs erster ouverture ouv apertura abertura откр 开盘 开盘价 o",
    "high": "high highprice pxhigh askhi dlyhigh prchd hghpric hoch höchstkurs plushaut máximo "
    "máxima макс 最高 最高价 h",
    "low": "low lowprice pxlow bidlo dlylow prcld lwpric tief tiefstkurs plusbas mínimo mínima "
    "мин 最低 最低价 l",
    "close": "close closelast closeprice closingprice clspric prc dlyprc mthprc prccd pxlast price "
    "last lastprice settle settlement nav schlusskurs schluss kurs zuletzt clôture dernier cierre "
    "último fechamento chiusura zamknięcie цена 收盘 收盘价 終値 종가 c",
    "adj_close": "adjclose adjustedclose adjustmentclose closeadj closeadjusted adjusted adjprice "
    "adjustedprice adjcloseprice",
    "raw_close": "rawclose closeunadj unadjustedclose",
    "volume": "volume vol dlyvol mthvol pxvolume cshtrd tottrdqty ttltradgvol volumen wolumen "
    "stücke объём 成交量 出来高 거래량 v",
    "ret": "ret dlyret mthret return returns totalreturn dailyreturn monthlyreturn rendite",
    "fwd_ret": "fwdret fwdreturn forwardreturn forwardreturns forwardret nextret nextreturn",
    "delisting_return": "delistingreturn dlret delret",
    "dividend": "dividend dividends dividendamount divamt divcash exdividend",
    "split": "stocksplits splitcoefficient splitfactor splitratio split splits",
    "price_factor": "cfacpr dlycumfacpr ajexdi",
    "adj_factor": "adjfactor sdqadjfactor cumadjfactor 复权因子",
    "pre_close": "preclose sdqpreclose 昨收 昨收价 前收盘 前收盘价",
    "score": "score prediction predictions pred ypred yhat forecast signal",
    "weight": "weight weights targetweight weight%",
    "rate": "rate fundingrate lastfundingrate",
    "shares": "shares quantity qty position pos units sharesheld unitsheld ownedquantity "
    "anzahl stück quantité cantidad",
    "start": "start startdate from fromdate mbrstartdt added dateadded entry",
    "end": "end enddate ending thru to todate until mbrenddt removed dateremoved exit",
    "year": "year eligibleyear",
    "member": "member ismember eligible inindex",
}
PARTS_OF_TIME = {
    "year": "year yr yyyy jahr année año ano anno rok год 年",
    "quarter": "quarter qtr quartal trimestre",
    "month": "month mon mm monat mois mes mese месяц 月",
    "day": "day dd tag jour día giorno день 日",
    "hour": "hour hh stunde",
    "minute": "minute min",
    "clock": "time zeit uhrzeit heure hora czas время 时间",
    "week": "week weekday dayofweek dow",
}
STATEMENT_COLUMNS = {
    "side": "side longshort ls direction positionside positiontype positiondirection marketpos "
    "marketposition bs richtung",
    "value": "marketvalue mktval currentvalue totalvalue positionvalue value amount kurswert wert",
    "account": "accountnumber accountid clientaccountid account",
    "currency": "currency ccy währung",
    "detail": "datadiscriminator levelofdetail",
    "kind": "assetcategory assetclass assettype securitytype sectype type",
    "term": "term holdingperiod holdingterm taxterm longshortterm",
    "trade": "tradedate settlementdate transactiontype action buysell proceeds exdate paydate",
}

SIDES = {"long": 1, "l": 1, "short": -1, "s": -1}
SHORT_CELL = r"(?i)(short|sell|sold)( (short|sale|sell|position))?|(leer)?verkauf|vent[ea]|venda"
SPARE_COLUMNS = r"(?i)^(retx|dlretx|dlstcd|dlyretx|mthretx|(change|var\w*) ?%|close_time|ignore)$"
"""Beside prices, these only repeat them."""
EVENT_CELL = r"(?i)^\s*[\d.,:/]+\s+(dividend|stock splits?|capital gains?)\s*$"
"""On Yahoo's page such a row stands among the bars, which already allow for it."""
TOTAL_CELL = r"(?i)^\s*((grand |sub-?|account |positions )?totals?|summe|gesamt|average):?\s*$"
CASH_SYMBOL = (
    r"(?i)\$?cash\b.*|.* cash( balance)?|pending activity|.*\*\*|[A-Z]{3}XX|money market.*"
    r"|USD|EUR|GBP|CHF|CAD|AUD|JPY"
)
"""Fidelity stars its core fund, and US money market funds end in XX."""
CASH_LINE = (
    r"(?i)Cash Report\tData\tEnding Cash\tBase Currency Summary\t([^\t]+).*"
    r"|(?:total )?cash(?: balance)?:?\t([^\t]+)"
)
"""A line outside the table of positions, as its filled cells with tabs between them."""
ZONES = {
    "Z": "+0", "UTC": "+0", "GMT": "+0", "ET": "America/New_York", "CT": "America/Chicago",
    "EST": "-5", "EDT": "-4", "CDT": "-5", "PST": "-8", "PDT": "-7", "CET": "+1", "CEST": "+2",
    "EET": "+2", "EEST": "+3", "MSK": "+3", "HKT": "+8", "SGT": "+8", "JST": "+9", "KST": "+9",
}  # fmt: skip
"""CST, IST and BST are left out: each stands for several zones."""
MONTH_LANGUAGES = "en de fr es pt it nl sv da nb pl cs ro hu tr ru uk el id"

FILE_NOISE = r"""\ \(\d+\)$                               # a second download
    | [-_]\d+(s|m|min|h|d|w|mo)([-_].*)?$                 # the bars' length: Binance, Freqtrade
    | -fundingRate-.* | _Candlestick_.*                   # Binance, Dukascopy
    | ^(daily|weekly|monthly|intraday_\d+min)_(adjusted_)?
    | ^historical_?(data|quotes)(_\d+$|_)
    | (\ etf)?(\ stock)?[ _](price[ _]history|historical[ _]data|geçmiş\ verileri)$
    | ^[^_]+_(DLY_|IDC_)?(?=.*,\ \d+[dwm]?(_\w+)?(\ \(\d+\))?$)  # TradingView's exchange
    | ,\ \d+[dwm]?(_\w+)?(?=(\ \(\d+\))?$)
    | [_ -](19|20)\d\d([-_]?\d\d){0,2}([_ -].*)?$         # dates
    | (_\d{6}){2}$ | \.(last|bid|ask)$                    # Finam's dates, NinjaTrader
    | [_ -](daily|prices?|data|history)$
    | ^(data|prices?|part|history)([-_]?\d.*)?$ | ^0{8}$  # a name that says nothing
"""


@dataclass(frozen=True, eq=False)
class Vendor:
    """What a vendor's files do not say of themselves."""

    name: str
    mark: str
    """A pattern for the file's name, a line break and the first line."""
    header: str = ""
    keys: Mapping[str, Any] = field(default_factory=dict)
    """Those of a source, for where the user has set none."""
    file_noise: str = "^$"


VENDORS = (
    Vendor(
        "Binance",
        r"\n\d{13,16}(,[^,]+){11}$",
        header="open_time open high low close volume close_time quote_volume count "
        "taker_buy_volume taker_buy_quote_volume ignore",
    ),
    Vendor(
        "Kraken",
        r"_\d+\.csv\n\d{10}(,[^,]+){6}$",
        header="open_time open high low close volume trades",
        file_noise=r"_\d+$",
    ),
    Vendor("HistData", "^DAT_", keys={"timezone": "Etc/GMT+5"}, file_noise=r"^DAT_[A-Z]+_|_M1$"),
    Vendor(
        "MetaTrader",
        r"\n(\d{4}\.\d\d\.\d\d[, ]\d|<DATE>\t)",
        file_noise=r"(1|5|15|30|60|240|1440|10080|43200|"
        r"(_|(?<=[A-Z]{6}))([MH]\d+|DAILY|WEEKLY|MONTHLY)(_\d+)*)$",
    ),
    # A share is in one of these series on any day. The others are its bonds and block deals.
    Vendor("NSE", r"\nSYMBOL, ?SERIES,", keys={"rows": {"SERIES": ("EQ", "BE", "BZ")}}),
    Vendor("NSE", r"\nTradDt,.*,SctySrs,", keys={"rows": {"SctySrs": ("EQ", "BE", "BZ")}}),
)
