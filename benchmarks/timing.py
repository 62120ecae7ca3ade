"""Whole processes, timed in turn."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Command:
    words: list[object]
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str


def once(command: Command, folder: Path) -> Timing:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command.words)),
            cwd=folder,
            env=os.environ | command.environment,
            stdout=out,
            stderr=err,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        said = err.read()
        if process.returncode not in (0, 1) or "Traceback" in said:
            raise RuntimeError(f"{command.words} failed:\n{said}")
        return Timing(seconds, usage.ru_maxrss / 1000, out.read())


def in_turn(commands: list[Command], folder: Path, repeats: int) -> list[Timing]:
    """Each command's median time and greatest memory, after one round to warm up."""
    rounds = [[once(command, folder) for command in commands] for _ in range(repeats + 1)][1:]
    return [
        Timing(
            statistics.median(t.seconds for t in runs),
            max(t.megabytes for t in runs),
            runs[-1].output,
        )
        for runs in zip(*rounds, strict=True)
    ]
