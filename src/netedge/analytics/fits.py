"""What each fold's model learnt, as tables."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from netedge.signals.scoring import FoldScores


class NamedFit(NamedTuple):
    name: str
    fold: int
    features: Sequence[str]
    scores: FoldScores


def fit_tables(name_column: str, fits: Sequence[NamedFit]) -> dict[str, pl.DataFrame]:
    """`feature_weights` and `selected_features`, each if it has any rows."""
    weights, selected = [], []
    for name, fold, features, fit in fits:
        weights += [
            (name, fold, *pair) for pair in zip(features, fit.weights.tolist(), strict=True)
        ]
        kept = enumerate(zip(fit.selected.tolist(), fit.selected_t.tolist(), strict=True), start=1)
        selected += [(name, fold, features[index], rank, t) for rank, (index, t) in kept]
    keys = [name_column, "fold", "feature"]
    tables = {
        "feature_weights": pl.DataFrame(weights, [*keys, "weight"], orient="row"),
        "selected_features": pl.DataFrame(selected, [*keys, "rank", "t_nw"], orient="row"),
    }
    return {name: table for name, table in tables.items() if table.height}
