"""One small table, saved in many ways, must always read the same."""

import bz2
import gzip
import lzma
import pickle
import subprocess
import sys
import zipfile
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from netedge.config.load import load_config
from netedge.config.variation import varied
from netedge.core.errors import InputError
from netedge.data.readers.files import fingerprint
from netedge.data.readers.names import symbol_in_name
from netedge.data.readers.tables import Request, read
from netedge.data.settings import Source, frames_in
from tests.data.inputs import column_of, prices_of, written

DAYS = [date(2024, 1, 12), date(2024, 1, 15), date(2024, 2, 1)]
CLOSES = {"0050": [1008.5, 1210.2, 1100.0], "NA": [0.8, 0.84, 0.9]}
ROWS = [(day, symbol, closes[i]) for symbol, closes in CLOSES.items() for i, day in enumerate(DAYS)]
TABLE = pl.DataFrame(ROWS, ["timestamp", "symbol", "close"], orient="row")
WIDE = TABLE.to_pandas().pivot(index="timestamp", columns="symbol", values="close")


def text(header="timestamp,symbol,close", day="%Y-%m-%d", number=str, gap=",", end="\n"):
    lines = [gap.join([d.strftime(day), symbol, number(close)]) for d, symbol, close in ROWS]
    return end.join([header, *lines, ""])


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def assert_same(path, **keys):
    table = prices_of(path, **keys).long_table().select(TABLE.columns)
    assert_frame_equal(table, TABLE, check_row_order=False)


CLEAN = text()
TEXTS = {
    "tabs": text("Date\tTicker\tClose", gap="\t"),
    "bars": text("DATE|TICKER|PX_LAST", gap="|"),
    "spaces": text("Date , Symbol , Close (USD) ", gap=" , "),
    "german": text("Datum;Kürzel;Schlusskurs", "%d.%m.%Y", german, ";", "\r\n").encode("cp1252"),
    "french": text("Date;Symbole;Clôture", "%d/%m/%y", lambda v: german(v).replace(".", " "), ";"),
    "dollars": text(day="%m/%d/%Y", number=lambda value: f'"${value:,.2f}"'),
    "pounds": text(number="£{}".format).encode("cp1252"),
    "unicode text": text("date\tsymbol\tclose", gap="\t", end="\r\n").encode("utf-16"),
    "old mac": text(end="\r"),
    "mark": "\ufeff" + CLEAN.rstrip(),
    "month name": text(day="%d-%b-%y"),
    "long month name": text(day='"%B %d, %Y"'),
    "compact": text(day="%Y%m%d"),
    "east of Greenwich": text(day="%Y-%m-%d 00:00:00+01:00"),
    "closing time": text(day="%Y-%m-%dT20:00:00-05:00"),
    "twelve hours": text(day="%m/%d/%Y 4:00 PM"),
    "two spellings": CLEAN.replace("2024-01-15", "1/15/2024"),
    "title": "Prices, as exported, by hand, today\nExported,2024-03-01\n\n" + CLEAN,
    "footer": CLEAN + "Total,,3321.24\n\nSource: nobody, nowhere, never, at all\n",
    "empty rows": CLEAN.replace("\n2024-02-01,NA", "\n\n,,\n   \n2024-02-01,NA"),
    "units": CLEAN.replace("close\n", "close\n,,USD\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "twice over": CLEAN + CLEAN,
    "stray case": CLEAN.replace("2024-01-15,NA", "2024-01-15, na "),
    "row numbers": TABLE.to_pandas().to_csv(),
    "wide": WIDE.to_csv(),
    "wide, unnamed dates": WIDE.rename_axis(None).to_csv(),
    "field over symbol": pd.concat({"Close": WIDE, "Open": WIDE}, axis=1).to_csv(),
    "symbol over field": pd.concat({"Close": WIDE}, axis=1).swaplevel(axis=1).to_csv(),
    "symbol dot field": WIDE.add_suffix(".Close").to_csv(),
}


@pytest.mark.parametrize("name", TEXTS)
def test_text_as_people_save_it(name):
    assert_same(written("prices.csv", TEXTS[name]))


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_epochs_in_any_unit(per_second):
    TABLE.with_columns(pl.col("timestamp").dt.epoch("s") * per_second).write_csv("prices.csv")
    assert_same("prices.csv")


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(suffix, pack):
    assert_same(written(f"prices.csv.{suffix}", pack.compress(TEXTS["german"])))


def test_archives_arrow_and_partitions():
    with zipfile.ZipFile("prices.zip", "w") as archive:
        for (symbol,), rows in TABLE.group_by("symbol"):
            archive.writestr(f"all/{symbol}.csv", rows.drop("symbol").write_csv())
        archive.writestr("__MACOSX/._NA.csv", b"\0\5")
    TABLE.write_csv("prices.csv.zst", compression="zstd")
    TABLE.write_ipc("prices.feather")
    TABLE.write_ipc_stream("prices.arrows")
    TABLE.to_pandas().to_parquet("by_symbol", partition_cols=["symbol"])
    TABLE.write_parquet("by_date", partition_by="timestamp")
    written("by_date/_SUCCESS", "")
    WIDE.to_parquet("wide.parquet")
    for path in Path().iterdir():
        assert_same(path)


def test_workbooks():
    with xlsxwriter.Workbook("one.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Nothing here")
        TABLE.write_excel(book, "Data", position="B3")
        book.get_worksheet_by_name("Data").write(0, 1, "Prices")
    with xlsxwriter.Workbook("each.xlsx") as book:
        for (symbol,), rows in TABLE.group_by("symbol"):
            rows.drop("symbol").write_excel(book, symbol)
    assert_same("one.xlsx")
    assert_same("each.xlsx")
    assert list(column_of("each.xlsx", sheet="NA").values()) == [[0.05, round(0.9 / 0.84 - 1, 10)]]


def test_a_folder_or_glob_of_different_layouts():
    written("my [old] data/NA.csv", "Date,Close\n12/01/2024,0.8\n15/01/2024,0.84\n")
    written("my [old] data/NA_2024-02.csv", "Date,Close\n01/02/2024,0.9\n")  # settled by the other
    written("my [old] data/more/x.csv", WIDE[["0050"]].to_csv())
    written("my [old] data/README.txt", "Some words.")
    written("my [old] data/EMPTY.csv", "")
    assert_same("my [old] data")
    assert_same("my [old] data/**/*.csv")
    prices_of("my [old] data", warnings := [])
    assert "EMPTY.csv" in warnings[-1]


@pytest.mark.parametrize(
    ("file", "symbol"),
    [
        ("brk-b.us.txt", "BRK-B"),
        ("vod_uk_d.csv", "VOD.UK"),
        ("7203.T.csv", "7203.T"),
        ("SPY (1).csv.gz", "SPY"),
        ("ETHUSDT-1h-2024-02.zip", "ETHUSDT"),
        ("weekly_adjusted_ON.csv", "ON"),
        ("QQQ ETF Stock Price History.csv", "QQQ"),
        ("data.csv", "FOLDER"),
    ],
)
def test_symbols_in_file_names(file, symbol):
    assert symbol_in_name(file, "folder") == symbol


def test_tickers_that_are_also_column_names():
    path = written("wide.csv", "Date,AAPL,LOW,OPEN,C,V,NAV\n2024-01-02,1,2,3,4,5,6\n")
    assert prices_of(path).panel.symbols == ("AAPL", "C", "LOW", "NAV", "OPEN", "V")


AMBIGUOUS = "Date,Close\n01/02/2024,1\n01/03/2024,2\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("Date,Close\n", "no rows"),
        (AMBIGUOUS, "date_format: '%d/%m/%Y' or date_format: '%m/%d/%Y'"),
        ("Date,Close\n13/02/2024,1\n02/14/2024,2\n", r"month first \(02/14/2024\)"),
        ("Date,Close\n45293,1\n45294,2\n", "date_format: excel"),
        ("Date;Close\n2024-01-02;1.234\n2024-01-03;1.250\n", "decimal: point or decimal: comma"),
        (CLEAN.replace("1210.2", "abc"), "line 3: 'abc' in close is no number"),
        (CLEAN.replace("1210.2", "1,210.2"), "line 3 has more cells"),
        (CLEAN.replace("2024-02-01,NA", "2024-02-31,NA"), "line 7: '2024-02-31' in timestamp"),
        (CLEAN.replace("2024-02-01,NA", "2024,NA"), "line 7: '2024' in timestamp"),
        (CLEAN.replace("2024-02-01,NA", ",NA"), "line 7 has no timestamp"),
        (CLEAN.replace("2024-02-01,NA", "2024-02-01,"), "line 7 has no symbol"),
        (CLEAN.replace("0.84", "0"), r"zero or less.*NA on 2024-01-15 \(0\)"),
        (CLEAN + "2024-01-15,NA,0.85\n", "disagree for NA on 2024-01-15"),
        (text("timestamp,symbol,volume"), "no 'close' column.*columns: {close: NAME}"),
        (text("timestamp,close,close"), "two columns called 'close'"),
        ("Symbol,Close\nA,1\n", "no 'timestamp' column"),
        ("2024-01-02,1,9\n2024-01-03,2,9\n", "no header"),
        ("Date,A\n2024-01-02,-0.1\n2024-01-03,1.5\n", "values: returns"),
        ("Date,A\n2024-01-02,1%\n2024-01-03,2%\n", "values: percent_returns"),
        ("observation_date,DGS10\n2024-01-02,4.1\n2024-01-03,4.2\n", "interest rate"),
        ("date,ret\n2024-01-02,-2.5\n2024-01-03,1\n", "below -100%.*percent_returns"),
        ("date,close,dividend\n2024-01-02,5,0\n2024-01-03,4,1\n", "adjusted: false"),
        ("date,close\n2024-03-03T12:00Z,1\n2024-03-04T12:00Z,2\n", "timezone"),
    ],
)
def test_what_cannot_be_read_names_its_cause(content, message):
    with pytest.raises(InputError, match=message):
        prices_of(written("prices.csv", content))


@pytest.mark.parametrize("name", ["x.parquet", "x.xlsx", "x.zip", "x.csv.gz", "x.arrow"])
def test_broken_and_missing_files(name):
    with pytest.raises(InputError, match="does not exist"):
        prices_of(name)
    with pytest.raises(InputError, match="cannot be read"):
        prices_of(written(name, CLEAN))


def test_keys_settle_what_is_ambiguous():
    def days(content, **keys):
        return prices_of(written("x.csv", content), **keys).long_table()["timestamp"].to_list()

    assert days(AMBIGUOUS, date_format="%d/%m/%Y") == [date(2024, 2, 29), date(2024, 3, 31)]
    assert days(AMBIGUOUS, date_format="%m/%d/%Y") == [date(2024, 1, 2), date(2024, 1, 3)]
    assert days("Date,Close\n45293,1\n", date_format="excel") == [date(2024, 1, 2)]
    assert days("date,close\n2024-03-03T23:00Z,1\n", timezone="Europe/Berlin") == [date(2024, 3, 4)]
    assert days("date,close\n2023Q4,1\n2024Q1,1\n") == [date(2023, 12, 31), date(2024, 3, 31)]
    assert days("date,close\n1/31/65,1\n") == [date(1965, 1, 31)]
    path = written("x.csv", "Date;Close\n2024-01-02;1.234\n")
    assert column_of(path, "close", decimal="comma") == {"X": [1234]}
    assert column_of(path, "close", decimal="point") == {"X": [1.234]}
    columns = {"timestamp": "When", "symbol": "what", "close": "How much"}
    assert_same(written("x.csv", text("When,What,How much")), columns=columns)


def test_intraday_times_are_kept_in_utc():
    def times(content, **keys):
        table = prices_of(written("x.csv", content), **keys).long_table()
        return table["timestamp"].dt.strftime("%d %H:%M %Z").to_list()

    right = ["08 14:30 UTC", "08 15:30 UTC", "11 13:30 UTC"]  # the clocks change between
    local = "Date,Time,Close\n2024-03-08,09:30,1\n2024-03-08,10:30,1\n2024-03-11,09:30,1\n"
    assert times(local, timezone="America/New_York") == right
    assert times(local)[0] == "08 09:30 UTC"
    offsets = "t,close\n2024-03-08 09:30-05:00,1\n2024-03-08T15:30:00Z,1\n2024-03-11 09:30-0400,1\n"
    assert times(offsets) == right


def test_other_tables_keep_their_names_and_their_text():
    path = written(
        "x.csv", "Date,Close,Split,x,flag\n202401,(1.5),train,NA,true\n202402,2K,test,3,false\n"
    )
    table = read(Source(path=path), Request(["timestamp"])).rows.collect()
    assert table.columns == ["timestamp", "Close", "Split", "x", "flag"]
    assert table.rows() == [
        (date(2024, 1, 31), -1.5, "train", None, 1),
        (date(2024, 2, 29), 2000, "test", 3, 0),
    ]


def test_rare_characters_are_not_taken_for_another_code_page():
    path = written("x.csv", "date,symbol,x\n" + "2024-01-02,剑惭咙莲,\u22120.5\n" * 9)
    assert read(Source(path=path), Request()).rows.collect().row(0)[1:] == ("剑惭咙莲", -0.5)


def test_a_bad_cell_far_down_is_found():
    rows = "".join(
        f"{day},{n}\n"
        for n, day in enumerate(np.datetime64("2000-01-01") + np.arange(500, dtype="m8[D]"))
    )
    with pytest.raises(InputError, match="line 402: '#DIV/0!' in x"):
        read(
            Source(path=written("x.csv", "date,x\n" + rows.replace(",400\n", ",#DIV/0!\n"))),
            Request(),
        )


def test_parquet_is_read_column_by_column():
    TABLE.with_columns(a=1.0, b=2.0).write_parquet("x.parquet")
    schedule = read(Source(path="x.parquet"), Request(["timestamp"])).rows.select("a").explain()
    assert "PROJECT 1/" in schedule


def test_null_keys_in_parquet_are_refused():
    for key in ("timestamp", "symbol"):
        second = pl.when(pl.int_range(pl.len()) != 1).then(key)
        TABLE.with_columns(second).write_parquet("x.parquet")
        with pytest.raises(InputError, match=f"row 2 has no {key}"):
            read(Source(path="x.parquet"), Request())


def test_frames_stand_for_files():
    indexed = TABLE.to_pandas().set_index(["timestamp", "symbol"])
    levels = pd.concat({"Close": WIDE}, axis=1)
    zoned = WIDE.rename_axis(None).tz_localize("Asia/Tokyo")
    unnamed = indexed["close"].rename_axis([None, None])
    for frame in (TABLE, TABLE.lazy(), TABLE.to_pandas(), indexed, WIDE, levels, zoned, unnamed):
        assert_same(frame)


def test_a_frame_is_known_by_its_content_and_survives_copying():
    changed = TABLE.with_columns(pl.col("close").reverse())
    prints = [fingerprint(Source(path=frame)) for frame in (TABLE, TABLE.clone(), changed)]
    assert prints[0] == prints[1] != prints[2]
    scores = TABLE.rename({"close": "score"})
    config = {
        "data": {"prices": TABLE, "benchmark": changed},
        "strategies": {"s": {"predictions": scores}},
    }
    experiment = load_config(config).experiment
    (copy,) = varied(pickle.loads(pickle.dumps(experiment)), [{"costs.bps": 5}])
    frames = frames_in(load_config(copy).experiment)
    path = experiment.written_out()["data"]["prices"]["path"]
    assert type(path) is str
    assert path == f"inputs/{prints[0][:16]}.parquet"
    assert len(frames) == 3
    assert frames[path].equals(TABLE)


def test_reading_imports_no_pandas():
    """In a process of its own, no other table keeps the symbols' category codes alive either."""
    code = (
        "import sys; from netedge.data.inputs import load_inputs, Data, Universe;"
        "panel = load_inputs(Data(prices='x.csv'), Universe(), None, print).panel;"
        "assert panel.close.tolist() == [[1, 2, 3]];"
        "assert not {'pandas', 'pyarrow', 'scipy'} & set(sys.modules)"
    )
    written("x.csv", "Datum;C;A;B\n31.01.2024;3,0;1,0;2,0\n")
    subprocess.run([sys.executable, "-c", code], check=True)


def test_dates_that_change_their_spelling_far_down():
    days = np.datetime64("2000-01-01") + np.arange(200, dtype="m8[D]")
    top = "date,close\n" + "".join(f"{day},1\n" for day in days)
    assert prices_of(written("A.csv", top + "31.12.2000,1\n")).panel.when(-1) == "2000-12-31"
    with pytest.raises(InputError, match="which number is the day"):
        prices_of(written("A.csv", top + "01/12/2000,1\n"))
    with pytest.raises(InputError, match="line 202"):
        prices_of(written("A.csv", top + "01-12-20,1\n"))
    written("both/A.csv", "date,close\n2024-01-12,1\n2024-01-15,2\n")
    written("both/B.csv", "date,close\n01/12/2024,1\n01/15/2024,3\n")
    assert column_of("both") == {"A": [1], "B": [2]}


@pytest.mark.parametrize(
    "content",
    [
        "date,close,Name\n2024-01-02,10,A\n2024-01-03,11,A\n2024-01-03,5,B\n",
        "date,close,name\n2024-01-02,10,2781\n2024-01-03,11,2781\n",
        "日期,股票代码,开盘,收盘\n2024-01-02,A,9,10\n2024-01-03,A,9,11\n",
        "date,PX_OPEN,Settlement,OI\n2024-01-02,9,10,4\n2024-01-03,9,11,5\n",
        'Date,Close\n"Tuesday, January 2, 2024",10\n"Wednesday, January 3, 2024",11\n',
    ],
)
def test_other_vendors_names(content):
    assert column_of(written("A, 1D.csv", content)) == {"A": [0.1]}


def test_bars_with_an_unknown_close_are_not_a_column_for_each_symbol():
    path = written("A.csv", "DATE,OPEN,HIGH,LOW,SETT\n2024-01-02,9,11,8,10\n")
    assert column_of(path, "close") == {"A": [10]}
    with pytest.raises(InputError, match="no 'close' column"):
        prices_of(written("A.csv", "DATE,OPEN,HIGH,LOW,OI\n2024-01-02,9,11,8,500\n"))


def test_a_databases_decimals_and_categories():
    table = pl.DataFrame({"date": ["2024-01-02", "2024-01-03"], "symbol": "A", "close": [10, 11]})
    for kind in (pl.Enum(["Z", "A"]), pl.Categorical(pl.Categories("own"))):
        table.cast({"symbol": kind, "close": pl.Decimal(10, 2)}).write_parquet("x.parquet")
        assert column_of("x.parquet") == {"A": [0.1]}


VENDORS = {
    "A-1d-2024-01.csv": "1704153600000,9,11,8,10,5,1704239999999,1,1,1,1,0\n"
    "1704240000000,9,11,8,11,5,1704326399999,1,1,1,1,0\n",
    "a.us.txt": "<TICKER>,<PER>,<DATE>,<TIME>,<CLOSE>\nA.US,D,20240102,000000,10\n"
    "A.US,D,20240103,000000,11\n",
    "yfinance.csv": "Price,Close,Open\nTicker,A,A\nDate,,\n2024-01-02,10,9\n2024-01-03,11,9\n",
    "fred.csv": "observation_date,A\n2024-01-01,\n2024-01-02,10\n2024-01-03,11\n",
}


@pytest.mark.parametrize("name", VENDORS)
def test_vendors_layouts(name):
    table = prices_of(written(name, VENDORS[name])).long_table()
    expected = [(date(2024, 1, 2), "A", 10), (date(2024, 1, 3), "A", 11)]
    assert table.select(TABLE.columns).rows() == expected
