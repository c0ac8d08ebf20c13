"""One module a label format. Each has `find_splits(source)`, which is empty if the format is not there."""
