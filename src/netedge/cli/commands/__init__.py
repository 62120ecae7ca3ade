"""One module a command. Each imports the work when called, so that `--help` is quick."""
