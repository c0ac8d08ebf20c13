"""What a file is, by its start."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable

from mmda.formats.discovery.words import LABEL_WORD, has_role
from mmda.formats.files import peek
from mmda.formats.readers.csv_columns import find_columns
from mmda.formats.readers.text_rows import fields_of, is_number

# A kind is a format's name, one of these, or "" for a file that holds no labels.
BDD_FRAME = "bdd100k frame"  # the first release's one file an image
EMPTY = "empty"
FOREIGN = "an unknown format"  # it seems to hold boxes, and no reader takes it

SUFFIX_OF = {"voc": ".xml", "yolo": ".txt", "kitti": ".txt", "visdrone": ".txt", "labelme": ".json", BDD_FRAME: ".json"}
WHOLE_SETS = ("coco", "cvat", "csv", "label-studio")  # what labelling tools export as one file
_TEXT = (".json", ".xml", ".txt", ".csv", ".tsv", ".jsonl", ".ndjson", ".odgt", ".manifest")
_BINARY = (".xlsx", ".xls", ".ods", ".mat", ".parquet", ".pkl", ".tfrecord", ".record", ".zip")
_SAMPLE = 20  # files that tell a folder's format
_MOST_SET_FILES = 100  # a folder with more has one file an image or a video
_SIGNS = {
    ".json": {
        "label-studio": rb'(?s)\A[^\[{]*\[\s*\{(?=.*"data"\s*:\s*\{).*"(?:annotations|predictions)"\s*:\s*\[',
        "labelme": rb'(?s)"image(?:Path|Data)"\s*:|"shapes"\s*:\s*\[.*?"shape_type"',
        BDD_FRAME: rb'"frames"\s*:\s*\[\s*\{[^{\[]*"objects"',
        "coco": rb'(?s)\A[^\[{]*\{.*"(?:(?:file_name|category_id)"\s*:|(?:images|licenses)"\s*:\s*\[)',
        "bdd100k": rb'"(?:box2d|timeofday|videoName)"\s*:',
    },
    ".xml": {"cvat": rb"<annotations[\s>/]", "voc": rb"<annotation[\s>/]"},
}
_BOX_WORDS = re.compile(
    rb"(?i)(?<![a-z])(b?box(es)?|bounding.?box\w*|bndbox|x.?min|x1|left|points|polygons?|rect\w*|regions"
    rb"|coordinates|vertices|annotations?|x\W+y\W+w(idth)?)(?![a-z]|.loss)"
)


def kinds_of(files: Iterable[str]) -> dict[str, str]:
    """The kind of each file that may hold labels.

    Files of one image each are judged by a sample of their folder, so that a damaged one is read, and named.
    """
    groups = defaultdict(list)
    for file in files:
        if (lowered := file.lower()).endswith(_TEXT + _BINARY) and "imagesets" not in lowered.rsplit(os.sep, 3)[1:]:
            groups[file.rpartition(os.sep)[0], lowered.rpartition(".")[2]].append(file)
    kinds = {}
    for (_, suffix), members in groups.items():
        whole_sets = suffix != "txt" and len(members) <= _MOST_SET_FILES
        seen: dict[str, str] = {}
        votes: Counter[str] = Counter()
        for file in members:
            seen[file] = kind_of(file)
            votes[seen[file]] += seen[file] != EMPTY
            if not whole_sets and votes.total() >= _SAMPLE:
                break
        ranked = [kind for kind, count in votes.most_common() if count]
        common = next((kind for kind in ranked if kind in SUFFIX_OF), None)
        for file in members:
            own = seen.get(file, ranked[0] if ranked else EMPTY)
            if own in SUFFIX_OF or own in ("", EMPTY, FOREIGN):
                kinds[file] = common or own
            else:
                kinds[file] = own if whole_sets or common else FOREIGN
    return kinds


def kind_of(path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _TEXT:
        return FOREIGN if any(map(suggests_labels, path.split(os.sep)[-2:])) else ""
    start = peek(path)
    # One long mask or description can fill a JSON file's start.
    if kind := _by_sign(suffix, start) or (suffix == ".json" and _by_sign(suffix, start + peek(path, end=True))):
        return kind
    text = start.decode("utf-8-sig", errors="ignore")
    if suffix == ".xml" and text.lstrip().startswith("<View"):  # Label Studio's config names shapes, and holds none
        return ""
    if suffix in (".csv", ".tsv") and find_columns(text):
        return "csv"
    if suffix in (".txt", ".csv", ".tsv") and (kind := _kind_of_rows(text, known=suffix == ".txt")):
        return kind
    return FOREIGN if suffix != ".txt" and _BOX_WORDS.search(start) and re.search(rb"\d", start) else ""


def suggests_labels(name: str) -> bool:
    return has_role(LABEL_WORD, name) or bool(_BOX_WORDS.search(os.fsencode(name)))


def _by_sign(suffix: str, text: bytes) -> str:
    return next((kind for kind, sign in _SIGNS.get(suffix, {}).items() if re.search(sign, text)), "")


def _kind_of_rows(text: str, *, known: bool) -> str:
    lines = [line for line in map(str.strip, text[:16384].splitlines()) if line and line[0] != "#"][:5]
    rows = [fields for fields in map(fields_of, lines) if fields and not fields[0].endswith(":")]  # not calibration
    if known and (votes := Counter(filter(None, map(_kind_of_row, rows)))):  # one damaged row must not decide
        return votes.most_common(1)[0][0]
    # A table's header says better whether its numbers are boxes.
    if any(_mostly_numbers(line) and ": " not in line[:20] for line in lines[: None if known else 1]):
        return FOREIGN
    return "" if lines else EMPTY


def _kind_of_row(fields: list[str]) -> str:
    first, *rest = fields
    if len(rest) < 3 or not all(map(is_number, rest[-3:])):
        return ""
    if len(rest) == 7 and all(map(is_number, fields)):
        whole = [float(field).is_integer() for field in rest]
        # Pixels, where a YOLO box with a keypoint has fractions.
        if all(whole) or (all(whole[-3:]) and max(map(float, rest[1:3])) > 2):
            return "visdrone"
    if len(rest) >= 7 and not is_number(first):
        return "kitti"
    return "yolo" if first.removesuffix(".0").isdecimal() or (len(rest) == 4 and "." not in first) else ""


def _mostly_numbers(line: str) -> bool:
    fields = re.findall(r"[^\s,;()\[\]]+", line)
    return sum(map(is_number, fields)) > max(3, len(fields) / 2)
