"""Where mmda keeps what it can work out again."""

import os
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The cache folder. It may not exist yet, and may not be writable."""
    return Path(os.environ.get("MMDA_CACHE_DIR") or platformdirs.user_cache_dir("mmda")).expanduser()
