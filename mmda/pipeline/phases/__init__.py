"""One file a kind of phase."""
