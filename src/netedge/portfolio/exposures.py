"""What a portfolio can be neutral in, or limited in: groups, beta, and any column or expression."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats, Ints
from netedge.core.settings import Settings
from netedge.features.expression import ExpressionError, names_in
from netedge.portfolio.risk import Risk
from netedge.portfolio.rule import Context, Decisions

BETA = "beta"
"""To the run's benchmark, unless the user has a column or a feature of this name."""


class NeutralKeys(Settings):
    neutral: str | tuple[str, ...] | None = Field(
        None,
        description="A column of `data.groups`: select and balance within each group. A hedged "
        "portfolio can list more, such as `[sector, beta]`: groups, `beta`, columns, expressions.",
    )


def neutral_names(neutral: str | Iterable[str] | None) -> tuple[str, ...]:
    return (neutral,) if isinstance(neutral, str) else tuple(dict.fromkeys(neutral or ()))


def readable(exposures: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Those that may be expressions. Only the data can tell `GICS Sector` from a slip."""
    for key, name in exposures:
        with suppress(ExpressionError):
            names_in(name)
            yield key, name


@dataclass(frozen=True, eq=False)
class Exposure:
    values: Floats
    """(variants, decisions, symbols) NaN where unknown. Of groups, a number for each group."""
    is_groups: bool

    @classmethod
    def of(
        cls, key: str, name: str, decisions: Decisions, context: Context, risk: Risk
    ) -> Exposure:
        groups = context.inputs.groups.get(name)
        if groups is not None:
            codes = groups.codes[decisions.bars]
            values = np.where(codes < 0, np.nan, codes)
        elif key in decisions.values:
            values = decisions.values[key]
        else:
            market = context.benchmark_weights(decisions.bars)
            # Nothing has a beta to cash, so the market is then all that is eligible.
            equal = decisions.eligible / np.maximum(decisions.eligible.sum(1, keepdims=True), 1)
            is_cash = ~market.any(axis=1, keepdims=True)
            values = risk.betas(decisions.bars, np.where(is_cash, equal, market))
        shape = (len(decisions.signal), *decisions.priced.shape)
        return cls(np.broadcast_to(values, shape), groups is not None)

    @property
    def known(self) -> Bools:
        return np.isfinite(self.values)

    def loadings(self, variant: int, decision: int, symbols: Ints) -> Floats:
        """(rows, symbols) which, times weights, give the exposure, or each group's net weight."""
        values = self.values[variant, decision, symbols]
        known = np.isfinite(values)
        if self.is_groups:
            return np.asarray(np.unique(values[known])[:, None] == values, float)
        filled: Floats = np.where(known, values, values[known].mean() if known.any() else 0)
        return filled[None]
