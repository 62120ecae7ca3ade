"""Brokers' exports and files of weights, where a misreading costs money."""

import polars as pl
import pytest

from netedge.core.errors import InputError
from netedge.data.settings import DatedSource, Source
from netedge.data.sources.weights import read_holdings, read_weights
from netedge.report.orders import what_was_read
from tests.data.inputs import flat, prices_of, written

HELD = {"A": 10, "BRK-B": 1200}


@pytest.fixture(scope="module")
def panel():
    return prices_of(flat(3, ("A", "BRK-B", "CASH"))).panel


def held(content, panel):
    return read_holdings(Source(path=written("held.csv", content)), panel, print)


EXPORTS = {
    "plain": ('symbol,shares\nA,4\nA,6\nbrk.b,"1,200"\n', None),
    "title and total": (
        '"Positions as of 04:00 PM ET, 2024/04/05"\n\n'
        '"Symbol","Qty (Quantity)","Mkt Val (Market Value)"\n'
        '"A","10","$9.50"\n"BRK/B","1,200","$1,200.00"\n'
        '"Cash & Cash Investments","--","($1,500.25)"\n'
        '"Account Total","--","$5.00"\n',
        -1500.25,
    ),
    "core fund and pending": (
        "Symbol,Quantity,Current Value,Term\nCORE**,,$100.50,,\nA,10,$9,Short\nBRK B,1200,$9,Long\n"
        "Pending Activity,,-$0.50,\n\nSmall print, with a comma.\n",
        100,
    ),
    "trades below": (
        "Name,Symbol,Shares,Total Value\nTotal Mkt,A,10,1\nB,BRK-B,1200,1\nFund,MONXX,7.5,7.5\n\n"
        "Trade Date,Symbol,Shares\n2024-01-01,A,4\n",
        7.5,
    ),
    "sections and lots": (
        "Cash Report,Header,Currency Summary,Currency,Total\n"
        "Cash Report,Data,Ending Cash,Base Currency Summary,55.5\n"
        "Open Positions,Header,DataDiscriminator,Asset Category,Symbol,Quantity\n"
        "Open Positions,Data,Summary,Stocks,A,10\nOpen Positions,Data,Lot,Stocks,A,10\n"
        "Open Positions,Data,Summary,Stocks,BRK B,1200\nOpen Positions,Data,Lot,Stocks,,700\n"
        "Open Positions,Data,Lot,Stocks,,500\nOpen Positions,Total,,Stocks,,1210\n"
        "Open Positions,Data,Summary,Equity and Index Options,A,3\n"
        "Transfers,Header,Symbol,Qty\nTransfers,Data,A,4\nFees,Header,x,y\nFees,Data,A,5\n",
        55.5,
    ),
    "lots in a cash account": (
        "Symbol,Qty,Value,Type,Currency\nA,10,500,Cash,USD\n,10,500,Cash,USD\nBRK B,1200,9,,USD\n"
        "USD,20,20,,USD\n,,5,Cash,USD\nTotal Cash,,25,,USD\n",
        25,
    ),
    "flat, and a call": (
        "Code,Stock,Market pos.,Units held,Type\nA,Acme,Long,10,\nBRK-B,Brix,Long,1200,\n"
        "A,Acme,Flat,0,\nA,Acme,Long,2,CALL\n",
        None,
    ),
    "german": (
        "Cash;1.000,50\nKürzel;Stück;Kurs\nA;10;9,5\nBRK-B;1.200;3\n".encode("cp1252"),
        1000.5,
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_brokers_exports(name, panel):
    holdings = held(EXPORTS[name][0], panel)
    assert (holdings.shares, holdings.cash) == (HELD, EXPORTS[name][1])


def test_each_row_is_accounted_for(panel):
    rows = held(EXPORTS["trades below"][0], panel).rows
    assert rows.select("line", "read_as").rows() == [
        (2, "a position"),
        (3, "a position"),
        (4, "cash"),
        (7, "passed over: not in a table of positions"),
    ]


def test_what_was_read_is_put_into_words(panel):
    rows = held("symbol,shares,side\nA,1200,short\nUSD,50.5,\nTotal,1,\n", panel).rows
    assert list(what_was_read(rows.to_dicts())) == [
        "Line 2: short 1,200 A.",
        "Line 3: cash of 50.50.",
        "Line 4: passed over: a total.",
    ]


def test_sides_and_a_ticker_called_cash(panel):
    holdings = held("symbol,shares,side\nA,50,Short\nBRK-B,-5,short\nCASH,7,long\n", panel)
    assert (holdings.shares, holdings.cash) == ({"A": -50, "BRK-B": -5, "CASH": 7}, None)


def test_tables_that_are_not_text(panel):
    table = pl.DataFrame({"Ticker": HELD.keys(), "Units": HELD.values()})
    table.write_excel("held.xlsx", position="B3")
    table.write_parquet("held.parquet")
    for path in ("held.xlsx", "held.parquet", table):
        assert read_holdings(Source(path=path), panel, print).shares == HELD


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("symbol,value\nA,5\n", "no table of holdings"),
        ("action,symbol,shares\nbuy,A,5\n", "lists trades"),
        ("symbol,shares,side\nA,5,sell\n", "long or short"),
        ("symbol,shares,side\nA,-5,long\n", "long or short"),
        ("symbol,shares,x\nA,5,SHORT\n", "line 2 says SHORT"),
        ("symbol,type,shares\nA,Short Sale,5\n", "says Short Sale"),
        ("symbol,b/s,shares\nA,B,5\nBRK-B,S,3\n", "long or short"),
        ("Position,Symbol,Type,Volume\n50123456,A,buy,10\n", "is a trade"),
        ("symbol,shares,value\nCash,,5\nMargin Balance,,-300\n", "has a debt"),
        ("symbol,shares\nA,1,200\n", "more cells"),
        ("symbol;shares\nA;1.200\n", "decimal"),
        ("symbol,shares\nA,5x\n", "no number"),
        ("symbol,shares\nA,\n", "no number of shares for A"),
        ("symbol,shares\nA,5\n,3\n", "line 3 has no symbol"),
        ("account,symbol,shares\n1,A,5\n2,A,3\n", "several accounts"),
        ("date,symbol,shares\n2024-01-01,A,5\n2024-01-02,A,3\n", "several dates"),
        ("symbol,shares\nUSD,5\nEUR,3\n", "several currencies"),
        ("symbol,shares,x,y\nA,12\nA,7\nA,5\n", "A again"),
        ("symbol,shares\nA,5\n\nticker,qty\nA,5\n", "A again"),
    ],
)
def test_what_is_unclear_is_refused(content, message, panel):
    with pytest.raises(InputError, match=message):
        held(content, panel)


def test_the_shared_exports(shared):
    folder = shared / "cases/holdings"
    panel = prices_of(folder / "prices.csv").panel
    for name in ("fidelity", "ib_lots", "ib_statement", "ib_tws", "side", "vanguard"):
        holdings = read_holdings(Source(path=folder / f"{name}.csv"), panel, print)
        assert holdings.shares == {"ACME": 10, "BRIX": -1200 if name == "side" else 1200}
        assert holdings.cash == (21685.8 if name == "fidelity" else None)


@pytest.mark.parametrize(
    "content",
    [
        "weight,side\n2024-01-01,A,0.06,Long\n2024-01-01,B,0.04,Short\n2024-01-01,Cash,0.98,long",
        "weight,book\n2024-01-01,A,0.06,long\n2024-01-01,B,-0.04,short",
        "Weight (%)\n2024-01-01,A,6\n2024-01-01,B,-4",
        "Weight %\n2024-01-01,A,6%\n2024-01-01,B,-4%",
    ],
)
def test_weights_with_sides_or_in_percent(content):
    source = DatedSource(path=written("weights.csv", "date,symbol," + content))
    joined = read_weights(source, prices_of(flat(3)).panel, print, narrowed=False)
    assert joined.grid("score")[0].tolist() == [0.06, -0.04]
