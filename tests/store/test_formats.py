"""Run directories of every released format still open, whole.

The samples are kept without report.html, which is large and is drawn from the rest. Never write a
sample again.
"""

import shutil
from pathlib import Path

import pytest

import netedge
from netedge.store.manifest import FORMAT_VERSION
from tests.support import bt

FORMATS = Path(__file__).with_name("formats")


def test_the_present_format_has_samples():
    assert (FORMATS / str(FORMAT_VERSION)).is_dir()


@pytest.mark.parametrize(
    "sample", sorted(FORMATS.glob("*/*")), ids=lambda p: "-".join(p.parts[-2:])
)
def test_a_released_run_directory_opens(sample):
    results = netedge.load_run(shutil.copytree(sample, "old"))
    assert all(results.table(file.stem).width for file in sample.glob("*.parquet"))
    main = results.table({"run": "summary"}.get(sample.name, sample.name))
    shown = bt("show", "old")
    assert shown.status == 0
    figure = {"factors": "{ic_mean:.3f}"}.get(sample.name, "{sharpe_net:.2f}")
    judged = main.filter(cost_bps=main["cost_bps"].max()) if sample.name == "sweep" else main
    assert figure.format_map(judged.row(0, named=True)) in shown.out
    assert bt("report", "old").status == 0
    assert 'class="chart"' in results.report.read_text("utf-8")
    assert bt("compare", "old", sample).said.count("No difference") == 3


def test_a_released_run_still_counts_its_trials():
    old = netedge.load_run(FORMATS / "1/run")
    shutil.copytree(old.path, Path("runs", old.manifest["name"], old.manifest["id"]))
    again = netedge.run(old.path / "config.yaml", overrides={"strategies.new.score": "ret_5d"})
    assert again.verdict["earlier_runs"] == 1
    assert again.verdict["n_trials"] == old.verdict["n_trials"] + 1
