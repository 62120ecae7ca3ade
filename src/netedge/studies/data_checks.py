"""The cheap checks of the data that every run makes."""

from collections.abc import Sequence

from netedge.core.journal import Warn
from netedge.studies.study import Study
from netedge.studies.tables import Result


def check_data(study: Study, results: Sequence[Result], warn: Warn) -> None:
    """Warn of suspect prices, and say when one falls in a position that a strategy holds."""
