"""`bt init`"""

from pathlib import Path
from typing import Annotated

import typer

from netedge.cli import options as opt
from netedge.cli.commands.check import ReadingSets, ValuesOption


def command(
    recipe: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Write this recipe, such as faber.")
    ] = None,
    list_recipes: Annotated[bool, typer.Option("--list", help="Show the recipes.")] = False,
    prices: Annotated[
        str | None, typer.Option(metavar="PATH", help="Write one config for these prices.")
    ] = None,
    yahoo: Annotated[
        bool,
        typer.Option("--yahoo", help="Have the recipe download its prices from Yahoo."),
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Where that config goes. Default: configs/NAME.yaml."),
    ] = None,
    values: ValuesOption = None,
    sets: ReadingSets = None,
    json: opt.Json = False,
) -> None:
    """Write the example configs into ./configs, one recipe, or a config for your own prices."""
    from shlex import quote

    from netedge.cli.output import print_json, shown_progress
    from netedge.cli.price_options import price_source
    from netedge.core.errors import InputError
    from netedge.core.formats import printable
    from netedge.workflows.init import copy_examples, write_starter
    from netedge.workflows.recipes import write_recipe

    if list_recipes:
        _list_recipes(json)
        return
    if (values or sets) and not prices:
        raise InputError("--values and --set go with --prices PATH.")
    if yahoo and (prices or not recipe):
        raise InputError("--yahoo goes with a recipe's name, in place of --prices.")
    source = price_source(prices, values, sets) if prices else None
    if recipe:
        started = write_recipe(recipe, out, source, yahoo=yahoo)
    elif source:
        with shown_progress() as progress:
            started = write_starter(source, out, progress)
    elif out:
        raise InputError("--out goes with a recipe's name, or with --prices PATH.")
    else:
        started = copy_examples(Path("configs"))
    if json:
        print_json({"config": started.config, "written": started.written, "kept": started.kept})
        return
    for verb, paths in (("Wrote", started.written), ("Kept your", started.kept)):
        for path in paths:
            typer.echo(f"{verb} {printable(path)}")
    config = printable(quote(str(started.config)))
    fetch = f"bt fetch {config}\n      " * yahoo
    typer.echo(f"\nNext: {fetch}bt {started.command} {config}")


def _list_recipes(json: bool) -> None:
    from netedge.cli.output import print_json
    from netedge.workflows.recipes import descriptions

    recipes = descriptions()
    if json:
        print_json({"recipes": [{"name": n, "description": text} for n, text in recipes.items()]})
        return
    width = max(map(len, recipes))
    for name, text in recipes.items():
        typer.echo(f"{name:{width}}  {text}")
    typer.echo("\nNext: bt init NAME  # on simulated prices; add --prices PATH or --yahoo for real")
