"""Running a finished detector over images, and scoring it."""

import mmda.compat  # noqa: F401
