import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

from netedge.backtest import result, study
from netedge.config.load import Override, load_config
from netedge.core.errors import InputError
from netedge.data import grids
from netedge.runtime import user_code
from netedge.runtime.memory import require_memory
from netedge.signals import fitting
from netedge.store.cache import DiskCache
from netedge.workflows.options import Options
from netedge.workflows.run import run
from tests.support import bt, config_of, long_table, random_closes

MODEL = "from sklearn.linear_model import Ridge\ndef Mine():\n    return Ridge(alpha={})\n"


@pytest.fixture
def fits(monkeypatch):
    """The tasks that were really fitted."""
    made, fit = [], fitting._fit
    monkeypatch.setattr(
        fitting, "_fit", lambda design, task: made.append(task) or fit(design, task)
    )
    return made


@pytest.fixture
def rerun(fits):
    long_table(close=random_closes(0, 300, 8)).write_csv("prices.csv")
    model = {"m": {"model": "ridge", "features": ["ret_5d", "rank(vol_10d)"]}}
    config = config_of("prices.csv", model, evaluation={"n_splits": 3, "val_size": 40})

    def rerun(*sets, use_cache=True):
        fits.clear()
        return run(
            load_config(config, [Override.parse(s) for s in sets]), Options(use_cache=use_cache)
        )

    return rerun


def test_portfolio_and_costs_refit_nothing_and_results_are_identical(rerun, fits):
    changes = ["portfolio={n: 2, rebalance: weekly}", "costs.bps=3", "execution.fill=same_close"]
    rerun()
    cached = rerun(*changes)
    assert not fits
    fresh = rerun(*changes, use_cache=False)
    assert len(fits) == 3
    for table in ("scores", "returns", "feature_weights"):
        assert_frame_equal(cached.table(table), fresh.table(table), check_exact=True)


@pytest.mark.parametrize(
    "change",
    [
        "label.horizon=3",
        "label.kind=rank",
        "label.from=fill",
        "seed=1",
        "evaluation.embargo=2",
        "evaluation.isolate_windows=true",
        "universe.exclude=[S00]",
        "universe.where=close > 45",
        "data.start=2020-01-10",
        "features.define.ret_5d=ret(close, 6)",
        "strategies.m.params.alpha=2",
    ],
)
def test_whatever_a_fit_depends_on_is_in_its_key(rerun, fits, change):
    rerun()
    cached = rerun(change)
    assert len(fits) == 3
    assert_frame_equal(cached.table("scores"), rerun(change, use_cache=False).table("scores"))


def test_another_build_of_netedge_shares_no_fits(rerun, fits, monkeypatch):
    rerun()
    monkeypatch.setattr(study, "own_code", lambda: "another")
    rerun()
    assert len(fits) == 3


def test_a_file_edited_in_place_is_noticed(rerun):
    before, status = rerun().table("scores"), Path("prices.csv").stat()
    lines = Path("prices.csv").read_text().splitlines(keepends=True)
    lines[900] = lines[900].replace(",S03,", ",S03,9")[:-2] + "\n"
    Path("prices.csv").write_text("".join(lines))
    os.utime("prices.csv", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert Path("prices.csv").stat().st_size == status.st_size
    assert not rerun().table("scores").equals(before)


def test_an_edited_estimator_is_noticed(rerun):
    scores = []
    for alpha in (1, 9000):
        Path("mine.py").write_text(MODEL.format(alpha))
        scores.append(rerun("strategies.m.model=mine.py:Mine").table("scores"))
    assert not scores[0].equals(scores[1])


def test_a_module_that_was_edited_but_not_reloaded_spoils_no_later_run(rerun, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path("mine.py").write_text("import edited\n" + MODEL.format("edited.ALPHA"))
    Path("edited.py").write_text("ALPHA = 1\n")
    module = importlib.import_module("edited")
    Path("edited.py").write_text("ALPHA = 9000\n")
    stale = rerun("strategies.m.model=mine.py:Mine").table("scores")
    importlib.reload(module)
    assert not rerun("strategies.m.model=mine.py:Mine").table("scores").equals(stale)


def test_a_cached_fit_repeats_its_warnings(rerun, fits):
    lasso = ("strategies.m.model=lasso", "strategies.m.params={max_iter: 1, tol: 0}")
    first, again = (rerun(*lasso).manifest["warnings"] for _ in range(2))
    assert any("did not converge" in warning for warning in first)
    assert (again, fits) == (first, [])


@pytest.mark.parametrize(
    "lines",
    [
        "import strength\nalpha = lambda: strength.ALPHA\n",
        "def alpha():\n    from strength import ALPHA\n    return ALPHA\n",
    ],
)
def test_an_edit_to_a_file_that_the_estimator_imports_is_noticed(rerun, lines):
    Path("mine.py").write_text(lines + MODEL.format("alpha()"))
    scores = []
    for alpha in (1, 9000):
        Path("strength.py").write_text(f"ALPHA = {alpha}\n")
        os.utime("strength.py", (alpha, alpha))  # as if before this process began
        scores.append(rerun("strategies.m.model=mine.py:Mine").table("scores"))
        del sys.modules["strength"]  # as in a new process
        user_code.executed.cache_clear()
    assert not scores[0].equals(scores[1])


@pytest.mark.parametrize("damage", ["cut", "flip", "swap", "pickle"])
def test_a_damaged_entry_is_recomputed(rerun, fits, damage):
    expected = rerun().table("scores")
    paths = sorted(DiskCache().entries())
    contents = [path.read_bytes() for path in paths]
    for index, (path, content) in enumerate(zip(paths, contents, strict=True)):
        if damage == "pickle":
            np.savez(path, scores=np.array([Trap()], object))
        else:
            flipped = content[:1500] + bytes([content[1500] ^ 1]) + content[1501:]
            path.write_bytes(
                {"cut": content[:-40], "flip": flipped, "swap": contents[index - 1]}[damage]
            )
    assert_frame_equal(rerun().table("scores"), expected, check_exact=True)
    assert len(fits) == 3
    assert not Path("sprung").exists()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung").absolute(),)


def test_a_rerun_reuses_the_fits_that_had_finished(rerun, fits, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("netedge.runtime.tasks.CORES", 1)
        fit = fitting._fit

        def interrupted(design, task):
            if len(fits) == 2:
                raise KeyboardInterrupt
            return fit(design, task)

        patch.setattr(fitting, "_fit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            rerun()
    assert not Path("runs").exists()
    rerun()
    assert len(fits) == 1


def test_the_least_recently_used_go_first(monkeypatch):
    monkeypatch.setenv("BT_CACHE_MB", "1")
    cache, keys = DiskCache(), [f"{number:032x}" for number in range(6)]
    for age, key in enumerate(keys):
        cache.put(key, {"values": np.zeros(27_000)})
        os.utime(cache.folder / f"{key}.npz", (age, age))
        assert cache.get(keys[0])
    assert cache.size() <= 1_000_000
    assert [bool(cache.get(key)) for key in keys] == [True, False, False, True, True, True]


def test_bt_cache_shows_and_clears_only_its_own_files(rerun):
    rerun()
    Path("cache/notes.npz").write_text("mine")
    assert json.loads(bt("cache", "--json").out)["entries"] == 4
    assert "0 entries" in bt("cache", "clear").out
    assert [path.name for path in Path("cache").iterdir()] == ["notes.npz"]


@pytest.mark.parametrize(
    ("stage", "work"), [(grids, "A study of 300"), (result, "Trading 8"), (fitting, "Fitting on")]
)
def test_work_that_cannot_fit_is_refused_with_its_estimate(rerun, monkeypatch, stage, work):
    def with_little_memory(*arguments):
        monkeypatch.setenv("BT_MEMORY_GB", "0.001")
        require_memory(*arguments)

    monkeypatch.setattr(stage, "require_memory", with_little_memory)
    with pytest.raises(
        InputError, match=work + r".* needs about [\d.]+ GB of memory, and 0.00 GB is free. \w+"
    ):
        rerun()
