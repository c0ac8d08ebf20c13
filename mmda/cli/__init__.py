"""The `mmda` command: a thin layer over `mmda.apis`."""
