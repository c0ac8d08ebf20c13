"""A detector as the files of its home library."""
