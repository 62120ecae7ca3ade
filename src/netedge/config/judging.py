"""The `scorecard` and `factors` sections of the config."""

from netedge.core.settings import Settings


class Scorecard(Settings):
    """How each strategy is judged beyond the summary."""


class Factors(Settings):
    """How `bt factors` screens features."""
