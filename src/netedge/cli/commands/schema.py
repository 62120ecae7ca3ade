"""`bt schema`"""

import typer

from netedge.cli import options as opt


def command(json: opt.Json = False) -> None:
    """Print the config's JSON Schema, with which editors check and complete keys."""
    from netedge.config.schema import schema_text

    typer.echo(schema_text(), nl=False)
