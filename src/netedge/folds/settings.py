"""The `evaluation` section of the config."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from netedge.core.settings import Moment, Settings
from netedge.core.span import AnySpan, PositiveSpan, Span

CPCV_EMBARGO = 10


class Evaluation(Settings):
    scheme: Literal["walk_forward", "cpcv"] = Field(
        "walk_forward",
        description="`cpcv` tests every combination of `test_windows` validation windows and "
        "trains on the rest, which gives several backtest paths.",
    )
    test_windows: int = Field(
        2, ge=2, description="With `cpcv`, how many windows each split keeps out of training."
    )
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
    embargo: AnySpan = Field(
        Span(0),
        description="Dropped from training on top of the purge: before the validation window, or "
        f"with `cpcv` after it, where the default is {CPCV_EMBARGO} bars.",
    )
    anchor: Literal["end", "start"] = Field(
        "end", description="Count windows back from the end, or forward from the first bar."
    )
    isolate_windows: bool = Field(
        False, description="Every window sees only its own bars, and starts flat."
    )
    start: Moment | None = Field(
        None,
        description="Results start here, and earlier bars only fill windows and train models. "
        "Default: the first bar on which every strategy can decide.",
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

    @model_validator(mode="before")
    @classmethod
    def _cpcv_has_an_embargo(cls, values: Any) -> Any:
        is_cpcv = isinstance(values, dict) and values.get("scheme") == "cpcv"
        return {"embargo": CPCV_EMBARGO, **values} if is_cpcv else values

    @model_validator(mode="after")
    def _cpcv_has_windows(self) -> Self:
        if self.scheme == "cpcv" and not self.has_folds:
            raise ValueError("cpcv combines validation windows; give n_splits or val_size")
        if self.scheme == "cpcv" and self.isolate_windows:
            raise ValueError("cpcv trains across windows, so it cannot go with isolate_windows")
        return self

    @model_validator(mode="after")
    def _holdout_is_in_order(self) -> Self:
        if self.holdout_end and not (self.holdout_start and self.holdout_start <= self.holdout_end):
            raise ValueError("holdout_end needs a holdout_start at or before it")
        if self.start and self.holdout_start and self.start >= self.holdout_start:
            raise ValueError("start must be before holdout_start")
        return self


class HoldoutEvaluation(Evaluation):
    """The same schedule, but tested on the holdout. No config can ask for it."""
