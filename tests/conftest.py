import os
import sys
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # pytest-xdist already fills the cores


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    """Every test works in its own folder, with its own runs and cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())  # an estimator's folder joins it
    monkeypatch.delenv("BT_RUNS_DIR", raising=False)
    monkeypatch.setenv("BT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "80")


@pytest.fixture(scope="session")
def shared() -> Path:
    """The folder with real prices (`data/`), vendors' layouts (`forms/`) and `peers/`."""
    if not (folder := os.environ.get("NETEDGE_SHARED")):
        pytest.skip("set NETEDGE_SHARED to the folder of real data")
    return Path(folder)
