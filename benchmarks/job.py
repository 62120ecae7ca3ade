"""What a job is, and the inputs and commands that jobs are made of."""

import json
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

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


@dataclass(frozen=True)
class Jobs:
    """Each public method of a subclass is a job, which makes its inputs only when it is chosen."""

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

    def _whole_market(self) -> Path:
        return self._market("market_3000.parquet", inputs.weekdays(), 3000)

    def _tenth(self) -> Path:
        return self._market("market_300.parquet", inputs.weekdays(), 300)
