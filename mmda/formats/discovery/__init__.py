"""Finding files: what each one is, which image it labels, which split it is in, and why any is left out."""
