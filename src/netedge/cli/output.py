"""Results go to stdout; progress, warnings and errors go to stderr."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.text import Text
from typer import Exit

from netedge.core.formats import printable
from netedge.core.progress import DOUBT, Progress

if TYPE_CHECKING:
    from rich.progress import Progress as LiveBars

    from netedge.report.blocks import Block
    from netedge.store.run import Run


def print_note(label: str, style: str, message: str, console: Console | None = None) -> None:
    # Not wrapped, so that a path or a key can be copied and searched for.
    text = Text.assemble((label, style), printable(message))
    (console or Console(stderr=True)).print(text, soft_wrap=True)


def print_error(message: str) -> None:
    print_note("Error: ", "bold red", message)


def print_warning(message: str, console: Console | None = None) -> None:
    if not message.startswith(DOUBT):
        print_note("Warning: ", "yellow", message, console)


def print_blocks(blocks: Iterable[Block]) -> None:
    from netedge.report.terminal import draw

    draw(blocks, Console(highlight=False))


def print_json(values: Any) -> None:
    print(json.dumps(values, indent=2, default=str, allow_nan=False))


def print_run(run: Run, *, as_json: bool, details: bool = False) -> None:
    if as_json:
        from netedge.store.run import CSV_TABLES

        verdict = {"verdict": run.verdict} if run.verdict else {}
        names = filter(run.has, (*CSV_TABLES, "paths", "overfitting", "findings", "looks"))
        tables = {name: run.table(name).to_dicts() for name in names}
        print_json({"run_dir": str(run.path), **run.manifest, **tables, **verdict})
        return
    from netedge.report.contents import contents
    from netedge.report.next_steps import next_steps
    from netedge.report.terminal import within_a_screen

    blocks, steps = contents(run, details=details), list(next_steps(run, details=details))
    print_blocks(blocks if details else within_a_screen(blocks, taken=2 + len(steps)))
    print_saved(run.path)
    console = Console(highlight=False)
    for place, (command, purpose) in enumerate(steps):
        print_note("      " if place else "Next: ", "bold", f"{command}  # {purpose}", console)


def print_saved(path: Path) -> None:
    print_note("\nSaved in ", "", str(path), Console(highlight=False))


def open_page(path: Path) -> None:
    import webbrowser

    if not webbrowser.open(path.resolve().as_uri()):
        print_warning("No browser was found; open that file yourself.")


def exit_on(shortfalls: list[str]) -> None:
    """Exit 1 if there are any."""
    for shortfall in shortfalls:
        print_note("Failed: ", "bold red", shortfall)
    if shortfalls:
        raise Exit(1)


class _ShownProgress(Progress):
    """A live bar for each stage on a terminal; elsewhere, a line for each."""

    def __init__(self, console: Console, bars: LiveBars | None) -> None:
        super().__init__()
        self._console, self._bars = console, bars

    def on_stage(self, name: str) -> None:
        if self._bars:
            self.on_progress(1, 1)
            self._bars.add_task(name, total=None)
        elif name not in self.seconds:
            print_note("", "", f"{name}...", self._console)

    def on_progress(self, done: int, total: int) -> None:
        if self._bars and self._bars.task_ids:
            self._bars.update(self._bars.task_ids[-1], completed=done, total=total)

    def on_warning(self, message: str) -> None:
        print_warning(message, self._console)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield _ShownProgress(console, None)
        return
    from rich.progress import BarColumn, SpinnerColumn, TextColumn, TimeElapsedColumn
    from rich.progress import Progress as LiveBars

    columns = SpinnerColumn(), TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
    with LiveBars(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        yield _ShownProgress(console, bars)
