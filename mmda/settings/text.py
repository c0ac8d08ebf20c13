"""Configs as plain data, and as text that reads back to the same data."""

import keyword
import os
from pprint import pformat
from typing import Any

from mmengine.config import Config

from mmda.errors import InputError


def plain(value: Any) -> Any:
    """Nested dicts, lists, tuples and scalars, without MMEngine's classes."""
    if isinstance(value, Config):
        return plain(value.to_dict())
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items() if key != "_scope_"}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(plain(item) for item in value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise InputError(f"A config may hold only plain data, not {value!r}. Name a registered class by a string.")


def config_text(cfg: Config) -> str:
    settings = plain(cfg)
    if bad := [key for key in settings if not key.isidentifier() or keyword.iskeyword(key)]:
        raise InputError(f"{bad[0]!r} is not a valid name for a setting.")
    text = "".join(f"{key} = {pformat(value, width=100, sort_dicts=False)}\n" for key, value in settings.items())
    # Doubled braces occur only inside strings, where MMEngine would expand them as templates.
    return text.replace("{{", "{\\x7b")
