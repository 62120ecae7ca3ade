"""Sizes past which input is refused at once. Each is well above what real work needs."""

CONFIG_BYTES = 1_000_000
CONFIG_VALUES = 200_000
"""Counted with YAML aliases expanded."""
CONFIG_DEPTH = 20
EXTENDS_DEPTH = 20
EXPRESSION_CHARACTERS = 10_000
EXPRESSION_DEPTH = 100
"""Counted with defined features expanded."""
GRID_VARIANTS = 100_000
PANEL_CELLS = 1_000_000_000
"""Bars x symbols."""
