"""`python -m netedge` is `bt`."""

from netedge.cli.app import main

main()
