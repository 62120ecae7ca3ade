"""Pipes that close, Ctrl-C and folders that cannot be written."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import bt, config_of, long_table, random_closes, write_config

INTERRUPTED_IMPORT = """
import os, signal, sys

class Interrupt:
    def find_spec(self, name, *_):
        if name == "typer":
            try:
                os.kill(os.getpid(), signal.SIGINT)
            except KeyboardInterrupt:
                raise ImportError("as a compiled module does when it is interrupted")

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Interrupt())
import netedge.__main__
"""

LISTED_IMPORTS = """
import atexit, pathlib, sys
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
import netedge.__main__
"""

HEAVY = {
    *("sklearn", "scipy", "pandas", "pyarrow", "plotly", "lightgbm", "cvxpy", "skfolio"),
    *("distributed", "cloudpickle", "exchange_calendars", "yfinance", "fastexcel", "psutil"),
}


@pytest.fixture
def study():
    prices = long_table(close=random_closes(0, 60, 3))
    return write_config(config_of(prices, {"a": {"score": "ret_5d"}}, portfolio={"n": 1}))


def imported_by(*arguments, **streams):
    subprocess.run([sys.executable, "-c", LISTED_IMPORTS, *arguments], check=True, **streams)
    return set(Path("modules").read_text().split())


def test_a_plain_run_imports_nothing_heavy_and_outlives_a_closed_pipe(study):
    reader, writer = os.pipe()
    os.close(reader)
    modules = imported_by("run", study, stdout=writer, stderr=writer)
    os.close(writer)
    assert len(list(Path("runs").glob("*/*/report.html"))) == 1
    assert not modules & HEAVY


def test_help_imports_none_of_the_work():
    assert not imported_by("--help") & {*HEAVY, "numpy", "polars", "pydantic", "rich"}


def test_ctrl_c_during_start_up_is_silent():
    stopped = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT], capture_output=True)
    assert (stopped.returncode, stopped.stderr) == (128 + signal.SIGINT, b"")


@pytest.mark.parametrize(
    "options",
    [
        ["--runs-dir", "file/runs"],
        ["--runs-dir", "file/runs", "--out", "out"],
        ["--out", "file/out"],
        ["--set", "name=file", "--runs-dir", "."],
    ],
)
def test_a_folder_that_cannot_be_written_is_noticed_before_the_work(study, options):
    Path("file").touch()
    finished = bt("run", study, *options)
    assert finished.status == 2
    assert finished.err.startswith("Error: Cannot write")
