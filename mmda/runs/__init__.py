"""A run's files: their names and versions, and reading and writing them. Importing this loads no torch."""
