"""The feature set `price`, written with pandas on a wide table, which is its quickest layout.

    python -m benchmarks.pandas_features PRICES [--ours]

Prints a checksum of each feature. `--ours` computes them with netedge instead.
"""

import sys

import numpy as np


def with_pandas(path):
    import pandas as pd

    close = pd.read_parquet(path).pivot(index="timestamp", columns="symbol", values="close")
    ret = {n: close.pct_change(n) for n in (1, 21, 63, 126)}
    for n in (1, 5, 10, 21, 42, 63, 126, 189, 252):
        yield f"ret_{n}d", ret[n] if n in ret else close.pct_change(n)
    yield "mom_12_1", close.pct_change(231).shift(21)
    yield "mom_6_1", close.pct_change(105).shift(21)
    yield "accel_63d", ret[63] - ret[63].shift(63)
    vol = {n: ret[1].rolling(n).std() for n in (10, 21, 63, 126, 252)}
    yield from ((f"vol_{n}d", values) for n, values in vol.items())
    yield from ((f"vol_ratio_{n}d", vol[n] / vol[252]) for n in (21, 63))
    losses = ret[1].clip(upper=0) ** 2
    yield from ((f"downside_{n}d", np.sqrt(losses.rolling(n).mean())) for n in (63, 252))
    yield from ((f"sharpe_{n}d", ret[1].rolling(n).mean() / vol[n]) for n in (21, 63, 126, 252))
    mean = {n: close.rolling(n).mean() for n in (10, 21, 63, 126, 252)}
    yield from ((f"trend_{n}d", close / values - 1) for n, values in mean.items())
    yield from ((f"cross_{a}_{b}d", mean[a] / mean[b] - 1) for a, b in ((21, 63), (63, 252)))
    yield from ((f"zscore_{n}d", (close - mean[n]) / close.rolling(n).std()) for n in (21, 63))
    yield from ((f"drawdown_{n}d", close / close.rolling(n).max() - 1) for n in (21, 63, 252))
    yield from ((f"rebound_{n}d", close / close.rolling(n).min() - 1) for n in (63, 252))
    up = (ret[1] > 0).astype(float).where(ret[1].notna())
    yield from ((f"up_share_{n}d", up.rolling(n).mean()) for n in (21, 63, 252))
    gains, moves = ret[1].clip(lower=0), ret[1].abs()
    yield "gain_share_14d", gains.rolling(14).mean() / moves.rolling(14).mean()
    yield "best_day_21d", ret[1].rolling(21).max()
    yield "skew_63d", ret[1].rolling(63).skew()
    yield "market_ret_21d", (close * 0).add(ret[21].mean(axis=1), axis=0)
    for name, values in (("ret_126d", ret[126]), ("vol_63d", vol[63])):
        yield f"{name}_rank", (values.rank(axis=1) - 1).div(values.count(axis=1) - 1, axis=0) - 0.5


def with_netedge(path):
    from netedge.backtest.prepare import prepare, read_inputs
    from netedge.config.feature_sets import read_sets
    from netedge.config.load import load_config
    from netedge.core.progress import Progress

    config = {"data": {"prices": path}, "strategies": {"equal": {"portfolio": {"rule": "all"}}}}
    experiment, progress = load_config(config).experiment, Progress()
    study = prepare(experiment, read_inputs(experiment, progress), progress.warn)
    names = list(read_sets(["price"]))
    rows = study.dataset.scorer.engine(range(study.panel.n_bars)).rows(
        [study.dataset.catalog.feature(n) for n in names]
    )
    return dict(zip(names, rows.reshape(len(names), *study.eligible.shape), strict=True))


if __name__ == "__main__":
    if "--ours" in sys.argv:
        features = with_netedge(sys.argv[1])
    else:
        features = {name: frame.to_numpy(np.float32) for name, frame in with_pandas(sys.argv[1])}
    for name, values in features.items():
        print(name, f"{np.nanmean(np.abs(values[::97]), dtype=float):.5g}")
