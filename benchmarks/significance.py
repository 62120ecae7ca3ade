"""How often the tests of `bt factors` and `bt events` find an effect in markets that have none.

python -m benchmarks.significance ic|events MARKETS
"""

import sys
from statistics import NormalDist

import numpy as np

from netedge.analytics.events.abnormal import AbnormalReturns
from netedge.analytics.events.sample import EventSample
from netedge.analytics.events.tables import event_tables
from netedge.backtest.dataset import load_dataset
from netedge.config.events import Events
from netedge.config.research import Research
from netedge.data.inputs import Inputs
from netedge.data.panel import Panel
from netedge.stats.ranking import information_coefficient
from netedge.stats.series import Estimate
from netedge.stats.significance import CosineTest, corrected_p_values

FEATURES = 46
IC_DESIGNS = ((60, 1), (240, 1), (240, 12), (500, 21), (1250, 21), (1250, 63))
"""Periods, and the periods that a label spans."""


def slow_noise(rng, shape, half_life):
    """AR(1) paths of unit variance along the first axis."""
    keep, paths = 0.5 ** (1 / half_life), rng.standard_normal(shape)
    for bar in range(1, len(paths)):
        paths[bar] = keep * paths[bar - 1] + (1 - keep**2) ** 0.5 * paths[bar]
    return paths


def null_returns(rng, bars, symbols):
    """Fat tails, clustered volatility, a market and four sectors; nothing can be predicted."""
    shocks = rng.standard_t(5, (bars, symbols + 5)) * np.exp(0.4 * slow_noise(rng, (bars, 1), 40))
    market, sectors = shocks[:, :1], shocks[:, 1 + np.arange(symbols) % 4]
    return 0.006 * (np.linspace(0.5, 1.5, symbols) * market + sectors + shocks[:, 5:])


def ic_sizes(periods, horizon, markets, symbols=20):
    """The share of false finds: by Newey-West and by cosines, each alone and then after Holm."""
    p = np.empty((2, markets, FEATURES))
    for market in range(markets):
        rng = np.random.default_rng([periods, horizon, market])
        wealth = null_returns(rng, periods + horizon, symbols).cumsum(axis=0)
        features = slow_noise(rng, (periods, FEATURES, symbols), 6 * horizon).swapaxes(0, 1)
        ics = information_coefficient(features.copy(), wealth[horizon:] - wealth[:-horizon])
        p[0, market] = [2 * NormalDist().cdf(-abs(Estimate.of(ic, horizon).t_nw)) for ic in ics]
        p[1, market] = [CosineTest.of(ic, horizon).p_value for ic in ics]
    holm = [np.mean([corrected_p_values(one)[0].min() < 0.05 for one in test]) for test in p]
    return [*(p < 0.05).mean(axis=(1, 2)), *holm]


def sector_days(rng, returns, days):
    """One sector's symbols all have the event, on these days."""
    happens = np.zeros(returns.shape, bool)
    happens[rng.choice(np.arange(1, len(returns) - 60), days, replace=False), ::4] = True
    return happens


EVENT_DESIGNS = {
    "Scattered at random": (40, "benchmark", lambda rng, r: rng.random(r.shape) < 0.005),
    "A drop of 4% or more": (40, "benchmark", lambda rng, r: r < -0.04),
    "The same, against beta": (40, "beta", lambda rng, r: r < -0.04),
    "A sector at once, on 60 dates": (40, "benchmark", lambda rng, r: sector_days(rng, r, 60)),
    "A sector at once, on 4 dates": (40, "benchmark", lambda rng, r: sector_days(rng, r, 4)),
    "Spells of consecutive bars": (
        40,
        "benchmark",
        lambda rng, r: slow_noise(rng, r.shape, 60) > 1,
    ),
    "One symbol, against its own mean": (1, "own_mean", lambda rng, r: rng.random(r.shape) < 0.01),
}
"""Symbols, the normal return, and the events."""


def dataset_of(returns):
    bars, symbols = returns.shape
    days = np.busday_offset("2010-01-04", np.arange(bars)).astype("datetime64[us]")
    names, closes = tuple(f"S{i:02}" for i in range(symbols)), (1 + returns).cumprod(axis=0)
    panel = Panel(days, False, names, {"close": closes}, np.full(symbols, np.nan))
    inputs = Inputs(panel, panel.priced, (), {}, None, np.zeros(bars), True, {})
    return load_dataset(Research(data={"prices": "sample:etfs"}), inputs, print)


def event_misses(design, markets, bars=1250):
    """The share of 95% intervals for bars 1 to 60 that miss zero: ours for all events and for the
    top less the bottom third, and one that takes the events for independent."""
    symbols, against, happens = EVENT_DESIGNS[design]
    settings, misses = Events(window="-5..60", against=against, by="x", quantiles=3), []
    for market in range(markets):
        rng = np.random.default_rng([list(EVENT_DESIGNS).index(design), market])
        returns = null_returns(rng, bars, symbols)
        dataset, cells = dataset_of(returns), np.nonzero(happens(rng, returns))
        events = EventSample(*cells, slow_noise(rng, returns.shape, 60)[cells])
        abnormal = AbnormalReturns.of(dataset, events, settings)
        tables = event_tables(dataset.panel, events, abnormal, settings, 0.95)
        after, each = tables["event_summary"].filter(part="after"), tables["event_list"]["after"]
        ours = (after["low"] > 0) | (after["high"] < 0)
        plain = abs(each.mean()) > 1.96 * each.std() / each.count() ** 0.5
        misses.append([ours[0], ours[-1], plain])
    return np.nanmean(np.array(misses, float), axis=0)


def main(which, markets):
    if which == "ic":
        print("| Periods | Label | Newey-West | Cosine | Newey-West, Holm | Cosine, Holm |")
        rows = ((*design, *ic_sizes(*design, markets)) for design in IC_DESIGNS)
    else:
        print("| Events | All | Top less bottom | If taken for independent |")
        rows = ((design, *event_misses(design, markets)) for design in EVENT_DESIGNS)
    for row in rows:
        cells = (f"{cell:.1%}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
