from pathlib import Path

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.workflows.options import Options
from netedge.workflows.sweep import sweep
from tests.portfolio.trading import market, steady, traded
from tests.support import CONFIGS, backtest, bt, config_of, long_table, saved, weekdays

NAN = np.nan
HEDGED = {"rule": "long_short", "n": 1}
PAIR = [[2, 1]] * 3  # long S00 and short S01, half of equity each, for four bars


def file_of(**columns):
    return saved(pl.DataFrame(columns))


@pytest.mark.parametrize(
    "costs",
    [
        lambda: {"half_spread_bps": 4},
        lambda: {"half_spread_bps": {"S00": 2, "S01": 6}},
        lambda: {"half_spread_bps": "quoted / 2"},
        lambda: {"spreads": file_of(symbol=["S00", "S01"], half_spread_bps=[2, 6])},
    ],
)
def test_a_half_spread_in_each_of_its_forms(costs):
    run = traded(steady(PAIR, quoted=[4, 12]), HEDGED, costs={"bps": 0} | costs())
    assert_allclose(run.costs["spread"], [0.0004 / 1.0004, 0, 0, 0.0004], atol=1e-15)


def test_a_fill_at_the_open_pays_the_spread_of_the_bar_before():
    prices = long_table(close=[10] * 3, open=[10] * 3, x=[1] * 3)
    spreads = file_of(timestamp=weekdays(3), symbol=["S00"] * 3, half_spread_bps=[1, 2, 3])
    run = traded(prices, execution={}, costs={"bps": 0, "spreads": spreads})
    assert_allclose(run.costs["spread"], [0, 0.0001 / 1.0001, 0.0003], atol=1e-15)


@pytest.mark.parametrize(
    ("fill", "least", "paid"),
    [
        ("same_close", 0, [1 / 1.0001, 0, 2 / 1.0001]),
        ("same_close", 1.5, [1.5, 0, 2 * 0.99985]),
        ("next_open", 0, [0, 1.25 / 1.000125, 2.5 / 1.000125]),
    ],
)
def test_commission_counts_unadjusted_shares(fill, least, paid):
    # A split halves the price: 10,000 buys about 100 shares (125 at the open) and sells double.
    prices = long_table(close=[100, 100, 50], adj_close=[50] * 3, open=[90, 80, 40], x=[1] * 3)
    costs = {"bps": 0, "per_share": 0.01, "min_commission": least}
    run = traded(prices, {"rebalance": 9}, execution={"fill": fill}, costs=costs, capital=10_000)
    assert_allclose(run.simulation.log("statements")["fees"], paid)
    assert not run.warnings


def test_impact_by_hand_and_its_square_root():
    prices = long_table(close=[100, 110, 99, 99], volume=[1e4] * 4, x=[NAN, NAN, 1, 1])
    costs = {"bps": 0, "impact": 0.5, "impact_window": 2}
    for capital in (1e4, 4e4):
        fills = traded(prices, costs=costs, capital=capital).simulation.log("fills")
        value, fee = fills["shares"][0] * 99, fills["fees"][0]
        assert value + fee == pytest.approx(capital)
        assert fee == pytest.approx(value * 0.5 * np.sqrt(0.02) * np.sqrt(value / 1.045e6))


@pytest.mark.parametrize(("fill", "bars"), [("same_close", [1, 2, 3]), ("next_close", [2, 3])])
def test_borrow_and_financing_accrue_while_positions_are_held(fill, bars):
    costs = {"borrow_bps": 252, "financing_bps": 504}
    run = traded(steady(PAIR), HEDGED | {"gross": 3}, execution={"fill": fill}, costs=costs)
    held = np.isin(range(4), bars)
    assert_allclose(run.costs["borrow"], 1.5 * 0.0001 * held)
    assert_allclose(run.costs["financing"], 0.5 * 0.0002 * held)


def test_funding_is_signed_and_adds_up_within_a_day():
    times = (
        weekdays(4).astype("datetime64[us]")[:, None] + np.timedelta64(8, "h") * np.arange(3)
    ).ravel()
    funding = saved(long_table(times, rate=np.tile([0.0001, 0.0003], (12, 1))))
    run = traded(steady(PAIR), HEDGED, costs={"funding": funding})
    assert_allclose(run.costs["funding"], np.array([0, 1, 1, 1]) * 3 * 0.5 * (0.0001 - 0.0003))


def test_hourly_bars_pay_funding_only_when_it_falls_due():
    times = np.datetime64("2024-01-01", "us") + np.arange(20) * np.timedelta64(1, "h")
    prices = long_table(times, close=[100] * 20, x=[1] * 20)
    funding = file_of(timestamp=times[::8], rate=[0.001, 0.002, -0.003])
    paid = traded(prices, costs={"funding": funding}).costs["funding"]
    assert {int(bar): paid[bar] for bar in np.flatnonzero(paid)} == {8: 0.002, 16: -0.003}


def test_frames_stand_for_the_files_of_costs():
    prices = long_table(close=[[10, 20]] * 4)
    spreads = pl.DataFrame({"symbol": ["S00", "S01"], "half_spread_bps": [2, 6]})
    costs = {"spreads": spreads, "funding": prices.select("timestamp", "symbol", rate=0.001)}
    result = backtest(prices, {"equal": {"portfolio": {"rule": "all"}}}, costs=costs)
    assert_allclose(result.table("returns")["cost_spread"], [0, 0.0004, 0, 0.0004], rtol=3e-3)
    assert_allclose(result.table("returns")["cost_funding"], [0, 0, 0.001, 0.001], rtol=3e-3)
    assert len(list((result.path / "inputs").iterdir())) == 2


def test_a_fwd_ret_row_pays_the_funding_that_falls_due_after_it():
    times = np.datetime64("2024-01-01", "us") + np.arange(5) * np.timedelta64(8, "h")
    prices = long_table(times[:4], fwd_ret=[0] * 4, x=[1] * 4)
    funding = file_of(timestamp=times, rate=[0.01, 0.002, 0.003, 0.004, 0.005])
    paid = traded(prices, costs={"funding": funding}).costs["funding"]
    assert_allclose(paid, [0.002, 0.003, 0.004, 0.005], rtol=2e-3)  # the first shares its bar
    with pytest.raises(InputError, match="no figure for S00 on 2024-01-02 08:00"):
        traded(prices, costs={"funding": file_of(timestamp=times[:4], rate=[0.01] * 4)})


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (lambda: {"impact": 1}, "costs.impact: this needs a volume column"),
        (lambda: {"half_spread_bps": {"S00": 1}}, "no figure for S01 on 2020-01-01"),
        (lambda: {"half_spread_bps": "sprd"}, "unknown name 'sprd'"),
        (lambda: {"half_spread_bps": "-x"}, "negative for S00"),
        (lambda: {"borrow_bps": {"S00": 1}}, "borrow_bps: no figure for S01 on 2020-01-02"),
        (lambda: {"spreads": file_of(symbol=["S01"], half_spread_bps=[1])}, "no figure for S00"),
        (lambda: {"spreads": "a.csv", "half_spread_bps": 1}, "not both"),
        (lambda: {"funding": {"path": "a.csv", "max_ag": 3}}, "Did you mean 'max_age'"),
        (lambda: {"funding": saved(long_table(rate=[[0, 0]] * 2))}, "S0. on 2020-01-03"),
        (lambda: {"funding": saved(long_table(rate=[[1, 1]] * 4))}, "not percent"),
    ],
)
def test_missing_or_bad_data_is_an_error(costs, message):
    with pytest.raises(InputError, match=message):
        traded(steady(PAIR), HEDGED, costs=costs())


def test_impact_needs_history_and_says_how_to_wait_for_it():
    prices, costs = long_table(**market(0, 30, 3)), {"impact": 1}
    with pytest.raises(InputError, match="two earlier returns") as refusal:
        traded(prices, costs=costs)
    where = str(refusal.value).split('"')[1]
    assert traded(prices, costs=costs, universe={"where": where}).costs["impact"].any()


@pytest.mark.filterwarnings("ignore:.d. is deprecated")
def test_each_term_matches_cvxportfolio():
    cvx, pd = pytest.importorskip("cvxportfolio"), pytest.importorskip("pandas")
    grids = market(8, 60, 6)
    costs = {"bps": 0, "half_spread_bps": 5, "per_share": 0.005, "impact": 1, "borrow_bps": 300}
    portfolio = HEDGED | {"n": 2, "rebalance": 25}
    run = traded(long_table(**grids), portfolio, costs=costs, universe={"where": "lag(close, 21)"})
    close, now, names = grids["close"], pd.Timestamp("2020-03-11"), [*"abcdef", "cash"]
    returns = pd.DataFrame(close[26:47] / close[25:46] - 1, columns=names[:-1]).assign(cash=0.0)
    dollars = pd.Series((close * grids["volume"])[26:47].mean(axis=0), names[:-1])
    fills, equity = run.simulation.log("fills"), run.simulation.log("statements")["equity"]
    bar, first = fills["bar"], run.simulation.bars[0]

    def money(kept, prices):
        shares = np.bincount(fills["symbol"][kept].astype(int), fills["shares"][kept], 6)
        return pd.Series([*shares * prices, 0], names)

    bought, held = money(bar == 46, close[46]), money(bar <= 46, close[47])
    before = equity[46 - first] + fills["fees"][bar == 46].sum()
    costs = {term: cost[46 - first] * before for term, cost in run.costs.items()}

    def theirs(cost):
        cost.initialize_estimator_recursive(universe=returns.columns, trading_calendar=[now])
        paid = cost.simulate_recursive(
            t=now,
            t_next=now + pd.Timedelta(days=365.24 / 252),
            u=bought,
            h_plus=held,
            past_returns=returns,
            current_returns=returns.iloc[-1],
            past_volumes=dollars.to_frame().T,
            current_volumes=dollars,
            current_prices=pd.Series(close[46], names[:-1]),
            current_weights=held / 1e6,
            current_portfolio_value=1e6,
        )
        return pytest.approx(paid, rel=1e-3)

    sigma = returns.iloc[:, :-1].std()
    assert costs["spread"] == theirs(cvx.TransactionCost(a=5e-4, b=None))
    assert costs["impact"] == theirs(cvx.TransactionCost(a=None, b=1.0, sigma=sigma))
    assert costs["commission"] == theirs(cvx.StocksTransactionCost(a=None, b=None))
    # Its yearly rate is in percent, and compounds.
    assert run.costs["borrow"][47 - first] * equity[47 - first] == theirs(
        cvx.HoldingCost(short_fees=100 * np.expm1(0.03))
    )


def test_a_run_itemises_its_costs_and_can_be_repeated():
    grids = market(9, 90, 6, ragged=True)
    funding = saved(long_table(rate=np.random.default_rng(0).normal(0, 1e-4, (90, 6))))
    costs = {"half_spread_bps": "2 + abs(x)", "per_share": 0.01, "min_commission": 1, "impact": 1}
    costs |= {"borrow_bps": 50, "financing_bps": 80, "funding": funding}
    run = backtest(
        long_table(**grids),
        {"s": {"score": "x"}},
        portfolio=HEDGED | {"gross": 3, "rebalance": 5},
        universe={"where": "lag(close, 3)"},
        costs=costs,
    )
    returns = run.table("returns")
    terms = returns.select(pl.selectors.starts_with("cost_"))
    assert terms.width == 7
    assert (terms.to_numpy() != 0).any(axis=0).all()
    assert_allclose(terms.sum_horizontal(), returns["cost"], atol=1e-16)
    assert_allclose(returns["net"], (1 + returns["gross"]) * (1 - returns["cost"]) - 1, atol=1e-15)
    assert funding in run.manifest["inputs"]
    again = bt("run", run.path / "config.yaml", "--out", "again", "--details")
    assert "Costs a year of s" in again.said
    assert pl.read_parquet("again/returns.parquet").equals(returns)


def test_files_of_costs_can_be_swept_and_are_hashed():
    files = [file_of(symbol=["S00", "S01"], half_spread_bps=[bps] * 2) for bps in (1, 30)]
    config = load_config(config_of(steady(PAIR), {"s": {"score": "x"}}))
    run = sweep(config, {"costs.spreads": files}, Options(use_cache=False))
    # One entry at a half-spread, and one exit; 10 bps is the default flat cost.
    assert_allclose(
        run.table("sweep")["ann_return_net"], [-63 * (1 / (1 + b) + 1) * b for b in (0.0011, 0.004)]
    )
    assert set(files) <= run.manifest["inputs"].keys()


def test_a_sweep_of_capital_gives_a_capacity_curve():
    small = ("--max-folds", 1, "--max-symbols", 30, "--out", "c")
    done = bt("sweep", CONFIGS / "long_short.yaml", "--grid", "capital=1e6,1e8,1e10", *small)
    assert done.status == 0
    curve = pl.read_parquet(Path("c/sweep.parquet")).filter(strategy="plain")
    assert_allclose(curve["sharpe_gross"], curve["sharpe_gross"][0], atol=0.02)
    assert (curve["ann_return_net"].diff().drop_nulls() < 0).all()
    assert "Best Sharpe by capital" in done.out
