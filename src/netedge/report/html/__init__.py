"""`report.html`: one file that opens offline, drawn from a run directory alone."""
