"""What is said of the scorecard."""

from collections.abc import Iterable

from netedge.report.blocks import Block
from netedge.store.run import Run


def scorecard_blocks(run: Run) -> Iterable[Block]:
    return ()
