"""The command line's grammar, which Typer reads from the commands' signatures."""

import importlib
from collections.abc import Iterable
from typing import Annotated

import typer

from netedge.cli.groups import flattened
from netedge.core.version import __version__


def parser_of(commands: Iterable[str]) -> typer.Typer:
    """Each name is a module of `commands`."""
    app = typer.Typer(
        name="bt",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_bt)
    for name in commands:
        module = importlib.import_module(f"netedge.cli.commands.{name}")
        app.command(name)(flattened(module.command))
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"netedge {__version__}")
        raise typer.Exit


def _bt(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """What is left of a signal after trading costs, and after all the tries it took to find it.

    Exit status: 0 done, 1 a check or audit found faults, 2 bad input.
    """
