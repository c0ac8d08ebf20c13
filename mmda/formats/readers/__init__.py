"""One module a label format, which turns its files into a draft. Finding the files is `discovery`'s job."""
