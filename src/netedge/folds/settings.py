"""The `evaluation` section of the config."""

from typing import Literal, Self

from pydantic import Field, model_validator

from netedge.core.settings import Moment, Settings
from netedge.core.span import AnySpan, PositiveSpan, Span


class Evaluation(Settings):
    n_splits: int | None = Field(
        None, ge=1, description="How many folds. Default: as many as have a full `train_size`."
    )
    train_size: PositiveSpan | None = Field(
        None, description="How much each fold trains on. Default: everything before it."
    )
    val_size: PositiveSpan | None = Field(
        None,
        description="The length of a validation window. Default: 1Y if `n_splits` or `train_size` "
        "is given; otherwise all the data is one window, and nothing can be fitted.",
    )
    embargo: AnySpan = Field(Span(0), description="Dropped from training, on top of the purge.")
    anchor: Literal["end", "start"] = Field(
        "end", description="Count windows back from the end, or forward from the first bar."
    )
    isolate_windows: bool = Field(
        False, description="Every window sees only its own bars, and starts flat."
    )
    holdout_start: Moment | None = Field(None, description="Nothing from here on reaches a result.")
    holdout_end: Moment | None = Field(None, description="The holdout's last day.")
    periods_per_year: float | None = Field(
        None, gt=0, description="Bars in a year. Default: from the data."
    )
    max_folds: int | None = Field(None, ge=1, description="Keep only the latest folds.")
    calendar: str | None = Field(None, description="The exchange calendar of `bt orders`.")

    @property
    def has_folds(self) -> bool:
        return bool(self.n_splits or self.train_size or self.val_size)

    @model_validator(mode="after")
    def _holdout_is_in_order(self) -> Self:
        if self.holdout_end and not (self.holdout_start and self.holdout_start <= self.holdout_end):
            raise ValueError("holdout_end needs a holdout_start at or before it")
        return self
