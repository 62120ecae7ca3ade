"""The files of a run directory that are drawn from its other files."""

from netedge.report.contents import in_order, sections_of
from netedge.report.html.page import page
from netedge.report.markdown import markdown
from netedge.store.files import write_whole
from netedge.store.run import REPORT, Run


def write_pages(run: Run) -> None:
    sections = sections_of(run)
    write_whole(run.path / "summary.md", [markdown(in_order(sections)).encode()])
    write_whole(run.path / REPORT, page(run, sections))
