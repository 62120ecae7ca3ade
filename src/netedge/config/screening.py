"""What `bt factors` was pointed at, as a config: one with prices, one with a panel, or a panel."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from netedge.config.document import Document
from netedge.config.experiment import DEFAULT_SEED, Experiment, FolderName
from netedge.config.judging import Factors, Scorecard
from netedge.config.load import Override, document_of, located
from netedge.config.problems import validate
from netedge.config.research import Research, load_research
from netedge.core.errors import ConfigError, Problem
from netedge.core.settings import SAMPLE_PREFIX, Settings
from netedge.data.readers.frames import is_frame
from netedge.features.settings import Features, Label
from netedge.folds.settings import Evaluation

_READ_WITH_A_PANEL = {
    "label": {"horizon"},
    "features": {"exclude"},
    "evaluation": {
        *("n_splits", "train_size", "val_size", "embargo", "anchor", "max_folds"),
        *("holdout_start", "holdout_end"),
    },
    "scorecard": {"groups"},
}
"""The sections of which a panel reads only some keys."""


class PanelScreening(Settings):
    """The config of a panel: the sections of an experiment that need no prices."""

    name: FolderName = "experiment"
    seed: int = Field(DEFAULT_SEED, ge=0)
    label: Label = Field(default_factory=Label)
    features: Features = Field(default_factory=Features)
    evaluation: Evaluation = Field(default_factory=Evaluation)
    scorecard: Scorecard = Field(default_factory=Scorecard)
    factors: Factors = Field(default_factory=Factors)

    def written_out(self) -> dict[str, Any]:
        """Plain values with the defaults filled in, which load as the same screening."""
        read: dict[str, Any] = dict.fromkeys(type(self).model_fields, True) | _READ_WITH_A_PANEL
        return self.model_dump(mode="json", include=read, exclude_none=True)


type Screening = PanelScreening | Research


def load_screening(source: Any, overrides: Sequence[Override] = ()) -> tuple[Screening, Document]:
    """`source` is a YAML file, a mapping or an experiment; or else a panel's path or frame."""
    is_yaml = isinstance(source, str | Path) and Path(source).suffix.lower() in (".yaml", ".yml")
    if not (is_yaml or isinstance(source, Mapping | Experiment)):
        source = {"name": _name_of(source), "factors": {"panel": source}}
    document = document_of(source, overrides)
    with located(document):
        screening: Screening
        if "data" in document.values:
            screening = load_research(document)
            problems = list(_faults_with_prices(screening.factors))
        else:
            priced = Experiment.model_fields.keys() - PanelScreening.model_fields.keys()
            values = {key: value for key, value in document.values.items() if key not in priced}
            screening = validate(PanelScreening, values)
            problems = list(_faults_with_a_panel(screening, document.values.keys() & priced))
        if problems or document.faults:
            raise ConfigError(*problems)
    return screening, document


def _name_of(panel: Any) -> str:
    stem = "" if is_frame(panel) else Path(str(panel).removeprefix(SAMPLE_PREFIX)).stem
    return "".join(c for c in stem if c.isalnum() or c in "-_ ")[:120].strip() or "panel"


def _faults_with_prices(settings: Factors) -> Iterator[Problem]:
    cures = {
        "panel": "give either data or factors.panel",
        "target": "with prices, the target is the label; set label.column for one of your own",
        "models": "with prices, make them strategies, and bt run will compare them",
    }
    for key, cure in cures.items():
        if getattr(settings, key):
            yield Problem(("factors", key), f"this is for a panel without prices: {cure}")


def _faults_with_a_panel(screening: PanelScreening, other_sections: set[str]) -> Iterator[Problem]:
    if not screening.factors.panel:
        yield Problem((), "there is nothing to screen: give data.prices or factors.panel")
        return
    message = "this needs prices, and would change nothing with factors.panel"
    for name in sorted(other_sections - {"strategies"}):
        yield Problem((name,), message)
    for name, keys in _READ_WITH_A_PANEL.items():
        for key in sorted(getattr(screening, name).model_fields_set - keys):
            yield Problem((name, key), message)
