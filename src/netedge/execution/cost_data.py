"""Gathers what cost terms read: once for a study, however many levels of costs share it."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from netedge.core.arrays import Floats, forward_fill
from netedge.core.errors import ConfigError, Problem, listing
from netedge.core.progress import Warn
from netedge.core.settings import Settings
from netedge.data.panel import Panel
from netedge.data.readers.files import fingerprint
from netedge.data.settings import sources_in
from netedge.data.sources.cost_files import read_funding, read_spreads
from netedge.execution.cost_model import CostModel, illiquidity
from netedge.execution.cost_settings import Costs
from netedge.features.catalog import Catalog
from netedge.features.engine import Engine
from netedge.features.expression import ExpressionError


class CostData:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._panel = catalog.inputs.panel
        self._grids: dict[str, Floats] = {}
        self._hash_of = cache(fingerprint)

    def __reduce__(self) -> tuple[Any, ...]:
        return CostData, (self._catalog,)

    def hashes(self, costs: Settings) -> dict[str, str]:
        """The content hash of each file that these costs name, by path."""
        return {source.path: self._hash_of(source) for source in sources_in(costs)}

    def cost_model(
        self, costs: Costs, capital: float, periods_per_year: float, warn: Warn
    ) -> CostModel:
        panel = self._panel
        if costs.per_share and not panel.has_share_prices:
            raise _fault("per_share", "this needs share prices, and the data has only returns.")
        if costs.per_share and _has_one_close(panel):
            warn(
                "costs.per_share counts shares at the only close that the prices have. If that is "
                "adjusted for splits, early commissions are wrong: give close and adj_close."
            )
        if costs.impact is not None and not ("volume" in panel.fields and panel.has_share_prices):
            raise _fault("impact", "this needs a volume column in the prices, and a close.")
        spread = self._by_symbol("half_spread_bps", costs.half_spread_bps)
        if file := costs.spreads:
            spread = self._kept(("spreads", file), lambda: read_spreads(file, panel, warn))
        slope = funding = None
        if costs.impact is not None:
            window = costs.impact_window
            slope = self._kept(("impact", window), lambda: illiquidity(panel, window))
        if rates := costs.funding:
            funding = self._kept(("funding", rates), lambda: read_funding(rates, panel, warn))
        borrow = self._by_symbol("borrow_bps", costs.borrow_bps)
        return CostModel(costs, capital, panel, periods_per_year, spread, borrow, slope, funding)

    def _by_symbol(self, key: str, value: float | dict[str, float] | str | None) -> Floats | None:
        panel = self._panel
        if isinstance(value, str):
            return self._kept((key, value), lambda: self._computed(key, value))
        if isinstance(value, dict):
            each = [value.get(symbol, np.nan) for symbol in panel.symbols]
            return np.broadcast_to(np.array(each, float), panel.close.shape)
        return None if value is None else np.broadcast_to(float(value), panel.close.shape)

    def _computed(self, key: str, expression: str) -> Floats:
        panel = self._panel
        try:
            node = self._catalog.parse(expression)
        except ExpressionError as error:
            raise _fault(key, str(error)) from None
        # For all that is priced: a holding is also sold after it has left the universe.
        engine = Engine(self._catalog.inputs, panel.priced, range(panel.n_bars))
        values = engine.grids([node], np.arange(panel.n_bars))[0]
        if (negative := np.argwhere(values < 0)).size:
            cells = (f"{panel.symbols[c]} on {panel.when(bar)}" for bar, c in negative[:3])
            raise _fault(key, f"this is negative for {listing(cells)}. Correct it, or use abs().")
        return np.where(panel.priced, values, forward_fill(values))

    def _kept(self, key: object, make: Callable[[], Floats]) -> Floats:
        if repr(key) not in self._grids:
            self._grids[repr(key)] = make()
        return self._grids[repr(key)]


def _has_one_close(panel: Panel) -> bool:
    return np.array_equal(panel.fields["raw_close"], panel.close, equal_nan=True)


def _fault(key: str, message: str) -> ConfigError:
    return ConfigError(Problem(("costs", key), message))
