"""The keys that describe a model, in a strategy or in `factors.models`."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from netedge.core.errors import InputError, suggest
from netedge.core.settings import Settings, Written, absolute_path
from netedge.features.settings import Names
from netedge.signals import user_code
from netedge.signals.models import MODELS, Model

MODEL_KEYS = ("features", "standardize")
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
        if self.model.startswith(user_code.OBJECT_PREFIX):
            prototype = user_code.named_object(self.model)
            return Model(self.model, self.params, self.standardize, prototype=prototype)
        file = Path(self.model.rpartition(":")[0])
        source = _source(file, file.stat().st_mtime_ns) if file.suffix == ".py" else None
        return Model(self.model, self.params, self.standardize, source)


@lru_cache(maxsize=32)
def _source(file: Path, modified: int) -> str:
    return file.read_text(encoding="utf-8-sig")
