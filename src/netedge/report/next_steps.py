"""The commands worth giving after a run."""

import shlex
from collections.abc import Iterator

from netedge.report.strategies import ranked
from netedge.store.run import CONFIG, Run


def next_steps(run: Run, *, details: bool) -> Iterator[tuple[str, str]]:
    """Each command, and what it is for. A pass leads on to an audit, and that to the holdout."""
    kind, config = run.manifest["kind"], str(run.path / CONFIG)
    if kind == "orders":
        return
    if passed := [one.name for one in ranked(run) if one.outcome == "pass"]:
        if kind == "run":
            yield shlex.join(["bt", "audit", config]), "look-ahead?"
        elif kind == "audit" and "holdout_start" in run.config["evaluation"]:
            command = shlex.join(["bt", "holdout", config, "--strategy", passed[0]])
            yield command, "only once"
    yield shlex.join(["bt", "report", str(run.path), "--open"]), "the charts"
    if not details:
        yield shlex.join(["bt", "show", str(run.path), "--details"]), "all figures"
