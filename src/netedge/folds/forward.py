"""A backtest's refit schedule, carried on to the panel's last bar."""

from dataclasses import replace

from netedge.data.panel import Panel
from netedge.folds.calendar import Calendar
from netedge.folds.fold import Fold
from netedge.folds.settings import Evaluation
from netedge.folds.walk_forward import DEFAULT_VAL_SIZE, folds_past_holdout, walk_forward


def carried_forward(
    panel: Panel, evaluation: Evaluation, purge: int, first_bar: int
) -> tuple[Fold, ...]:
    """The folds from the backtest's `first_bar` on. `panel` may reach into the holdout."""
    folds = walk_forward(panel, evaluation, purge)
    if folds[-1].test.stop < panel.n_bars:
        if evaluation.anchor == "start":  # whole windows end before the holdout or the data do
            calendar, size = Calendar(panel), evaluation.val_size or DEFAULT_VAL_SIZE
            first = calendar.step(calendar.edge(calendar.first), evaluation.train_size or size, 1)
            end = calendar.step(first, size, len(folds)).moment
            evaluation = evaluation.model_copy(update={"holdout_start": end.item()})
        folds += folds_past_holdout(panel, evaluation, purge)
    cut = (replace(f, test=range(max(f.test.start, first_bar), f.test.stop)) for f in folds)
    return tuple(fold for fold in cut if fold.test)
