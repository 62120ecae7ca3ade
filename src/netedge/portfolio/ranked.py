"""Rules that choose the whole portfolio afresh at each decision."""

import numpy as np
from pydantic import Field

from netedge.core.arrays import Bools, Floats
from netedge.core.settings import Settings
from netedge.portfolio.rule import Decisions, Orders, Rule
from netedge.stats.ranking import places


class RankedKeys(Settings):
    n: int = Field(10, ge=1, description="How many symbols to hold.")


class All(Rule[RankedKeys]):
    description = "Every eligible symbol, equally."
    needs_scores = False

    def decide(self, decisions: Decisions, held: Floats | None) -> Orders:
        chosen = np.broadcast_to(
            decisions.eligible, (len(self.variants), *decisions.eligible.shape)
        )
        return Orders.at_every_decision(_equally(chosen))


class TopN(Rule[RankedKeys]):
    description = "The `n` highest scores, equally; fewer if fewer have a score; ties by name."
    keys = ("n",)

    def decide(self, decisions: Decisions, held: Floats | None) -> Orders:
        place = np.where(np.isnan(decisions.scores), np.inf, places(decisions.scores))
        return Orders.at_every_decision(_equally(decisions.by_variant(place) < self.each("n")))


def _equally(chosen: Bools) -> Floats:
    weights: Floats = chosen / np.maximum(chosen.sum(axis=-1, keepdims=True), 1)
    return weights
