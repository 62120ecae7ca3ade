"""The scorecard's tables."""

from collections.abc import Sequence

import polars as pl

from netedge.studies.study import Study
from netedge.studies.tables import Result


def scorecard_tables(study: Study, results: Sequence[Result]) -> dict[str, pl.DataFrame]:
    return {}
