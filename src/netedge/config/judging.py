"""The `scorecard` and `factors` sections of the config."""

from collections import Counter
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from netedge.config.model import ModelSettings
from netedge.core.errors import listing
from netedge.core.settings import Settings, listed
from netedge.data.settings import Source
from netedge.features.settings import Names
from netedge.stats.ranking import Method

Horizon = Annotated[int, Field(ge=1, le=10_000_000)]


class FactorFile(Source):
    """A date and a column for each factor's return, as in Ken French's files."""

    values: Literal["returns", "percent_returns"] | None = Field(
        None,
        description="Fractions or percent. Needed unless the cells have percent signs, or the "
        "columns have Ken French's names, which means percent.",
    )


class Scorecard(Settings):
    """How each strategy is judged beyond the summary."""

    groups: int = Field(
        5, ge=2, le=100, description="Equal-count score groups in the stratified analysis."
    )
    horizons: Annotated[tuple[Horizon, ...], BeforeValidator(listed)] | None = Field(
        None,
        min_length=1,
        max_length=100,
        description="Bars ahead at which the IC's decay is measured. "
        "Default: 1, 2, 3, 6 and 12 times `label.horizon`.",
    )
    confidence: float = Field(
        0.95,
        gt=0.5,
        lt=1,
        description="Of the Sharpe ratio's interval, the minimum track record, value at risk and "
        "expected shortfall.",
    )
    max_scores: int = Field(
        250_000,
        ge=1_000,
        description="A rule that times each symbol decides on every bar. Past this many bars x "
        "symbols, its scores and holdings are saved and ranked on evenly spaced bars alone.",
    )
    factor_file: FactorFile | None = Field(
        None, description="Factor returns, on which each strategy's net excess return is regressed."
    )


def _one_category_each(categories: dict[str, Names]) -> dict[str, Names]:
    counts = Counter(name for names in categories.values() for name in set(names))
    if twice := sorted(name for name, count in counts.items() if count > 1):
        raise ValueError(f"expected one category for each feature; {listing(twice)} has several")
    return categories


def _names_a_model(settings: ModelSettings) -> ModelSettings:
    if not settings.model:
        raise ValueError("expected a model, such as model: ridge")
    return settings


class Factors(Settings):
    """How `bt factors` screens features."""

    panel: Source | None = Field(
        None,
        description="A table of timestamp, features and a target to screen, in place of `data`. "
        "It needs no symbols, and may have a `split` column of train, valid and test.",
    )
    target: str | None = Field(None, description="The panel's column that is to be predicted.")
    features: Names | None = Field(
        None, min_length=1, description="Screen only these. Default: all that a model would get."
    )
    method: Method = Field("spearman", description="The correlation behind the IC.")
    lags: int | None = Field(
        None,
        ge=0,
        le=100_000,
        description="Of the Newey-West t. Default: twice the periods by which labels overlap, or "
        "Newey and West's rule of thumb if that is more.",
    )
    split: Literal["train", "all"] = Field(
        "train", description="Rank on training data alone, or spend the validation data too."
    )
    normalize: bool = Field(
        False, description="Turn features into ranks from -0.5 to 0.5 within each period."
    )
    by: str | None = Field(
        None,
        description="A column of `data.groups` or of the panel, such as sector. The IC is also "
        "measured within each of its groups.",
    )
    controls: Names | None = Field(
        None,
        description="Regress the target on each feature beside these, period by period (Fama and "
        "MacBeth): features, expressions or columns of groups. An empty list means no controls.",
    )
    categories: Annotated[dict[str, Names], AfterValidator(_one_category_each)] = Field(
        {}, description="Features by category, such as `valuation: [BEME, E2P]`."
    )
    models: dict[str, Annotated[ModelSettings, AfterValidator(_names_a_model)]] = Field(
        {},
        description="Models to compare on the panel, each with the keys of a strategy's model.",
    )
