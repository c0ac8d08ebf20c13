"""A YOLO set's class names and split paths: data.yaml, Darknet's obj.data, or a plain list of names."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from mmda.formats import limits
from mmda.formats.discovery.splits import canonical, split_in, split_of
from mmda.formats.discovery.words import LABEL_WORD, has_role
from mmda.formats.files import any_case, peek, read_lines, read_text, scan
from mmda.formats.problems import FileError, listed
from mmda.formats.source import Source

CONFIG_SUFFIXES = (".yaml", ".yml", ".data")
_NAME_LISTS = (".names", "classes.txt", "_darknet.labels")
_MOST_CLASSES = 100_000


@dataclass
class Config:
    file: Path
    names: dict[int, str]
    base: str = ""
    splits: dict[str, list[str]] = field(default_factory=dict)  # image folders, or lists of images
    keypoints: int | None = None  # how many numbers they add to a line, if `kpt_shape` is there
    named: bool = True  # False: only their number is known
    names_file: Path | None = None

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
        return _used(source, _read_config(source.path, strict=True)) if source.files(*CONFIG_SUFFIXES) else None
    files = [Path(file) for file in source.files(*CONFIG_SUFFIXES)]
    for depth in (1, 2):
        if found := _only_config([file for file in files if len(file.parts) == len(source.root.parts) + depth]):
            return _used(source, found)
    return None


def config_near(folders: Iterable[Path], source: Source) -> Config | None:
    """The class names in the label folders or above them. Past the given path they could be another set's."""

    @cache
    def nearest(place: Path) -> Config | None:
        files = [Path(entry.path) for entry in scan(place) if entry.name.lower().endswith(CONFIG_SUFFIXES)]
        if config := _only_config(files) or _list_in(place):
            return _used(source, config)
        inner = source.root in place.parents or has_role(LABEL_WORD, place.name) or split_in(place.name)
        return nearest(place.parent) if inner else None

    first, *others = map(nearest, folders)
    for other in others:
        if (first and first.names) != (other and other.names):
            raise FileError(source.root, "has label folders with different class lists; read one of them")
    return first


def _used(source: Source, config: Config | None) -> Config | None:
    source.used.update(str(file) for file in ((config.file, config.names_file) if config else ()) if file)
    return config


def _list_in(folder: Path) -> Config | None:
    lists = [Path(entry.path) for entry in scan(folder) if entry.name.lower().endswith(_NAME_LISTS)]
    return Config(lists[0], _read_names(lists[0])) if lists else None


def _only_config(files: list[Path]) -> Config | None:
    configs = list(filter(None, map(_read_config, files)))
    configs = [config for config in configs if config.file.stem.lower() in ("data", "dataset")] or configs
    if len({repr((config.file.parent, config.names, config.splits)) for config in configs}) > 1:
        names = listed(str(config.file) for config in configs)
        raise FileError(files[0].parent, f"has several YOLO configs ({names}); give the path of one")
    return configs[0] if configs else None


def _read_config(file: Path, *, strict: bool = False) -> Config | None:
    """None for another program's file."""
    if not strict and not re.search(rb"names|\bnc\W*:", peek(file, limits.YAML_BYTES)):
        return None
    darknet = file.suffix.lower() == ".data"
    if darknet:
        pairs = (line.split("#")[0].partition("=") for _, line in read_lines(file, limits.YAML_BYTES))
        values: Any = {key.strip(): value.strip() for key, _, value in pairs}
    else:
        values = _read_yaml(file)
    # A model's own YAML has `nc` too.
    if not isinstance(values, dict) or not ("names" in values or ("nc" in values and "backbone" not in values)):
        if strict:
            raise FileError(file, "has neither 'names', the list of YOLO classes, nor 'nc', their number")
        return None
    config = Config(file, {}, "".join(_texts(file, values, "path")))
    if "kpt_shape" in values:
        shape = _texts(file, values, "kpt_shape")
        config.keypoints = math.prod(_count(file, text, "kpt_shape") for text in shape) if shape else 0
    for key in values:
        if canonical(key) in ("train", "val", "test") and (entries := _texts(file, values, key)):
            config.splits[canonical(key)] = entries
    names = values.get("names")
    if not names and "nc" in values:
        count = _count(file, "".join(_texts(file, values, "nc")), "nc")
        beside = _list_in(file.parent)
        config.named, config.names_file = beside is not None, beside.file if beside else None
        config.names = beside.names if beside else {number: str(number) for number in range(count)}
    elif darknet:
        places = list(config.resolve("".join(_texts(file, values, "names"))))
        config.names_file = next(filter(Path.is_file, places), places[0])
        config.names = _read_names(config.names_file)
    elif isinstance(names, dict) and all(key.isdecimal() and len(key) < 10 for key in names):
        config.names = {int(key): names[key] for key in sorted(names, key=int)}
    else:
        config.names = dict(enumerate(names if isinstance(names, list) else []))
    if not config.names or not all(name and isinstance(name, str) for name in config.names.values()):
        raise FileError(file, "'names' must be a list of class names, or map each id to a name")
    return config


def _count(file: Path, text: str, key: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 0 < int(text) <= _MOST_CLASSES):
        raise FileError(file, f"'{key}' takes whole numbers from 1 to {_MOST_CLASSES:,}; got '{text[:40]}'")
    return int(text)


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
