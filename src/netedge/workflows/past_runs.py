"""`bt runs`: what the runs folder holds."""

from typing import Any

from netedge.core.progress import Warn
from netedge.store.runs_folder import Entry, RunsFolder
from netedge.store.trial_log import TrialLog


def past_runs(folder: RunsFolder) -> list[dict[str, Any]]:
    """Latest first, from the manifests alone."""
    return [_described(entry) for entry in folder.entries()]


def _described(entry: Entry) -> dict[str, Any]:
    manifest = entry.manifest
    screened = {"prices": next(iter(manifest.get("inputs", ())), None)}
    study = manifest.get("study") or screened | manifest.get("screening", {})
    return {
        **{key: manifest.get(key) for key in ("id", "name", "kind", "created", "simulated")},
        **{key: study.get(key) for key in ("prices", "start", "end")},
        "outcomes": manifest.get("outcomes", {}),
        "run_dir": str(entry.path),
        "exists": entry.place == entry.path or entry.open() is not None,
    }


def past_trials(folder: RunsFolder, warn: Warn) -> list[dict[str, Any]]:
    """The trials that a repeat of the latest run would count; then likewise for the runs left."""
    log, groups = TrialLog(folder, warn), []
    listed: set[str] = set()
    # A screening goes with the backtests that count it, if there are any.
    entries = sorted(log.entries, key=lambda entry: entry.manifest["kind"] != "factors")
    for entry in reversed(entries):
        if entry.id in listed:
            continue
        sharing = log.sharing(sample := log.sample_of(entry))
        elsewhere = log.elsewhere(sample, sharing)
        listed |= {one.id for one in sharing}
        trial_count, described = log.trial_count(sharing, elsewhere), _described(entry)
        groups.append(
            {
                **{key: described[key] for key in ("prices", "simulated", "start", "end")},
                "n_trials": trial_count.n_trials,
                "prior_trials": trial_count.prior_trials,
                "runs": len(sharing) + len(elsewhere),
                "holdout_looks": sum(one.manifest["kind"] == "holdout" for one in sharing),
                "trials": trial_count.trials.drop("order").to_dicts(),
            }
        )
    return groups
