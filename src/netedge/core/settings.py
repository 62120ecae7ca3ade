"""The base of every stage's settings, and the field types that they share."""

import os
from collections.abc import Collection
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from netedge.core.errors import suggest

SAMPLE_PREFIX = "sample:"


class Settings(BaseModel):
    """Frozen, and strict about unknown keys. Each field's description goes into the docs."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,  # 7203 is a ticker
        defer_build=True,  # one schema for the whole experiment starts faster than one a class
    )


class Written(str):
    """Text from a config file, which remembers the folder that paths in it start from."""

    folder: Path


def absolute_path(text: str) -> str:
    """`text` as a path, from the file that named it or else from the working directory."""
    folder = text.folder if isinstance(text, Written) else Path.cwd()
    return os.path.normpath(folder / Path(text).expanduser())


def _location(value: Any) -> Any:
    value = str(value) if isinstance(value, Path) else value
    is_path = isinstance(value, str) and not value.startswith(SAMPLE_PREFIX)
    return absolute_path(value) if is_path else value


def _naive_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _no_epoch(value: Any) -> Any:
    # Pydantic would read 2024 or 20240101 as seconds since 1970.
    if isinstance(value, int | float) or (isinstance(value, str) and value.isdigit()):
        raise ValueError(f"expected a date such as 2024-01-31; got {value!r}")
    return value


def _shortest(moment: datetime) -> datetime | date:
    return moment.date() if moment.time() == time() else moment


def one_of(names: Collection[str]) -> AfterValidator:
    """Accept only the names in a registry, as it stands when the config is read."""

    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"'{name}' is not one of {', '.join(names)}.{suggest(name, names)}")
        return name

    return AfterValidator(check)


def listed(value: Any) -> Any:
    """Let a single item stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


Location = Annotated[str, BeforeValidator(_location)]
"""An absolute path, glob or `sample:NAME`."""

Moment = Annotated[
    datetime, BeforeValidator(_no_epoch), AfterValidator(_naive_utc), PlainSerializer(_shortest)
]
"""A date, or a time in UTC."""
