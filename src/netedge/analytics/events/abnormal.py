"""Returns less what is normal for them."""

from dataclasses import dataclass

import numpy as np

from netedge.analytics.events.sample import EventSample
from netedge.backtest.benchmark import fixed_weights
from netedge.backtest.dataset import Dataset
from netedge.config.events import Events
from netedge.core.arrays import Bools, Floats, Ints, divide, last_true
from netedge.core.errors import ConfigError, Problem, suggest
from netedge.data.panel import Panel
from netedge.folds.frequency import periods_per_year

BENCHMARK, BETA, OWN_MEAN, ZERO = MODELS = ("benchmark", "beta", "own_mean", "zero")


@dataclass(frozen=True, eq=False)
class AbnormalReturns:
    returns: Floats
    """(bars, symbols) since the last price. Missing where there is none."""
    normal: Floats
    """(bars, symbols) over the same bars."""
    betas: Floats
    """(events,) how much of the normal return each is due. Missing where it is not known."""

    @classmethod
    def of(cls, dataset: Dataset, events: EventSample, settings: Events) -> AbnormalReturns:
        returns, since = _returns(dataset.panel, longest=len(settings.offsets))
        normal = _normal(dataset, returns, since, settings.against or BENCHMARK)
        if settings.against != BETA:
            return cls(returns, normal, np.ones(len(events)))
        return cls(returns, normal, _betas(returns, normal, events, settings))

    def at(self, events: EventSample, offset: int) -> Floats:
        """(events,) missing where the bar is outside the data."""
        bars = events.bars + offset
        cells = bars.clip(0, len(self.returns) - 1), events.columns
        abnormal = self.returns[cells] - self.betas * self.normal[cells]
        return np.where(bars < len(self.returns), abnormal, np.nan)  # the first bar has no return


def default_model(dataset: Dataset, events: EventSample) -> str:
    """The benchmark, unless it is made of the events' own symbols, and so would leave nothing."""
    if (fixed := fixed_weights(dataset.inputs)) is not None:
        held = np.flatnonzero(fixed)
        return OWN_MEAN if held.size == 1 and (events.columns == held).all() else BENCHMARK
    on_each_bar = np.bincount(events.bars, minlength=dataset.panel.n_bars)
    is_everyone = (on_each_bar == dataset.eligible.sum(axis=1))[events.bars].all()
    return OWN_MEAN if is_everyone else BENCHMARK


def _returns(panel: Panel, longest: int) -> tuple[Floats, Ints]:
    """Each return, and the bar of the price that it starts from.

    The move across a halt lands on the bar that ends it, unless the halt outlasts a whole window.
    """
    value, has_price = panel.last_value, panel.priced.copy()
    delisted = np.flatnonzero(panel.ended & ~np.isnan(panel.delisting_return))
    has_price[panel.last_priced[delisted] + 1, delisted] = True
    since = np.full(value.shape, -1)
    since[1:] = last_true(has_price)[:-1]
    returns = np.full(value.shape, np.nan)
    returns[1:] = divide(value[1:], value[:-1]) - 1
    returns[~has_price | (np.arange(panel.n_bars)[:, None] - since > longest)] = np.nan
    return returns, since


def _normal(dataset: Dataset, returns: Floats, since: Ints, against: str) -> Floats:
    inputs, spanned = dataset.inputs, np.arange(len(returns))[:, None] - since
    if against == ZERO:
        return np.zeros(returns.shape)
    if against == OWN_MEAN:
        bars = spanned.sum(axis=0, where=~np.isnan(returns))
        return divide(np.nansum(returns, axis=0), bars.astype(float)) * spanned
    if against in MODELS and inputs.benchmark is not None:
        level = dataset.panel.last_value[:, inputs.benchmark]
        return divide(level[:, None], level[since]) - 1
    if against == BETA and inputs.benchmark_is_cash:
        message = "nothing has a beta to cash. Choose another model, or another data.benchmark."
        raise ConfigError(Problem(("events", "against"), message))
    if against in MODELS and inputs.benchmark_mix:
        level = _level_of_mix(dataset)
        return divide(level[:, None], level[since]) - 1
    if against in MODELS:
        codes = np.zeros(returns.shape, int)
    elif against in inputs.groups:
        codes = np.roll(inputs.groups[against].codes, 1, axis=0)
    else:
        known = [*MODELS, *inputs.groups]
        message = (
            f"expected {', '.join(MODELS)} or a column of data.groups; got '{against}'."
            + suggest(against, known)
        )
        raise ConfigError(Problem(("events", "against"), message))
    held = np.roll(dataset.eligible, 1, axis=0) & (spanned == 1) & ~np.isnan(returns)
    return _peer_returns(returns, held, codes, since)


def _level_of_mix(dataset: Dataset) -> Floats:
    """(bars,) the benchmark's value, if it is brought back to its weights at every close."""
    panel = dataset.panel
    weights, value = dataset.benchmark_weights(np.arange(panel.n_bars - 1)), panel.last_value
    cash = dataset.inputs.risk_free[1:] / periods_per_year(panel)
    above_cash = np.nan_to_num(divide(value[1:], value[:-1]) - 1 - cash[:, None])
    growth = 1 + cash + (weights * above_cash).sum(axis=1)
    return np.append(1.0, np.maximum(growth, 1e-9).cumprod())


def _peer_returns(returns: Floats, held: Bools, codes: Ints, since: Ints) -> Floats:
    """What the symbols that are `held` in each one's group earned, equally weighted on each bar."""
    n_bars, n_groups = len(returns), codes.max() + 2
    cells = np.arange(n_bars)[:, None] * n_groups + codes + 1
    sums, counts = (np.bincount(cells[held], w, n_bars * n_groups) for w in (returns[held], None))
    growth = 1 + (sums / np.maximum(counts, 1)).reshape(n_bars, n_groups)
    level = np.maximum(growth, 1e-9).cumprod(axis=0)
    normal = divide(level.ravel()[cells], level[since, codes + 1]) - 1
    return np.where(codes >= 0, normal, np.nan)


def _betas(returns: Floats, market: Floats, events: EventSample, settings: Events) -> Floats:
    """On the bars before each event's window, if a quarter of them have a return."""
    known = ~np.isnan(returns + market)
    x, y = np.where(known, market, 0), np.where(known, returns, 0)
    last = events.bars + min(settings.offsets.start, 0) - 1

    def total(values: Floats) -> Floats:
        running = values.cumsum(axis=0)  # the first bar adds nothing
        stop, start = last.clip(min=0), (last - settings.beta_window).clip(min=0)
        sums: Floats = running[stop, events.columns] - running[start, events.columns]
        return sums

    count, sum_x = total(known.astype(float)), total(x)
    betas = divide(count * total(x * y) - sum_x * total(y), count * total(x * x) - sum_x**2)
    return np.where(count >= max(settings.beta_window / 4, 5), betas, np.nan)
