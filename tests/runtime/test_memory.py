import numpy as np
import psutil
import pytest

from netedge.core.errors import InputError
from netedge.runtime.tasks import on_threads


def test_memory_that_no_estimate_foresaw_stops_the_work(monkeypatch):
    held = psutil.Process().memory_info().rss
    monkeypatch.setenv("BT_MEMORY_GB", str((held + 40e6) / 1e9))
    assert len(list(on_threads(np.ones, [10, 10]))) == 2
    with pytest.raises(InputError, match="BT_MEMORY_GB allows"):
        list(on_threads(np.ones, [10, 15_000_000]))
