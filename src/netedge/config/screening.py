"""What `bt factors` was pointed at, as a config: an experiment, a panel's config, or a panel."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from netedge.config.document import read_document
from netedge.config.experiment import Experiment
from netedge.config.load import Config, Override, load_config
from netedge.core.errors import ConfigError, Key, Problem
from netedge.core.settings import SAMPLE_PREFIX
from netedge.data.readers.frames import is_frame

# An experiment must have strategies and prices. Screening reads no strategy, nor a panel any price.
_NO_STRATEGY = {
    "none": {"portfolio": {"rule": "all", "rebalance": "every_bar", "weighting": "equal"}}
}
_NO_PRICES = {"prices": "none"}

_READ_WITH_A_PANEL: dict[str, set[str] | None] = {
    "name": None,
    "seed": None,
    "label": {"horizon"},
    "features": {"exclude"},
    "evaluation": {
        *("n_splits", "train_size", "val_size", "embargo", "anchor", "max_folds"),
        *("holdout_start", "holdout_end"),
    },
    "scorecard": {"groups"},
    "factors": None,
}


def load_screening(source: Any, overrides: Sequence[Override] = ()) -> Config:
    """`source` is a YAML file, a mapping or an experiment; or else a panel's path or frame."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() in (".yaml", ".yml"):
        has_prices = "data" in read_document(Path(source)).values
    elif isinstance(source, Mapping):
        parent = source.get("extends")
        has_prices = "data" in source or bool(
            parent and "data" in read_document(Path(parent)).values
        )
    elif not (has_prices := isinstance(source, Experiment)):
        source = {"name": _name_of(source), "factors": {"panel": source}}
    has_prices |= any(override.key[0] == "data" for override in overrides)
    filled = [Override(("strategies",), _NO_STRATEGY, "bt factors", replaces=True)]
    if not has_prices:
        filled.append(Override(("data",), _NO_PRICES, "bt factors"))
    config = load_config(source, [*overrides, *filled])
    with config.locating_errors():
        check = _faults_with_prices if has_prices else _faults_with_a_panel
        if problems := list(check(config.experiment)):
            raise ConfigError(*problems)
    return config


def written_out(experiment: Experiment) -> dict[str, Any]:
    """Plain values that load as the same screening."""
    values = experiment.written_out()
    del values["strategies"]
    values["factors"]["models"] = {
        name: model.model_dump(mode="json", exclude_unset=True)
        for name, model in experiment.factors.models.items()
    }
    if not experiment.factors.panel:
        return values
    return {
        name: values[name] if keys is None else {k: v for k, v in values[name].items() if k in keys}
        for name, keys in _READ_WITH_A_PANEL.items()
    }


def _name_of(panel: Any) -> str:
    stem = "" if is_frame(panel) else Path(str(panel).removeprefix(SAMPLE_PREFIX)).stem
    return "".join(c for c in stem if c.isalnum() or c in "-_ ")[:120].strip() or "panel"


def _faults_with_prices(experiment: Experiment) -> Iterator[Problem]:
    cures = {
        "panel": "give either data or factors.panel",
        "target": "with prices, the target is the label; set label.column for one of your own",
        "models": "with prices, make them strategies, and bt run will compare them",
    }
    for key, cure in cures.items():
        if getattr(experiment.factors, key):
            yield Problem(("factors", key), f"this is for a panel without prices: {cure}")


def _faults_with_a_panel(experiment: Experiment) -> Iterator[Problem]:
    if not experiment.factors.panel:
        yield Problem((), "there is nothing to screen: give data.prices or factors.panel")
        return
    unread: list[Key] = []
    for name in sorted(experiment.model_fields_set - {"strategies", "data"}):
        if name not in _READ_WITH_A_PANEL:
            unread.append((name,))
        elif keys := _READ_WITH_A_PANEL[name]:
            unread += [(name, k) for k in sorted(getattr(experiment, name).model_fields_set - keys)]
    for key in unread:
        yield Problem(key, "this needs prices, and would change nothing with factors.panel")
