"""The keys that describe a model, in a strategy or in `factors.models`."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from netedge.core.errors import InputError, suggest
from netedge.core.settings import Settings, Written, absolute_path
from netedge.features.expression import Expression
from netedge.features.settings import Names
from netedge.runtime import user_code
from netedge.signals.models import MODELS, Model
from netedge.signals.selection import Selection

MODEL_KEYS = ("features", "standardize", "select", "sample_weight")
"""What only a model reads."""


def _model_name(value: Any) -> Any:
    """A library name or an import path as it is, and a file's class as `/FILE.py:NAME`."""
    if hasattr(value, "fit"):
        return user_code.name_object(value)
    if not isinstance(value, str) or value in MODELS or value.startswith(user_code.OBJECT_PREFIX):
        return value
    place, _, name = value.rpartition(":" if ":" in value else ".")
    if not place or name == "py":
        raise ValueError(
            f"expected a model of the library, an import path or FILE.py:CLASS; got '{value}'."
            + suggest(value, MODELS)
        )
    file = Written(place if place.endswith(".py") else f"{place}.py")
    file.folder = value.folder if isinstance(value, Written) else Path.cwd()
    if Path(path := absolute_path(file)).is_file():
        return f"{path}:{name}"
    if place.endswith(".py"):
        raise ValueError(f"{path} does not exist")
    return value


class ModelSettings(Settings):
    model: Annotated[str, BeforeValidator(_model_name)] | None = Field(
        None, description="A model of the library, an import path, or `FILE.py:CLASS`."
    )
    params: dict[str, Any] = Field(
        {}, description="The model's parameters, or numbers for the free names in `score`."
    )
    features: Names | None = Field(
        None, min_length=1, description="The model's own features: names or expressions."
    )
    standardize: bool | None = Field(
        None, description="Scale the model's features. Default: yes, but for the library's trees."
    )
    select: Selection | None = Field(
        None, description="Pick the model's features in each fold, on its training rows alone."
    )
    sample_weight: Expression | None = Field(
        None, description="How much each training row counts, such as `sqrt(mkt_cap)`."
    )

    @model_validator(mode="after")
    def _can_be_fitted(self) -> Self:
        if self.model:
            try:
                self.fitted_model().check()
            except InputError as error:
                raise ValueError(str(error)) from error
        return self

    def fitted_model(self) -> Model:
        assert self.model
        source = prototype = None
        if self.model.startswith(user_code.OBJECT_PREFIX):
            prototype = user_code.named_object(self.model)
        elif (file := Path(self.model.rpartition(":")[0])).suffix == ".py":
            source = user_code.source_of(file)
        weighted = self.sample_weight is not None
        return Model(
            self.model, self.params, self.standardize, source, prototype, self.select, weighted
        )
