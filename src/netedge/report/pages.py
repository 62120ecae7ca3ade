"""The files of a run directory that are drawn from its other files."""

from netedge.report.assumptions import scope, title
from netedge.report.contents import in_detail, sections_of
from netedge.report.html.page import page
from netedge.report.markdown import markdown
from netedge.report.strategies import ranked
from netedge.store.files import write_whole
from netedge.store.run import REPORT, Run


def write_pages(run: Run) -> None:
    sections, manifest = sections_of(run), run.manifest
    write_whole(run.path / "summary.md", [markdown(in_detail(sections)).encode()])
    footer = (
        f"netedge {manifest['versions']['netedge']}, run {manifest['id']}, "
        f"made {manifest['created']}"
    )
    legend = {one.name: (one.colour, one.tag) for one in ranked(run)}
    write_whole(run.path / REPORT, [page(title(run), scope(run), sections, footer, legend)])
