"""A simulated, anonymous panel of monthly stock characteristics.

It has the column names and the splits of the set of Chen, Pelger and Zhu, and nothing else of it.
Which names predict is drawn at random, so it says nothing of any real characteristic.
"""

from datetime import date

import numpy as np
import polars as pl

_FAMILIES = (
    "BEME E2P S2P CF2P D2P A2ME Q",
    "ROA ROE PROF OP PM PCM NI RNA",
    "Investment NOA OA AC AT D2A",
    "r2_1 r12_2 r12_7 r36_13 ST_REV LT_Rev Rel2High",
    "Beta MktBeta IdioVol Variance Resid_Var",
    "LME LTurnover Spread SUV",
    "Lev OL FC2Y C CF DPI2A",
    "ATO CTO SGA2S",
)


def characteristics() -> pl.DataFrame:
    """600 months of 100 to 250 stocks: `ret` is next month's, and the rest are ranks."""
    rng = np.random.default_rng(1967)
    names = [name for family in _FAMILIES for name in family.split()]
    family = np.repeat(np.arange(len(_FAMILIES)), [len(f.split()) for f in _FAMILIES])
    months = pl.date_range(date(1967, 1, 1), date(2016, 12, 1), "1mo", eager=True).dt.month_end()
    sizes = np.linspace(100, 250, len(months)).astype(int)
    month = np.repeat(np.arange(len(months)), sizes)
    shared = rng.standard_normal((len(month), len(_FAMILIES)))[:, family]
    values = rng.uniform(0.3, 1.5, len(names)) * shared + rng.standard_normal(shared.shape)
    for rows in np.split(values, sizes.cumsum()[:-1]):
        rows[:] = rows.argsort(axis=0).argsort(axis=0) / (len(rows) - 1) - 0.5
    # One in four earns a premium, of about 0.5% a month from its lowest rank to its highest.
    premia = rng.normal(0, 0.005, len(names)) * (rng.random(len(names)) < 0.25)
    premia = premia + rng.normal(0, 0.01, (len(months), len(names)))
    market = rng.normal(0.006, 0.045, len(months))
    own = 0.08 * rng.standard_t(5, len(month))
    ret = np.maximum(market[month] + np.vecdot(values, premia[month]) + own, -0.95)
    year = pl.col("timestamp").dt.year()
    split = pl.when(year < 1990).then(pl.lit("train")).when(year < 2000).then(pl.lit("valid"))
    table = pl.DataFrame({"timestamp": months.gather(month), "ret": ret})
    table = table.hstack(pl.DataFrame(values, names, orient="row"))
    return table.with_columns(split=split.otherwise(pl.lit("test")))
