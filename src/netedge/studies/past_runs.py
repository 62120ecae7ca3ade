"""`bt runs`: what the runs folder holds."""

from typing import Any

from netedge.core.journal import Warn
from netedge.store.record import Record
from netedge.store.runs_folder import Entry, RunsFolder


def past_runs(folder: RunsFolder) -> list[dict[str, Any]]:
    """Latest first, from the manifests alone."""
    return [_described(entry) for entry in folder.entries()]


def _described(entry: Entry) -> dict[str, Any]:
    manifest, study = entry.manifest, entry.manifest.get("study", {})
    return {
        **{key: manifest.get(key) for key in ("id", "name", "kind", "created", "simulated")},
        **{key: study.get(key) for key in ("prices", "start", "end")},
        "outcomes": manifest.get("outcomes", {}),
        "run_dir": str(entry.path),
        "exists": entry.place == entry.path or entry.open() is not None,
    }


def past_trials(folder: RunsFolder, warn: Warn) -> list[dict[str, Any]]:
    """The trials that a repeat of the latest run would count; then likewise for the runs left."""
    record, groups = Record(folder, warn), []
    listed: set[str] = set()
    for entry in reversed(record.entries):
        if entry.id in listed:
            continue
        sharing = record.sharing(record.sample_of(entry))
        listed |= {one.id for one in sharing}
        tally, described = record.tally(sharing), _described(entry)
        groups.append(
            {
                **{key: described[key] for key in ("prices", "simulated", "start", "end")},
                "n_trials": tally.n_trials,
                "prior_trials": tally.prior_trials,
                "runs": len(sharing),
                "holdout_looks": sum(one.manifest["kind"] == "holdout" for one in sharing),
                "trials": tally.trials.drop("order").to_dicts(),
            }
        )
    return groups
