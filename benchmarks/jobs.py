"""What is timed. A job makes its inputs only when it is chosen."""

import ast
import json
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import inputs
from benchmarks.timing import ONE_THREAD, Command

ROOT = Path(__file__).parent.parent
ETFS, CROSSOVER = ROOT / "configs/etfs.yaml", ROOT / "configs/crossover.yaml"


@dataclass(frozen=True)
class Job:
    ours: Command
    peers: tuple[Command, ...] = ()
    """The same work done another way. The quickest of them counts."""
    target: str = ""
    agree: Callable[[str, str], bool] | None = None
    """Whether our output and the peer's give the same answer."""


def bt(*words: object, cache: bool = False, **settings: object) -> Command:
    """Keys of `settings` have `__` for dots."""
    sets = [
        w for key, value in settings.items() for w in ("--set", f"{key.replace('__', '.')}={value}")
    ]
    uncached = ["--no-cache"] * (words[0] in ("run", "sweep") and not cache)
    return Command([Path(sys.executable).with_name("bt"), *words, *sets, *uncached])


def python(code: str) -> Command:
    return Command([sys.executable, "-c", code])


def _numbers(text: str) -> np.ndarray:
    return np.array([re.findall(r"-?\d+\.?\d*", line) for line in text.splitlines()], float)


def _table(output: str, name: str) -> pl.DataFrame:
    return pl.read_parquet(Path(json.loads(output)["run_dir"]) / f"{name}.parquet")


@dataclass(frozen=True)
class Jobs:
    """Each public method is a job. Those with a peer need `shared`."""

    folder: Path
    shared: Path | None
    peer_python: Path

    def _peer(self, script: str, *words: object) -> tuple[Command, ...]:
        command = [self.peer_python, self._real(f"../peers/{script}"), *words]
        return Command(command), Command(command, ONE_THREAD)

    def _real(self, name: str) -> Path:
        if not self.shared:
            raise LookupError("set NETEDGE_SHARED")
        return self.shared / "data" / name

    def _derived(self, name: str, script: str = "make_inputs.py") -> Path:
        if not (self.folder / name).exists():
            subprocess.run(
                [sys.executable, self._real(f"../peers/{script}"), self.folder], check=True
            )
        return self.folder / name

    def _market(self, name: str, times: np.ndarray, symbols: int, **more) -> Path:
        return inputs.made(self.folder / name, partial(inputs.market, times, symbols, **more))

    def _config(self, name: str, config: dict) -> Path:
        (path := self.folder / f"{name}.yaml").write_text(json.dumps(config, default=str))
        return path

    def _etf_study(self, *words: object, **settings) -> Command:
        prices, features = self._real("etfs.parquet"), self._derived("etf_features.parquet")
        source = f"{{path: {features}, sets_universe: true}}"
        return bt("run", ETFS, "--prices", prices, *words, data__features=source, **settings)

    def _notebook(self) -> tuple[Command, ...]:
        files = self._real("etfs.parquet"), self._derived("etf_features.parquet")
        return self._peer("notebook_etfs.py", *files)[1:]  # BLAS threads only slow it down

    def etf_study(self) -> Job:
        def agree(ours: str, peer: str) -> bool:  # the notebook's logistic stops short
            return np.allclose(
                _table(ours, "summary")["sharpe_gross"][:3], _numbers(peer)[:3, 0], atol=1e-3
            )

        textbook = "{fill: same_close, drift: false, liquidate_at_end: false}"
        return Job(self._etf_study("--json", execution=textbook), self._notebook(), "5x", agree)

    def etf_study_cached(self) -> Job:
        return Job(self._etf_study("--top-n", 5, cache=True), self._notebook(), "15x")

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
        return self._crossover("btcusdt_daily.parquet", 180, "3x")

    def crossover_hourly(self) -> Job:
        return self._crossover("btcusdt_hourly.parquet", 4320, "8x")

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
        return Job(ours, self._peer("vectorbt_sweep.py", self._real("etfs.parquet")), "20x", agree)

    def sweep_1000_buffer(self) -> Job:
        ours = self._portfolios(
            "params.lookback=24..240:24", "portfolio.n=4..20:4", "portfolio.buffer=2..8:2"
        )
        return Job(ours, (self.sweep_1000().ours,), "0.5x of no buffer")

    def optimize(self) -> Job:
        ours = self._etf_study(strategies__optimised="{model: ridge, portfolio: {rule: optimize}}")
        return Job(ours, (self._etf_study(),), "adds 5 s at most")

    def enhanced_index(self) -> Job:
        """Fifty monthly rebalances of 500 stocks, beside the same run without a solver."""

        def run(name: str, **portfolio: object) -> Command:
            config = {
                "data": {"prices": self._real("sp500_members.parquet")},
                "strategies": {name: {"score": "lag(ret(close, 231), 21)", "portfolio": portfolio}},
            }
            return bt("run", self._config(name, config))

        limits = {"tracking_error": 0.03, "active": {"beta": 0.05}}
        ours = run("enhanced", rule="optimize", ic=0.05, **limits)
        return Job(ours, (run("top", n=50),), "adds 5 s at most")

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

    def help(self) -> Job:
        return Job(bt("--help"), target="0.3 s")

    def _whole_market(self) -> Path:
        return self._market("market_3000.parquet", inputs.weekdays(), 3000)

    def _tenth(self) -> Path:
        return self._market("market_300.parquet", inputs.weekdays(), 300)

    def market_tenth(self) -> Job:
        return Job(bt("run", ETFS, "--prices", self._tenth()))

    def market_whole(self) -> Job:
        return Job(bt("run", ETFS, "--prices", self._whole_market()), target="90 s, 6 GB")

    def million_bars(self) -> Job:
        prices = self._market("million.parquet", inputs.minutes(1_000_000), 1)
        scores = inputs.made(
            self.folder / "million_scores.parquet", lambda: inputs.noise(prices, ["score"])
        )
        strategy = {"predictions": scores, "portfolio": {"rule": "threshold", "enter": 0.01}}
        config = {
            "data": {"prices": prices},
            "costs": {"bps": 0.01},
            "strategies": {"flips": strategy},
        }
        return Job(bt("run", self._config("million", config)), target="3 s")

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

    def wide_and_short(self) -> Job:
        config = {
            "data": {"prices": self._market("wide.parquet", inputs.months(24), 5000)},
            "features": {"sets": [], "define": {f"r{n}": f"ret(close, {n})" for n in (1, 3, 6)}},
            "label": {"horizon": 1},
            "evaluation": {"train_size": 12, "val_size": 3},
            "execution": {"fill": "same_close"},
            "portfolio": {"n": 100},
            "strategies": {"momentum": {"score": "r6"}, "ridge": {"model": "ridge"}},
        }
        return Job(bt("run", self._config("wide", config)))

    def daily_rebalancing(self) -> Job:
        return Job(bt("run", ETFS, "--prices", self._tenth(), portfolio__rebalance="daily"))

    def many_halts(self) -> Job:
        prices = self._market("halts.parquet", inputs.weekdays(), 300, halts=0.1)
        return Job(bt("run", ETFS, "--prices", prices, portfolio__rebalance="daily"))

    def features_500(self) -> Job:
        prices = self._market("market_100.parquet", inputs.weekdays(), 100)
        names = [f"f{index}" for index in range(500)]
        features = inputs.made(
            self.folder / "features_500.parquet", lambda: inputs.noise(prices, names)
        )
        return Job(bt("run", ETFS, "--prices", prices, data__features=features))

    def csv_prices(self) -> Job:
        return Job(
            bt("run", ETFS, "--prices", self._market("market_300.csv", inputs.weekdays(), 300))
        )

    def boosted_trees(self) -> Job:
        return Job(bt("run", ROOT / "configs/etfs_models.yaml"))

    def run_small(self) -> Job:
        return Job(bt("run", ETFS))

    def sweep_small(self) -> Job:
        return Job(bt("sweep", ETFS, "--cost-bps", "5,10,20"))

    def api_small(self) -> Job:
        return Job(python(f"import netedge; netedge.run({str(ETFS)!r}, cache=False)"))

    def api_frame(self) -> Job:
        frame = f"polars.read_parquet({str(self._tenth())!r})"
        return Job(
            python(
                f"import netedge, polars; netedge.run({str(ETFS)!r}, prices={frame}, cache=False)"
            )
        )

    def api_sweep(self) -> Job:
        grid = {"portfolio.n": "2..40:2"}
        return Job(python(f"import netedge; netedge.sweep({str(ETFS)!r}, {grid}, cache=False)"))

    def api_factors(self) -> Job:
        return Job(python(f"import netedge; netedge.factors({str(ETFS)!r}, cache=False)"))

    def check_small(self) -> Job:
        return Job(bt("check", ETFS))

    def check_large(self) -> Job:
        return Job(bt("check", self._whole_market()))

    def factors_small(self) -> Job:
        return Job(bt("factors", ETFS, "--no-cache"))

    def sweep_large(self) -> Job:
        grid = ["--grid", "portfolio.n=20..200:20", "--cost-bps", "5,10,20"]
        return Job(bt("sweep", ETFS, "--prices", self._whole_market(), *grid))

    def audit_large(self) -> Job:
        return Job(bt("audit", ETFS, "--prices", self._tenth(), "--no-cache"))

    def audit(self) -> Job:
        return Job(bt("audit", ETFS, "--no-cache"))

    def holdout(self) -> Job:
        return Job(bt("holdout", ETFS, "--strategy", "ridge", "--no-cache"))

    def orders(self) -> Job:
        return Job(bt("orders", ETFS, "--strategy", "ridge", "--capital", 100_000, "--no-cache"))

    def _earlier_run(self) -> Path:
        if not (path := self.folder / "earlier").exists():
            words = bt("run", ETFS, "--out", path).words
            subprocess.run(list(map(str, words)), cwd=self.folder, capture_output=True, check=True)
        return path

    def show(self) -> Job:
        return Job(bt("show", self._earlier_run()))

    def report(self) -> Job:
        return Job(bt("report", self._earlier_run()))

    def compare(self) -> Job:
        return Job(bt("compare", self._earlier_run(), self._earlier_run()))

    def runs(self) -> Job:
        return Job(bt("runs", "--runs-dir", self._earlier_run().with_name("runs")))

    def init(self) -> Job:
        return Job(bt("init"))

    def cache(self) -> Job:
        return Job(bt("cache"))

    def schema(self) -> Job:
        return Job(bt("schema"))
