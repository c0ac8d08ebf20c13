"""Combining settings."""

from collections.abc import Iterator, Mapping
from typing import Any

from mmda.errors import InputError


def merged(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """`over` on top of `base`, as a config inherits. A part with `_delete_`, or of another `type`, replaces."""
    result = dict(base)
    for key, value in over.items():
        if isinstance(value, Mapping):
            value = merged(base[key] if _same_part(base.get(key), value) else {}, value)
        result[key] = value
    result.pop("_delete_", None)
    return result


def _same_part(old: Any, new: Any) -> bool:
    both = isinstance(old, Mapping) and not new.get("_delete_")
    return both and new.get("type", old.get("type")) == old.get("type", new.get("type"))


def look_up(cfg: Any, name: str) -> Any:
    """The setting with this dotted name. In a section that is None, every setting is None."""
    for key in name.split("."):
        if cfg is None:
            break
        if key not in cfg:
            raise InputError(f"A phase refers to {name}, which the config does not have.")
        cfg = cfg[key]
    return cfg


def apply_changes(cfg: Any, changes: Mapping[str, Any]) -> None:
    """Replace the settings with these dotted names, in order. None removes one, if it is there."""
    for name, value in changes.items():
        *parents, key = name.split(".")
        section = cfg
        for parent in parents:
            section = section.get(parent) if section is not None else None
        if value is None:
            (section or {}).pop(key, None)
        elif section is None:
            raise InputError(f"A phase changes {name}, but the config has no {'.'.join(parents)}.")
        else:
            section[key] = value


def nested_dicts(value: Any) -> Iterator[Mapping[str, Any]]:
    if isinstance(value, Mapping):
        yield value
    for item in value.values() if isinstance(value, Mapping) else value if isinstance(value, list | tuple) else ():
        yield from nested_dicts(item)
