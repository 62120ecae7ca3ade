"""The `bt` command."""

import atexit
import gc
import importlib
import io
import os
import signal
import sys
import threading
from typing import Annotated

import typer

from netedge.cli.groups import flattened
from netedge.core.errors import InputError
from netedge.core.version import __version__

app = typer.Typer(
    name="bt",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"netedge {__version__}")
        raise typer.Exit


@app.callback()
def _bt(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """What is left of a signal after trading costs, and after all the tries it took to find it.

    Exit status: 0 done, 1 a check or audit found faults, 2 bad input.
    """


# In the order in which a study needs them. Each is a module of `commands`.
_COMMANDS = (
    *("init", "fetch", "check", "factors", "run", "sweep", "audit", "holdout", "orders"),
    *("runs", "show", "compare", "report", "cache", "schema"),
)

for _name in _COMMANDS:
    _module = importlib.import_module(f"netedge.cli.commands.{_name}")
    app.command(_name)(flattened(_module.command))


def _interrupt(*_: object) -> None:
    """Python would wait for the fits in progress, which may take hours. Tidying takes a moment."""
    deadline = threading.Timer(1, os._exit, [130])
    deadline.daemon = True
    deadline.start()
    raise KeyboardInterrupt


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    # Tasks fill the cores, and BLAS threads would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage. Sweeping them, also at exit, takes 0.2 s a run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a symbol may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (InputError, OSError) as error:  # such as output to a full disk
        from netedge.cli.output import print_error

        print_error(str(error))
        sys.exit(2)
