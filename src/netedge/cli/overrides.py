"""The command line's changes to a config."""

from netedge.config.load import Override
from netedge.config.variation import split_key

_SHORTCUTS = {
    "prices": "data.prices",
    "cost_bps": "costs.bps",
    "top_n": "portfolio.n",
    "max_symbols": "universe.max_symbols",
    "max_folds": "evaluation.max_folds",
}


def overrides(sets: list[str] | None, **shortcuts: object) -> list[Override]:
    """Options such as `--top-n`, and then `--set`, which can refine them."""
    given = [
        Override(split_key(_SHORTCUTS[name]), value, "--" + name.replace("_", "-"), replaces=True)
        for name, value in shortcuts.items()
        if value is not None
    ]
    return [*given, *map(Override.parse, sets or ())]
