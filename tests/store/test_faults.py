"""Whatever stops a run, nothing is left that a later command would trust."""

import errno
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from netedge.store import files
from tests.support import bt, config_of, long_table, random_closes, write_config

KILLED_AT = """
import os, signal, importlib
module = importlib.import_module({!r})
setattr(module, {!r}, lambda *_, **__: os.kill(os.getpid(), signal.SIGKILL))
import netedge.__main__
"""

INTERRUPTED_FIT = """
import os, signal, time

class Slow:
    def fit(self, x, y):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(100)
    predict = fit
"""


@pytest.fixture
def study():
    prices, ridge = (
        long_table(close=random_closes(0, 300, 6)),
        {"model": "ridge", "features": ["ret_5d"]},
    )
    return write_config(
        config_of(prices, {"ridge": ridge}, evaluation={"n_splits": 2, "val_size": 50})
    )


@pytest.mark.parametrize("where", [("numpy", "savez"), ("netedge.report.pages", "page")])
def test_after_a_kill_there_is_no_run_and_the_next_one_works(study, where):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT.format(*where), "run", study], capture_output=True
    )
    assert killed.returncode == -9
    assert bt("show").status == 2
    assert bt("run", study).status == 0
    assert len(list(Path("runs/study").glob("[!.]*"))) == 1


@pytest.mark.parametrize(
    ("fault", "status"),
    [(OSError(errno.ENOSPC, "No space left on device"), 2), (KeyboardInterrupt(), 130)],
)
@pytest.mark.parametrize("step", ["write_config", "write_manifest"])
def test_a_full_disk_or_ctrl_c_while_writing_leaves_nothing(
    study, monkeypatch, fault, status, step
):
    def fail(*_):
        raise fault

    monkeypatch.setattr(files, step, fail)
    assert bt("run", study).status == status
    assert not list(Path("runs").glob("*/*"))


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(study, monkeypatch):
    monkeypatch.setenv("BT_CACHE_DIR", f"{study}/inside")
    assert bt("run", study).status == 0


def test_runs_that_start_at_once_do_not_collide(study):
    command = [sys.executable, "-m", "netedge", "run", study, "--json"]
    processes = [
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        for _ in range(3)
    ]
    printed = [json.loads(process.communicate()[0]) for process in processes]
    assert len({one["run_dir"] for one in printed}) == 3
    assert len({one["summary"][0]["sharpe_net"] for one in printed}) == 1


def test_out_never_replaces_files(study):
    Path("out").mkdir()
    assert bt("run", study, "--out", "out").status == 0
    manifest = Path("out/manifest.json").read_text()
    assert bt("run", study, "--out", "out").status == 2
    assert Path("out/manifest.json").read_text() == manifest


def test_ctrl_c_does_not_wait_for_a_slow_fit(study):
    Path("slow.py").write_text(INTERRUPTED_FIT)
    command = [sys.executable, "-m", "netedge", "run", study]
    command += ["--set", "strategies.ridge.model=slow.py:Slow"]
    stopped = subprocess.run(
        command,
        capture_output=True,
        timeout=30,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert stopped.returncode == 130
