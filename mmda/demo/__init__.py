"""A run that needs no dataset: `python -m mmda.demo`."""
