"""Vendors' layouts and other languages: known by their structure, or refused with a cure."""

import shutil
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from netedge.core.errors import InputError
from netedge.data.readers.bars import find_bar
from netedge.data.readers.names import symbol_in_name
from tests.data.inputs import column_of, prices_of, written

FIELDS = ["open", "high", "low", "close", "volume"]


def bars(count=60, seed=0) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    path = 50 * np.exp(random.normal(0, 0.005, (count, 8)).cumsum()).reshape(count, 8).round(2)
    days = np.busday_offset("2022-01-03", np.arange(count))
    values = [path[:, 0], path.max(1), path.min(1), path[:, -1], random.lognormal(9, 0.5, count)]
    return pl.DataFrame({"timestamp": days, **dict(zip(FIELDS, values, strict=True))})


BARS = bars().with_columns(pl.col("volume").round())


def assert_bars(path, **keys):
    prices = prices_of(path, **keys)
    assert prices.panel.symbols == ("A",)
    assert_frame_equal(prices.long_table().select(BARS.columns), BARS)
    return prices


@pytest.mark.parametrize("seed", range(25))
def test_a_bar_is_found_in_any_order_and_four_symbols_are_not_one(seed):
    random, table = np.random.default_rng(seed), bars(40, seed)
    table = table.with_columns(money=pl.col("volume") * pl.col("close"), cap=pl.col("close") * 1e6)
    order = random.permutation(table.columns[1:])
    series = {f"{name}?x": table[name].to_numpy() for name in order}
    assert find_bar(series) == {name: f"{name}?x" for name in FIELDS}
    walks = 100 * np.exp(random.normal(0, 0.01, (4, 40)).cumsum(axis=1))
    assert not find_bar(dict(zip("wxyz", walks, strict=True)))


@pytest.mark.parametrize(
    "header",
    [
        "Ngày,Mở,Cao,Thấp,Đóng,Khối lượng",
        "DAG,OPENING,HOOG,LAAG,SLOT,AANTAL",
        "Date,Öppning,Högsta,Lägsta,Kurs,Omsatta",
        "Date,Open,High,Low,Fin,Volume",
        "",
    ],
)
def test_a_bar_under_any_header_or_none(header):
    path = written("A.csv", f"{header}\n" + BARS.reverse().write_csv(include_header=False))
    assert any("By their numbers" in note for note in assert_bars(path).notes)


def test_a_few_rows_make_a_bar_only_in_the_usual_order():
    few = BARS.head(8)
    assert (
        column_of(written("A.csv", few.write_csv(include_header=False)), "open")["A"]
        == few["open"].to_list()
    )
    few.select("timestamp", w="close", x="open", y="high", z="low").write_csv("A.csv")
    with pytest.raises(InputError, match="like one symbol's high and low"):
        prices_of("A.csv")


def test_a_bar_in_a_code_page_that_is_not_read():
    assert_bars(
        written(
            "A.csv",
            ("日期,开,高,低,收,量\n".encode("gbk")) + BARS.write_csv(include_header=False).encode(),
        )
    )


def test_unknown_names_for_the_symbol_and_the_adjusted_close():
    parts = [bars(seed=n).with_columns(firma=pl.lit(s)) for n, s in enumerate(["AA", "BB", "CC"])]
    factor = pl.when(pl.col("timestamp") < date(2022, 2, 1)).then(0.95).otherwise(1)
    table = pl.concat(parts).with_columns(skor=pl.col("close") * factor)
    table.rename({name: f"x{n}" for n, name in enumerate(FIELDS)}).write_csv("x.csv")
    table.rename({"firma": "symbol", "skor": "adj_close"}).write_csv("clean.csv")
    assert column_of("x.csv") == column_of("clean.csv")


def test_a_users_own_channel_is_not_taken_for_a_bar():
    BARS.rename({"open": "mid", "high": "upper", "low": "lower"}).write_csv("A.csv")
    assert {"mid", "upper", "lower"} <= set(prices_of("A.csv").panel.fields)


def test_tickers_like_fields_and_parts_of_the_date():
    closes = {s: bars(seed=n)["close"] for n, s in enumerate(["AAA", "DAY", "HIGH", "LOW", "OPEN"])}
    day = pl.col("timestamp").dt
    table = BARS.select("timestamp", **closes, Year=day.year(), Month=day.month(), Vuosi=day.year())
    table.write_csv("x.csv")
    assert prices_of("x.csv").panel.symbols == tuple(closes)


def test_a_table_pasted_from_yahoos_page():
    rows = BARS.select(
        pl.col("timestamp").dt.strftime("%b %-d, %Y"), *FIELDS[:4], a="close", v="volume"
    )
    lines = rows.reverse().write_csv(separator="\t", include_header=False).splitlines()
    lines[2:2] = ["Mar 23, 2022\t0.60 Dividend", "Mar 23, 2022\t2:1 Stock Splits"]
    for close in (
        "Close*\tAdj Close**\t",
        "Close \nAdj Close \n",
        "Close Close price adjusted for splits.\tAdj Close Adjusted close price adjusted for it.\t",
    ):
        assert_bars(written("A.txt", "\n".join([f"Date\tOpen\tHigh\tLow\t{close}Volume", *lines])))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("Date", "%y-%m-%d"),
        ("Date", "%d-%m-%y"),
        ("Date", "%y/%m/%d"),
        ("Date", "%m/%d/%y"),
        ("Year,Month,Day", "%Y,%-m,%-d"),
        ("Tag,Monat,Jahr", "%d,%b,%Y"),
        ("Date", "%Y年%-m月%-d日"),
        ("Date", "%Y. %-m. %-d."),
        ("Date", "%a %b %d %Y 00:00:00 GMT+0200 (Eastern European Time)"),
    ],
)
def test_spellings_of_days(header, form):
    rows = BARS.with_columns(pl.col("timestamp").dt.strftime(form))
    text = rows.write_csv(include_header=False, quote_style="never")
    assert_bars(written("A.csv", f"{header},{','.join(FIELDS)}\n{text}"))


@pytest.mark.parametrize(
    "days",
    [
        ("5 févr. 2024", "1er août 2024"),
        ("5. Februar 2024", "1. Aug. 2024"),
        ("5 de febrero de 2024", "1-ago-2024"),
        ("5 февраля 2024", "1 авг. 2024"),
        ("05 lut 2024", "01 sie 2024"),
        ("Feb 5th 2024", "August 1st 2024"),
    ],
)
def test_months_in_other_languages(days):
    table = prices_of(written("A.csv", "d,close\n{},1\n{},2\n".format(*days))).long_table()
    assert table["timestamp"].to_list() == [date(2024, 2, 5), date(2024, 8, 1)]


@pytest.mark.parametrize(
    ("file", "header", "time"),
    [
        ("A.csv", "date,close\n", "20240201 09:3{}:00 US/Eastern"),
        ("A.csv", "date,close\n", "2024-02-01 9:3{} AM EST"),
        ("A.csv", "date,close\n", "01.02.2024 20:0{}:00.000 GMT+0530"),
        ("A.csv", "date,time,close\n", "2024-02-01,143{}"),
        ("A.csv", "year,month,day,hour,minute,close\n", "2024,2,1,14,3{}"),
        ("A.csv", "Tarih,Saat,close\n", "2024-02-01,14:3{}"),
        ("A60.csv", "", "2024.02.01,14:3{}"),
        ("DAT_ASCII_A_M1_202402.csv", "", "20240201 093{}00"),
    ],
)
def test_clocks_and_zones(file, header, time):
    path = written(file, header + "".join(f"{time.format(n)},1\n" for n in range(3)))
    panel = prices_of(path).panel
    assert (panel.symbols, panel.when(0), panel.when(2)) == (
        ("A",),
        "2024-02-01 14:30",
        "2024-02-01 14:32",
    )


@pytest.mark.parametrize(
    ("file", "symbol"),
    [
        ("BTC_USDT-1h.feather", "BTC_USDT"),
        ("BTC_USDT-8h-funding_rate.feather", "BTC_USDT"),
        ("BTCUSDT-fundingRate-2024-01.csv", "BTCUSDT"),
        ("NASDAQ_AAPL, 1D (2).csv", "AAPL"),
        ("Historische Daten - SAP (1).csv", "SAP"),
        ("3M.csv", "3M"),
    ],
)
def test_symbols_in_vendors_file_names(file, symbol):
    assert symbol_in_name(file, "") == symbol


def test_one_cell_shows_the_decimal_mark_of_all():
    path = written(
        "A.csv", 'Data,Último,Var%\n2024-01-02,"1.000","0,00%"\n2024-01-03,"1.100","10,00%"\n'
    )
    assert column_of(path, "close") == {"A": [1000, 1100]}


def named(*names, **columns):
    table = BARS.with_columns(**columns).select("timestamp", *names, *columns)
    return table.rename({name: f"x{FIELDS.index(name)}" for name in names}).write_csv()


CHANGE = pl.col("close").pct_change()
PERCENT = pl.format("{}%", (100 * CHANGE).round(2))
SERIES = pl.concat([BARS.with_columns(k=pl.lit("x")), bars(seed=1).with_columns(k=pl.lit("y"))])
ONE_WEEK = BARS.head(4).with_columns(pl.col("timestamp").dt.strftime("%y-%m-%d"))


@pytest.mark.parametrize(
    ("content", "advice", "keys"),
    [
        (named("close", "volume"), "columns: {close: NAME}", {"columns": {"close": "x3"}}),
        (named("close", y=CHANGE), "columns: {close: NAME}", {"columns": {"close": "x3"}}),
        (named("close", y=PERCENT), r"ignore: \['y'\]", {"ignore": ["y"]}),
        (named("high", "low", "close"), "columns: {close: NAME}", {"columns": {"close": "x3"}}),
        (
            named("volume", "close").partition("\n")[2],
            "column_2 holds another kind",
            {"columns": {"close": "column_3"}},
        ),
        (SERIES.write_csv(), "rows: {COLUMN: VALUE}", {"rows": {"k": "x"}}),
        (ONE_WEEK.write_csv(), "date_format: '%y-%m-%d'", {"date_format": "%y-%m-%d"}),
    ],
    ids=range(7),
)
def test_advice_gives_the_right_reading_when_it_is_followed(content, advice, keys):
    with pytest.raises(InputError, match=advice):
        prices_of(written("A.csv", content))
    table = prices_of("A.csv", **keys).long_table().select("timestamp", "close")
    assert_frame_equal(
        table, BARS.select(table.columns).head(content.count("\n")).head(table.height)
    )


def test_prices_are_not_compounded_as_returns_on_request():
    with pytest.raises(InputError, match="x3 holds another kind"):
        prices_of(written("A.csv", named("close", y=CHANGE)), values="percent_returns")


@pytest.mark.parametrize(
    "stray",
    ["a,b\n1,2\n", "date,ret\n2022-01-03,0.1\n", '{"a": "' + "x" * 9000 + '"}'],
    ids=range(3),
)
def test_a_stray_file_is_named_in_a_few_lines(stray):
    for name in "BC":
        written(f"all/{name}.csv", BARS.write_csv())
    written("all/A stray.csv", stray)
    with pytest.raises(InputError, match=r"A stray\.csv is unlike") as error:
        prices_of("all")
    assert len(str(error.value)) < 800


def test_files_that_are_parsed_together_keep_their_own_rows_and_lines():
    written("all/A.csv", 'date,close,note\n2024-01-02,1,"two\nlines"\n\n2024-01-03,2,')
    written("all/B.csv", "date,close,note\n")
    written("all/C.csv", "Title\r\ndate,close,note\r\n2024-01-02,1,\r\n2024-01-03,3,\r\n")
    assert column_of("all") == {"A": [1], "C": [2]}
    written("all/D.csv", "Title\ndate,close,note\n2024-01-02,1,\n2024-01-03,x,\n")
    with pytest.raises(InputError, match=r"D\.csv, line 4: 'x'"):
        prices_of("all")


def test_every_shared_layout_gives_its_expected_returns(shared, subtests):
    for folder in (file.parent for file in sorted(shared.glob("cases/layouts/*/expected.csv"))):
        with subtests.test(folder.name):
            shutil.copytree(folder, folder.name)
            expected = pl.read_csv(file := Path(folder.name, "expected.csv"), infer_schema=False)
            file.unlink()
            table = prices_of(folder.name).long_table().drop_nulls("ret")
            form = "%FT%T" if "T" in expected[0, 0] else "%F"
            table = table.select(pl.col("timestamp").dt.strftime(form), "symbol", "ret")
            expected = expected.cast({"ret": pl.Float64})
            assert_frame_equal(table, expected, check_row_order=False, rel_tol=0, abs_tol=1e-9)


def test_an_average_price_is_not_taken_for_the_open():
    average = pl.mean_horizontal("open", "high", "low", "close")
    BARS.select("timestamp", "high", "low", Cierre="close", Medio=average).write_csv("A.csv")
    assert "open" not in prices_of("A.csv").panel.fields


@pytest.mark.parametrize("names", [("Quantidade", "Volume"), ("No.of Shares", "Turnover")])
def test_the_volume_is_the_shares_traded_and_not_the_money(names):
    money = (pl.col("volume") * pl.col("open")).alias(names[1])
    BARS.with_columns(money).rename({"volume": names[0]}).write_csv("A.csv")
    assert_bars("A.csv")


def test_a_short_table_is_never_silently_a_bar():
    """Symbols that are rebased to 1 keep such an order about once in a hundred tries."""
    names = dict(zip(FIELDS, ["Gold", "Oil", "Bonds", "Stocks"], strict=False))
    BARS.head(10).drop("volume").rename(names).write_csv("A.csv")
    with pytest.raises(InputError, match=r"too few rows.*close: 'Stocks'.*values: prices"):
        prices_of("A.csv")
    assert prices_of("A.csv", columns=names).panel.symbols == ("A",)
    assert len(prices_of("A.csv", warnings := [], values="prices").panel.symbols) == 4
    assert "read as symbols" in warnings[0]


def test_a_bid_and_its_ask_are_not_two_symbols():
    BARS.select("timestamp", Compra="close", Venta=pl.col("close") + 0.05).write_csv("A.csv")
    with pytest.raises(InputError, match="move as one"):
        prices_of("A.csv")
    assert prices_of("A.csv", columns={"close": "Compra"}).panel.symbols == ("A",)
    assert prices_of("A.csv", values="prices").panel.symbols == ("Compra", "Venta")


@pytest.mark.parametrize(
    "name", ["A_Daily_202201030000_202204220000.csv", "A_220103_220422.txt", "A.Last.txt"]
)
def test_what_trading_terminals_add_to_a_name(name):
    assert_bars(written(name, BARS.write_csv(include_header=False, date_format="%Y.%m.%d")))


def test_advice_on_finams_dates_and_on_other_code_pages():
    BARS.write_csv("A.csv", date_format="%y%m%d 000000")
    with pytest.raises(InputError, match="date_format: '%y%m%d'"):
        prices_of("A.csv")
    assert_bars("A.csv", date_format="%y%m%d")
    text = BARS.rename({"timestamp": "日付"}).write_csv(date_format="%Y年%m月%d日")
    with pytest.raises(InputError, match="save the file as UTF-8"):
        prices_of(written("A.csv", text.encode("cp932")))
    assert_bars(written("A.csv", text))
    with pytest.raises(InputError, match="it is not text"):
        prices_of(written("A.csv", b"a\0b,c\n1,2\n" * 3))
