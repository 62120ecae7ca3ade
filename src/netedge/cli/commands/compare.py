"""`bt compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from netedge.cli import options as opt


def command(
    a: Annotated[str, Argument(metavar="A", help="A path, an id's prefix, or latest.")],
    b: Annotated[str, Argument(metavar="B", help="The same.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the page here, and not in the runs folder."),
    ] = None,
    open_: opt.Open = False,
    runs_dir: opt.RunsDir = None,
    json: opt.Json = False,
) -> None:
    """Show what differs in two runs' config and data, beside what differs in their results."""
    from netedge.cli.output import open_page, print_blocks, print_json, print_saved, print_warning
    from netedge.cli.past_run import past_run
    from netedge.core.errors import InputError
    from netedge.report.compare import compare, comparison_blocks
    from netedge.report.compare_page import comparison_page
    from netedge.store.files import write_whole
    from netedge.store.run import reading
    from netedge.store.runs_folder import RunsFolder, writing

    if out and out.suffix != ".html":
        raise InputError(f"--out {out}: expected a file's name that ends in .html.")
    runs = past_run(a, runs_dir), past_run(b, runs_dir)
    with reading(*runs):
        found = compare(*runs)
        name = "_".join(Path(run.manifest["id"]).name for run in runs)
        path = out or RunsFolder.at(runs_dir).root / "comparisons" / f"{name}.html"
        page = comparison_page(found)
        blocks = list(comparison_blocks(found))
    saved = None
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, [page])
        saved = path
    except InputError as error:
        if out:
            raise
        print_warning(f"{error} For the page, give --out FILE.")  # runs may be read-only
    if json:
        tables = {name: getattr(found, name).to_dicts() for name in ("config", "data", "results")}
        only = {"only_a": found.only_a, "only_b": found.only_b}
        print_json({"a": found.a.path, "b": found.b.path, "page": saved, **tables, **only})
    else:
        print_blocks(blocks)
    if saved and not json:
        print_saved(saved)
    if saved and open_:
        open_page(saved)
