"""The config of the commands that study data and trade nothing: `bt factors` and `bt events`."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from netedge.config.checks import cross_checks
from netedge.config.document import Document
from netedge.config.experiment import Experiment
from netedge.config.load import Override
from netedge.config.problems import validate
from netedge.config.strategy import Strategy
from netedge.core.errors import ConfigError


class Research(Experiment):
    """An experiment without strategies."""

    strategies: dict[str, Strategy] = Field({}, max_length=0)


def section_overrides(section: str, values: Mapping[str, Any]) -> list[Override]:
    """A command's options that are named as the keys of its section. None leaves one as it is."""
    return [
        Override((section, key), value, f"--{key}", replaces=True)
        for key, value in values.items()
        if value is not None
    ]


def load_research(document: Document) -> Research:
    """Any experiment's config will do. Its strategies are not read."""
    values = {key: value for key, value in document.values.items() if key != "strategies"}
    research = validate(Research, values)
    if (problems := list(cross_checks(research))) or document.faults:
        raise ConfigError(*problems)
    return research
