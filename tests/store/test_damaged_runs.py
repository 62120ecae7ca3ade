"""A run that was edited or damaged is named, and stops no command that can do without it."""

import json
import shutil
from pathlib import Path

import pytest

import netedge
from netedge.store.runs_folder import RunsFolder
from tests.support import ROOT, backtest, bt, long_table, random_closes


@pytest.fixture
def run():
    source = ROOT / "tests/store/formats/1/run"
    run_id = json.loads((source / "manifest.json").read_text())["id"]
    return shutil.copytree(source, Path("runs/sample", run_id))


def edit(path, change):
    values = json.loads(path.read_text())
    change(values)
    path.write_text(json.dumps(values))


def new_run():
    return backtest(
        long_table(close=random_closes(0, 40, 2)), {"a": {"portfolio": {"rule": "all"}}}
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest.pop("kind"),
        lambda manifest: manifest.pop("simulated"),
        lambda manifest: manifest.update(warnings=None),
        lambda manifest: manifest.update(format_version=99),
        lambda manifest: manifest["record"].update(prior_trials="many"),
        lambda manifest: manifest["record"].update(start=2020),
        lambda manifest: manifest["outcomes"].update(fail=float("nan")),
    ],
)
def test_a_bad_manifest_is_named_however_the_run_is_asked_for(run, change):
    edit(run / "manifest.json", change)
    for name in (run, run.name[:12], "latest"):
        shown = bt("show", name)
        assert shown.status == 2
        assert run.name in shown.err
    listed = bt("runs")
    assert listed.status == 0
    assert run.name in listed.err


def test_a_bad_manifest_does_not_stop_the_next_run(run):
    edit(run / "manifest.json", lambda manifest: manifest.update(record=[]))
    assert new_run().table("summary").height == 1


@pytest.mark.parametrize("command", ["show", "report", "compare"])
@pytest.mark.parametrize(
    "damage",
    [
        lambda run: (run / "summary.parquet").write_bytes(b"PAR1"),
        lambda run: (run / "config.yaml").write_text("- 1"),
    ],
)
def test_a_damaged_file_is_an_error_that_names_the_run(run, command, damage):
    damage(run)
    finished = bt(command, *[run] * (2 if command == "compare" else 1))
    assert finished.status == 2
    assert run.name in finished.err


@pytest.mark.parametrize("command", ["show", "report"])
def test_a_key_that_was_removed_is_an_error_that_names_the_run(run, command):
    edit(run / "verdict.json", lambda verdict: verdict.pop("strategies"))
    finished = bt(command, run)
    assert finished.status == 2
    assert run.name in finished.err


def test_a_number_that_was_changed_is_pointed_out():
    run = new_run()
    netedge.load_run(run.path)
    run.table("summary").with_columns(sharpe_net=3.0).write_parquet(run.path / "summary.parquet")
    with pytest.warns(netedge.StudyWarning, match=r"changed or removed: summary\.parquet\."):
        netedge.load_run(run.path)


def test_a_renamed_run_is_found_by_its_id_and_a_copy_is_listed_once(run):
    renamed = run.rename(run.with_name("the good one"))
    shutil.copytree(renamed, run.with_name("the good one, copied"))
    assert [entry.id for entry in RunsFolder.at().entries()] == [run.name]
    assert RunsFolder.at().find(run.name).path == renamed
