"""The files of a run directory that are drawn from its other files."""

from netedge.report.contents import contents
from netedge.report.html.page import write_report
from netedge.report.markdown import markdown
from netedge.store.files import write_text
from netedge.store.run import Run


def write_pages(run: Run) -> None:
    write_text(run.path / "summary.md", markdown(contents(run)))
    write_report(run)
