"""Jobs that are timed beside a peer, or beside the same job without some feature."""

import ast
import json
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import inputs
from benchmarks.job import CROSSOVER, ROOT, Job, Jobs, bt, python
from benchmarks.timing import Command

_CROSSING = {
    "entry": "cross_above(sma(close, 24), sma(close, 120))",
    "exit": "cross_below(sma(close, 24), sma(close, 120))",
}


def _numbers(text: str) -> np.ndarray:
    return np.array([re.findall(r"-?\d+\.?\d*", line) for line in text.splitlines()], float)


def _table(output: str, name: str) -> pl.DataFrame:
    return pl.read_parquet(Path(json.loads(output)["run_dir"]) / f"{name}.parquet")


class Compared(Jobs):
    def _traded(self, name: str, bars: str, strategy: dict, **execution: str) -> Path:
        prices = self._derived(f"{bars}.parquet", "make_bars.py")
        study = {"capital": 1e9, "data": {"prices": prices}, "execution": execution}
        return self._config(name, {**study, "strategies": {name: strategy}})

    def trailing_stops(self) -> Job:
        def agree(ours: str, peer: str) -> bool:  # its sizes differ, and so its returns
            return abs(_table(ours, "round_trips").height / json.loads(peer)["trades"] - 1) < 0.01

        strategy = {**_CROSSING, "portfolio": {"trailing_stop": 0.03}}
        config = self._traded("trailing", "hourly_250", strategy, fill="same_close", stops="close")
        peer = self._peer("raptorbt_trailing.py", self.folder / "hourly_250.parquet")
        return Job(bt("run", config, "--json"), peer, "2x", agree)

    def stop_grid(self) -> Job:
        def agree(ours: str, peer: str) -> bool:
            best = _table(ours, "sweep").top_k(1, by="cagr").row(0, named=True)
            levels = f"{best['portfolio.stop_loss']:.4f} {best['portfolio.take_profit']:.4f}"
            return levels == json.loads(peer)["best"]

        config = self._traded("grid", "hourly_1", _CROSSING, fill="same_close")
        stops = "--grid", "portfolio.stop_loss=0.0025..0.1:0.0025"
        targets = "--grid", "portfolio.take_profit=0.005..0.125:0.005"
        peer = self._peer("raptorbt_stop_grid.py", self.folder / "hourly_1.parquet")
        return Job(bt("sweep", config, *stops, *targets, "--json"), peer, "2x", agree)

    def _slots(self, symbols: int, target: str) -> Job:
        """The peer does not rank competing entries, so only the amount of work is the same."""
        strategy = {
            "entry": "rsi(close, 2) < 10",
            "exit": "rsi(close, 2) > 70",
            "score": "-rsi(close, 2)",
            "portfolio": {"n": 10},
        }
        config = self._traded("slots", f"daily_{symbols}", strategy)
        peer = self._peer("raptorbt_rsi_slots.py", self.folder / f"daily_{symbols}.parquet")
        return Job(bt("run", config), peer, target)

    def slots_5000(self) -> Job:
        return self._slots(5000, "8x")

    def slots_500(self) -> Job:
        return self._slots(500, "1x")

    def _notebook(self) -> tuple[Command, ...]:
        files = self._real("etfs.parquet"), self._derived("etf_features.parquet")
        return self._peer("notebook_etfs.py", *files)[1:]  # BLAS threads only slow it down

    def etf_study(self) -> Job:
        def agree(ours: str, peer: str) -> bool:  # the notebook's logistic stops short
            return np.allclose(
                _table(ours, "summary")["sharpe_gross"][:3], _numbers(peer)[:3, 0], atol=1e-3
            )

        textbook = "{fill: same_close, drift: false, liquidate_at_end: false}"
        return Job(self._etf_study("--json", execution=textbook), self._notebook(), "15x", agree)

    def etf_study_cached(self) -> Job:
        return Job(self._etf_study("--top-n", 5, cache=True), self._notebook(), "30x")

    def ridge_monthly(self) -> Job:
        alone = {"strategies": "{equal: null, momentum: null, logistic: null}"}
        monthly = self._etf_study(evaluation="{val_size: 1M, n_splits: 96}", **alone)
        return Job(monthly, (self._etf_study(**alone),), "0.67x of 8 folds")

    def _crossover(self, name: str, bars: int, target: str) -> Job:
        def agree(ours: str, peer: str) -> bool:
            columns = ["params.fast", "params.slow", "in_sample", "out_of_sample"]
            return np.allclose(
                _table(ours, "tuning").filter("chosen")[columns], _numbers(peer), atol=1e-6
            )

        windows = f"{{train_size: {bars}, val_size: {bars}}}"
        words = ["--prices", self._real(name), "--cost-bps", 0, "--json"]
        ours = bt("run", CROSSOVER, *words, evaluation=windows, execution__fill="same_close")
        return Job(ours, self._peer("vectorbt_crossover.py", self._real(name), bars), target, agree)

    def crossover_daily(self) -> Job:
        return self._crossover("btcusdt_daily.parquet", 180, "5x")

    def crossover_hourly(self) -> Job:
        return self._crossover("btcusdt_hourly.parquet", 4320, "25x")

    def _portfolios(self, *grid: str) -> Command:
        config = {
            "data": {"prices": self._real("etfs.parquet")},
            "evaluation": {"n_splits": 1, "val_size": "8Y", "holdout_start": "2024-01-01"},
            "execution": {"fill": "same_close", "liquidate_at_end": False},
            "strategies": {"momentum": {"score": "ret(close, lookback)"}},
        }
        grids = [word for key in grid for word in ("--grid", key)]
        return bt(
            "sweep",
            self._config("portfolios", config),
            *grids,
            "--cost-bps",
            "0,5,10,20,50",
            "--json",
        )

    def sweep_1000(self) -> Job:
        def agree(ours: str, peer: str) -> bool:
            best = _table(ours, "sweep")["sharpe_net"].max()
            return abs(best - float(peer.splitlines()[0].split()[-1])) < 1e-6

        ours = self._portfolios("params.lookback=12..240:12", "portfolio.n=2..20:2")
        return Job(ours, self._peer("vectorbt_sweep.py", self._real("etfs.parquet")), "70x", agree)

    def sweep_1000_buffer(self) -> Job:
        ours = self._portfolios(
            "params.lookback=24..240:24", "portfolio.n=4..20:4", "portfolio.buffer=2..8:2"
        )
        return Job(ours, (self.sweep_1000().ours,), "0.5x of no buffer")

    def optimize(self) -> Job:
        ours = self._etf_study(strategies__optimised="{model: ridge, portfolio: {rule: optimize}}")
        return Job(ours, (self._etf_study(),), "adds 5 s at most")

    def factors(self) -> Job:
        def agree(ours: str, peer: str) -> bool:
            table = _table(ours, "factors").sort("feature")
            expected = _numbers("\n".join(peer.splitlines()[:-1]))[:, 1:]
            return np.allclose(table["ic_mean", "t_nw"], expected, atol=1e-4)

        panel = self._derived("characteristics.parquet")
        ours = bt("factors", panel, "--target", "ret", "--lags", 12, "--json")
        return Job(ours, self._peer("notebook_factors.py", panel), "5x", agree)

    def formulaic_alphas(self) -> Job:
        def agree(ours: str, peer: str) -> bool:  # but for ties that rounding breaks
            found, expected = (
                dict(_table(ours, "factors")["feature", "ic_mean"].rows()),
                json.loads(peer),
            )
            return all(abs(found[name] - ic) < 1e-5 for name, ic in expected.items())

        script = self._real("../peers/kunquant_alphas.py").read_text()
        alphas = ast.literal_eval(re.findall(r"^ALPHAS = (.*?^})", script, re.M | re.S)[0])
        bars = self._derived("daily_500.parquet", "make_bars.py")
        config = {
            "data": {"prices": bars},
            "features": {"sets": [], "define": alphas},
            "label": {"horizon": 1},
        }
        ours = bt(
            "factors", self._config("alphas", config), "--split", "all", "--json", "--no-cache"
        )
        peer = self._peer("kunquant_alphas.py", bars, self.folder / "kunquant")
        return Job(ours, peer, "2x", agree)

    def price_features(self) -> Job:
        def agree(ours: str, peer: str) -> bool:
            return np.allclose(
                *([float(line.split()[1]) for line in t.splitlines()] for t in (ours, peer)),
                rtol=1e-4,
            )

        script = [sys.executable, ROOT / "benchmarks/pandas_features.py", self._whole_market()]
        return Job(Command([*script, "--ours"]), (Command(script),), "3x", agree)

    def read_csv(self) -> Job:
        path = str(self._market("gigabyte.csv", inputs.weekdays(), 1900, ohlcv=True))
        ours = python(
            "from netedge.data.prices import read_prices\n"
            "from netedge.data.settings import PriceSource\n"
            f"read_prices(PriceSource(path={path!r}), print)"
        )
        return Job(ours, (python(f"import polars; polars.read_csv({path!r})"),), "0.67x of Polars")

    def python_rule(self) -> Job:
        """Its peer makes the same trades from an expression, so the difference is the asking."""
        prices = self._market("minutes_100k.parquet", inputs.minutes(100_000), 1)
        (code := self.folder / "above.py").write_text(
            "def decide(bar):\n"
            "    above = bar.history('close > sma(close, 20)', 1)[0, 0] == 1\n"
            "    return {bar.symbols[0]: 1.0} if above else {}\n"
        )

        def run(name: str, strategy: dict) -> Command:
            study = {"data": {"prices": prices}, "costs": {"bps": 0.01}}
            return bt("run", self._config(name, {**study, "strategies": {"above": strategy}}))

        ours = run("python_rule", {"portfolio": {"rule": f"{code}:decide", "warm_up": 20}})
        built_in = {"entry": "close > sma(close, 20)", "exit": "close <= sma(close, 20)"}
        return Job(ours, (run("entries", built_in),), "adds 2 s a pass at most")
