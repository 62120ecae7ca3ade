"""The values of expressions on a table of prices."""

import numpy as np

from tests.support import study_of


def values_of(texts, table, **sections):
    """(expressions, bars, symbols)"""
    study = study_of(table, execution={"fill": "same_close"}, **sections)
    bars = range(study.panel.n_bars)
    nodes = [study.dataset.catalog.parse(text) for text in texts]
    return study.dataset.scorer.engine(bars).grids(nodes, np.array(bars))
