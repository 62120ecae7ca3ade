"""Feature sets: YAML files of `name: expression`, built in or the user's own."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import RootModel

from netedge import features
from netedge.config.document import read_document
from netedge.config.problems import validate
from netedge.core.errors import ConfigError, InputError
from netedge.features.settings import BUILT_IN_SETS, Definitions

SETS_FOLDER = Path(features.__file__).parent / "sets"


def read_sets(names: Iterable[str]) -> dict[str, str]:
    """The definitions of these sets. A later set replaces names of an earlier one."""
    definitions: dict[str, str] = {}
    for name in names:
        if name in BUILT_IN_SETS:  # checked by the tests, so not again on every run
            definitions |= read_document(SETS_FOLDER / f"{name}.yaml").values
            continue
        document = read_document(Path(name))
        try:
            definitions |= validate(RootModel[Definitions], document.values).root
        except ConfigError as error:
            document.faults += map(document.describe, error.problems)
        if document.faults:
            raise InputError("\n".join(document.faults))
    return definitions
