"""`bt compare`"""

from typing import Annotated

from typer import Argument

from netedge.cli import options as opt


def command(
    a: Annotated[str, Argument(metavar="A", help="A path, an id's prefix, or latest.")],
    b: Annotated[str, Argument(metavar="B", help="The same.")],
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Show what differs in two runs' config and data, beside what differs in their results."""
    from netedge.cli.output import print_blocks, print_json
    from netedge.cli.past_run import past_run
    from netedge.report.compare import compare, comparison_blocks
    from netedge.store.run import reading

    runs = past_run(a, runs_dir), past_run(b, runs_dir)
    with reading(*runs):
        found = compare(*runs)
        if json:
            tables = {
                name: getattr(found, name).to_dicts() for name in ("config", "data", "results")
            }
            only = {"only_a": found.only_a, "only_b": found.only_b}
            print_json({"a": found.a.path, "b": found.b.path, **tables, **only})
        else:
            print_blocks(comparison_blocks(found))
