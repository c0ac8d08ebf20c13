"""A YOLO set's class names and split paths: data.yaml, Darknet's obj.data, or a plain list of names."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mmda.formats import limits
from mmda.formats.files import any_case, peek, read_lines, read_text, scan
from mmda.formats.layouts import is_inner_folder
from mmda.formats.problems import FileError, listed
from mmda.formats.source import Source
from mmda.formats.splits import canonical, split_in, split_of

_CONFIGS = (".yaml", ".yml", ".data")
_NAME_LISTS = (".names", "classes.txt", "_darknet.labels")


@dataclass
class Config:
    file: Path
    names: dict[int, str]
    base: str = ""
    splits: dict[str, list[str]] = field(default_factory=dict)  # image folders, or lists of images
    keypoints: bool = False

    def resolve(self, entry: str, base: Path | None = None) -> Iterator[Path]:
        """Where a path may lead. Exports keep the paths of another computer, so its endings are tried too."""
        path = Path(entry.replace("\\", "/"))
        if len(path.parts) > limits.FOLDER_DEPTH or "\0" in entry:
            raise FileError(self.file, f"leads to '{entry[:60]}', which is not a usable path")
        here = base or self.file.parent
        written = Path(os.path.normpath((base or here / self.base) / path))
        parts = [part for part in path.parts if part not in ("..", path.anchor)]
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        split = split_of(path)  # valid/images never falls back to images
        moved = [here / ending for ending in endings if not split or split_in(ending)]
        places = [written, *moved] if self.base or path.anchor else [*moved[:1], written, *moved[1:]]
        return map(any_case, places)


def own_config(source: Source) -> Config | None:
    """The config file that the source is or holds, topmost first."""
    if source.path.is_file():
        return _read_config(source.path, strict=True) if source.files(*_CONFIGS) else None
    files = [file for file in source.files(*_CONFIGS) if file.count("/") <= 1]
    for depth in (0, 1):
        if found := _only_config([source.root / file for file in files if file.count("/") == depth]):
            return found
    return None


def config_near(folders: Iterable[Path], root: Path) -> Config | None:
    """The class names in the label folders or above them. Past `root` they could be another set's."""

    @cache
    def nearest(place: Path) -> Config | None:
        files = [Path(entry.path) for entry in scan(place) if entry.name.lower().endswith(_CONFIGS + _NAME_LISTS)]
        if config := _only_config([file for file in files if file.name.lower().endswith(_CONFIGS)]):
            return config
        if lists := [file for file in files if file.name.lower().endswith(_NAME_LISTS)]:
            return Config(lists[0], _read_names(lists[0]))
        return nearest(place.parent) if root in place.parents or is_inner_folder(place.name) else None

    first, *others = map(nearest, folders)
    for other in others:
        if (first and first.names) != (other and other.names):
            raise FileError(root, "has label folders with different class lists; read one of them")
    return first


def _only_config(files: list[Path]) -> Config | None:
    configs = list(filter(None, map(_read_config, files)))
    configs = [config for config in configs if config.file.stem.lower() in ("data", "dataset")] or configs
    if len({repr((config.file.parent, config.names, config.splits)) for config in configs}) > 1:
        names = listed(str(config.file) for config in configs)
        raise FileError(files[0].parent, f"has several YOLO configs ({names}); give the path of one")
    return configs[0] if configs else None


def _read_config(file: Path, *, strict: bool = False) -> Config | None:
    """None for another program's file."""
    if not strict and b"names" not in peek(file, limits.YAML_BYTES):
        return None
    darknet = file.suffix.lower() == ".data"
    if darknet:
        pairs = (line.split("#")[0].partition("=") for _, line in read_lines(file, limits.YAML_BYTES))
        values: Any = {key.strip(): value.strip() for key, _, value in pairs}
    else:
        values = _read_yaml(file)
    if not isinstance(values, dict) or "names" not in values:
        if strict:
            raise FileError(file, "has no 'names', the list of YOLO classes")
        return None
    config = Config(file, {}, "".join(_texts(file, values, "path")), keypoints="kpt_shape" in values)
    for key in values:
        if canonical(key) in ("train", "val", "test") and (entries := _texts(file, values, key)):
            config.splits[canonical(key)] = entries
    names = values["names"]
    if darknet:
        places = list(config.resolve("".join(_texts(file, values, "names"))))
        config.names = _read_names(next(filter(Path.is_file, places), places[0]))
    elif isinstance(names, dict) and all(key.isdecimal() and len(key) < 10 for key in names):
        config.names = dict(sorted((int(key), "".join(_texts(file, names, key))) for key in names))
    else:
        config.names = dict(enumerate(names if isinstance(names, list) else []))
    if not config.names or not all(name and isinstance(name, str) for name in config.names.values()):
        raise FileError(file, "'names' must be a list of class names, or map each id to a name")
    return config


def _texts(file: Path, values: dict[str, Any], key: str) -> list[str]:
    value = values.get(key, [])
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        raise FileError(file, f"'{key}' must be a text or a list of texts")
    return [text for text in texts if text not in ("", "null", "~")]


def _read_names(file: Path) -> dict[int, str]:
    """A name's id is its line, so a blank line between names is ambiguous."""
    lines = [line.strip() for line in read_text(file, limits.YAML_BYTES).rstrip().splitlines()]
    if "" in lines:
        raise FileError(file, "has a blank line, which makes the later classes' ids unclear", lines.index("") + 1)
    return dict(enumerate(lines))


def _read_yaml(file: Path) -> Any:
    import yaml  # slow to import, and only YOLO needs it

    text = read_text(file, limits.YAML_BYTES)
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # builds only text, so a class named `no` stays so
    depth = aliases = 0
    try:
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > limits.YAML_DEPTH or aliases > limits.YAML_ALIASES:
                limit = f"{limits.YAML_DEPTH} levels of nesting or {limits.YAML_ALIASES} aliases"
                raise FileError(file, f"is past the limit of {limit}")
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        reason = getattr(error, "problem", None) or error
        raise FileError(file, f"is not valid YAML: {reason}", mark and mark.line + 1) from None
