"""Jobs that are timed alone: each command, and inputs of other sizes and shapes."""

import subprocess
from pathlib import Path

from benchmarks import inputs
from benchmarks.job import ETFS, ROOT, Job, Jobs, bt, python
from benchmarks.timing import Command


class Alone(Jobs):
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

    def help(self) -> Job:
        return Job(bt("--help"), target="0.3 s")

    def market_tenth(self) -> Job:
        return Job(bt("run", ETFS, "--prices", self._tenth()))

    def market_whole(self) -> Job:
        return Job(bt("run", ETFS, "--prices", self._whole_market()), target="15 s, 4 GB")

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
