"""The stops and targets that go with an account's positions, at prices as they are traded."""

import numpy as np
import polars as pl

from netedge.core.arrays import Floats
from netedge.workflows.shares import Ticket, side_of
from netedge.workflows.target_portfolio import TargetPortfolio


def exit_levels(target: TargetPortfolio, ticket: Ticket, entries: pl.DataFrame) -> pl.DataFrame:
    """For the next bar, once the ticket's orders are filled. `entries` are its resting orders.

    A position that the backtest has yet to open has no entry price. Its levels are then measured
    from `assumed_fill`, and move in proportion with the real one.
    """
    stops, resting = target.paper.stops, target.paper.resting
    sides = np.where(ticket.shares == 0, np.nan, np.sign(ticket.shares))
    waiting = entries["column"].to_numpy()
    assumed = np.where(target.opens, ticket.price, np.nan)
    assumed[waiting] = entries["value"] / entries["shares"]

    def level(key: str, direction: int) -> Floats:
        """Times the side, as the engine keeps it."""
        levels = np.array(getattr(stops, key)) * ticket.as_traded
        fractions = np.array(getattr(resting, key))[waiting]
        levels[waiting] = (sides[waiting] + direction * fractions) * assumed[waiting]
        return levels

    trails_by, bars_left = np.array(stops.trails_by), np.array(stops.last_bar) - target.bar
    trails_by[waiting] = np.array(resting.trailing_stop)[waiting]
    bars_left[waiting] = np.nan
    figures = {
        "stop": sides * np.maximum(level("stop_loss", -1), level("trailing_stop", -1)),
        "target": sides * level("take_profit", 1),
        "trails_by": trails_by,
        "bars_left": bars_left,
    }
    figures = {key: np.where(np.isfinite(x) & (x > 0), x, np.nan) for key, x in figures.items()}
    is_watched = sides == np.sign(target.weights)
    is_watched[waiting] = True
    is_watched &= ~np.isnan(np.stack(list(figures.values()))).all(axis=0)
    table = ticket.rows(
        np.flatnonzero(is_watched), shares=-ticket.shares, **figures, assumed_fill=assumed
    )
    table = table.fill_nan(None).cast({"bars_left": pl.Int64})
    return table.insert_column(2, side_of("shares"))
