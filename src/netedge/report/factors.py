"""What is said of the factors."""

from collections.abc import Iterable

from netedge.report.blocks import Block
from netedge.store.run import Run


def factors_blocks(run: Run) -> Iterable[Block]:
    return ()
