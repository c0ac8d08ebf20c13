"""Importing this module registers every part that a config can name."""

import mmda.datasets
import mmda.engine
import mmda.labellers
import mmda.models
import mmda.pipeline  # noqa: F401
