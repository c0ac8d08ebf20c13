"""Importing this module registers every part that a config can name."""

import mmda.datasets
import mmda.engine
import mmda.models  # noqa: F401
