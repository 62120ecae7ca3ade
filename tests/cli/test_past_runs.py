import json
import shutil
from pathlib import Path

import pytest

from tests.support import bt, config_of, long_table, random_closes, write_config


@pytest.fixture
def study():
    long_table(close=random_closes(0, 200, 8)).write_parquet("prices.parquet")
    strategies = {"equal": {"portfolio": {"rule": "all"}}, "momentum": {"score": "ret_5d"}}
    return write_config(config_of("prices.parquet", strategies, portfolio={"n": 2}))


def made(*arguments):
    return json.loads(bt(*arguments, "--json").out)


def test_show_prints_what_the_run_printed(study):
    first = bt("run", study).out
    run_id = made("show")["id"]
    later = bt("sweep", study).out
    assert bt("show").out == bt("show", "latest").out == later
    assert bt("show", run_id[:-1]).out == bt("show", Path("runs/study", run_id)).out == first
    assert bt("show", "1999").status == 2


def test_a_report_is_redrawn_from_the_directory_alone(study, monkeypatch):
    bt("run", study, "--out", "out")
    drawn = Path("out/report.html").read_bytes()
    Path("prices.parquet").unlink()
    shutil.move("out", "moved")
    Path("moved/report.html").unlink()
    opened = []
    monkeypatch.setattr("webbrowser.open", lambda address: opened.append(address) or True)
    assert bt("report", "moved", "--open").out.strip() == str(Path("moved/report.html"))
    assert Path("moved/report.html").read_bytes() == drawn
    assert opened == [Path("moved/report.html").resolve().as_uri()]


def test_compare_sets_changes_beside_their_effects(study):
    a = made("run", study)
    b = made("run", study, "--top-n", 4)
    found = made("compare", a["id"], b["id"])
    assert found["config"] == [{"key": "portfolio.n", "a": "2", "b": "4"}]
    assert found["data"] == []
    changes = {(row["row"], row["figure"]): row["change"] for row in found["results"]}
    assert (
        changes["momentum", "sharpe_net"]
        == b["summary"][1]["sharpe_net"] - a["summary"][1]["sharpe_net"]
    )
    assert ("equal", "sharpe_net") not in changes

    long_table(close=random_closes(1, 200, 8)).write_parquet("prices.parquet")
    bt("run", study, "--set", "strategies.equal=null")
    said = bt("compare", a["id"], "latest").said
    assert "content of data.prices" in said
    assert "Only in A: equal." in said


def test_sweeps_compare_row_by_row_and_not_with_runs(study):
    a, b = (made("sweep", study, "--cost-bps", levels)["id"] for levels in ("5,10", "10,20"))
    found = made("compare", a, b)
    assert found["only_a"] == ["equal, cost_bps 5", "momentum, cost_bps 5"]
    assert bt("compare", a, made("run", study)["id"]).status == 2


def test_a_damaged_run_names_the_file(study):
    bt("run", study, "--out", "out")
    for name in ("config.yaml", "verdict.json"):
        path = Path("out", name)
        for damage in (b"", b"{a: [", None):
            path.unlink() if damage is None else path.write_bytes(damage)
            shown = bt("show", "out")
            assert shown.status == 2
            assert f"no readable {name}" in shown.said


def test_a_narrow_terminal_cuts_no_figure(study, monkeypatch):
    def figures(printed):
        rows = (line.split()[1:] for line in printed.splitlines() if line.startswith("momentum  "))
        return [cell for row in rows for cell in row]

    wide = figures(bt("run", study).out)
    monkeypatch.setenv("COLUMNS", "40")
    assert figures(bt("show").out) == wide != []
