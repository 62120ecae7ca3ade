"""A real `dask scheduler` and two `dask worker` processes, on loopback."""

import pickle
import socket
import subprocess
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from polars.testing import assert_frame_equal

from netedge.config.load import load_config
from netedge.core.errors import InputError
from netedge.core.progress import Progress
from netedge.runtime.cluster import _ClusterExecutor, _on_worker, _Parcel
from netedge.runtime.fingerprint import own_code
from netedge.workflows.options import Options
from netedge.workflows.run import run
from netedge.workflows.sweep import sweep
from tests.support import config_of, long_table, random_closes, saved, study_of

distributed = pytest.importorskip("distributed")

SLOW_MODEL = """
import time, warnings

class Slow:
    def fit(self, x, y):
        time.sleep(0.2)
        warnings.warn("It did not converge. Try harder.")
        self.coef_ = x.T @ y
    def predict(self, x):
        return x @ self.coef_
"""

OWN_RULE = """
def decide(bar, k):
    return {"S04": float(bar.history("ret(close, k)", 1)[0, 4] > 0)}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(tmp_path_factory):
    port, folder = free_port(), tmp_path_factory.mktemp("cluster")
    address = f"tcp://127.0.0.1:{port}"

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "--port", str(port))]
    processes += [start("worker", address, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1]
    finally:
        for process in processes:
            process.kill()
            process.wait()


class Saboteur(Progress):
    """Kills a worker as soon as the first task is done."""

    def __init__(self, worker):
        super().__init__()
        self.worker = worker

    def on_progress(self, done, total):
        self.worker.kill()


def study():
    Path("slow.py").write_text(SLOW_MODEL)
    Path("rule.py").write_text(OWN_RULE)
    close = random_closes(0, 500, 8, ragged=True)
    strategies = {
        "own": {"portfolio": {"rule": "rule.py:decide"}, "tune": {"grid": {"params.k": [2, 9]}}},
        "slow": {"model": "slow.py:Slow"},
        "logistic": {"model": "logistic"},
        "tuned": {"score": "sma(x, k)", "tune": {"grid": {"params.k": "2..9"}}},
    }
    return load_config(
        config_of(
            long_table(close=close),
            strategies,
            data={
                "features": saved(
                    long_table(x=random_closes(1, 500, 8), y=random_closes(2, 500, 8))
                )
            },
            evaluation={"n_splits": 6, "val_size": 40},
            portfolio={"n": 3},
        )
    )


def test_results_equal_a_local_runs_even_if_a_worker_is_killed(cluster, monkeypatch):
    (address, worker), config = cluster, study()
    local, remote = Options(use_cache=False), Options(use_cache=False, scheduler=address)
    grid = {"portfolio.n": [2, 3], "costs.bps": [0, 10]}
    assert_frame_equal(
        *(sweep(config, grid, options).table("sweep") for options in (local, remote))
    )

    with monkeypatch.context() as patch:
        patch.setattr("netedge.runtime.cluster.own_code", lambda: "another commit")
        with pytest.raises(InputError, match="These workers do not"):
            run(config, remote)

    expected = run(config, local)
    result = run(config, Options(use_cache=False, scheduler=address, progress=Saboteur(worker)))
    assert worker.wait(timeout=10) != 0
    assert "While fitting: It did not converge." in result.manifest["warnings"]
    for table in ("scores", "returns", "tuning", "summary"):
        assert_frame_equal(result.table(table), expected.table(table), check_exact=True)


def test_what_is_sent_to_workers_needs_no_file():
    features = saved(long_table(x=random_closes(1, 50, 3)))
    study = study_of(long_table(close=random_closes(0, 50, 3)), data={"features": features})
    sent = pickle.dumps(_Parcel(study))
    Path(features).unlink()
    assert (pickle.loads(sent).inputs.features[0].grid("x") == random_closes(1, 50, 3)).all()


def test_a_tasks_warnings_come_back_with_its_result(monkeypatch):
    monkeypatch.setattr("netedge.runtime.cluster.become_worker", lambda: None)
    sent = _on_worker(own_code(), warnings.warn, "overflow", pickle.dumps(RuntimeWarning))
    with pytest.warns(RuntimeWarning, match="overflow"):
        _ClusterExecutor(None, "")._result(SimpleNamespace(result=lambda timeout: sent))


def test_a_module_that_workers_lack_is_named(monkeypatch):
    monkeypatch.setattr("netedge.runtime.cluster.become_worker", lambda: None)
    with pytest.raises(InputError, match="workers cannot import my_models"):
        _on_worker(own_code(), max, None, b"cmy_models\nMine\n.")


def test_a_worker_that_joins_with_other_code_computes_nothing():
    with pytest.raises(InputError, match="same code"):
        _on_worker("another commit", max, 1, pickle.dumps(2))


def test_an_absent_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("netedge.runtime.cluster._CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        run(study(), Options(scheduler=f"tcp://127.0.0.1:{free_port()}"))
