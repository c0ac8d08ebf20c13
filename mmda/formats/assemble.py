"""From a reader's draft to checked records."""

import os
from dataclasses import replace

import numpy as np

from mmda.formats.boxes import clean
from mmda.formats.classes import tidy
from mmda.formats.discovery.account import NO_LABELS
from mmda.formats.discovery.detect import Found
from mmda.formats.discovery.own_files import DRAWN, unmarked_drawings
from mmda.formats.draft import Draft, Entry
from mmda.formats.files import common_prefix
from mmda.formats.frames import measure
from mmda.formats.images import Header, file_of, page_path, read_header
from mmda.formats.orientation import upright_boxes
from mmda.formats.problems import FileError, Problems
from mmda.formats.records import ANY_CLASS, ImageRecord, LabelSet
from mmda.formats.source import Source


def assemble(draft: Draft, found: Found, problems: Problems, *, need_images: bool = True) -> LabelSet:
    source = found.source
    found.pairing.locate(draft, problems, required=need_images)
    source.used.update(entry.file for entry in draft.entries if entry.labelled)
    source.used.update(
        os.path.normpath(p) if ".." in p else file_of(p) if "#" in p else p for e in draft.entries if (p := e.path)
    )
    # A picture that mmda drew is read only if the labels, or the user, name it.
    unnamed = {i: e for i, e in enumerate(draft.entries) if not e.labelled and e.path not in ("", str(source.path))}
    drawn = unmarked_drawings([entry.path for entry in unnamed.values()])
    for entry in unnamed.values():
        if entry.path in drawn or source.partial:
            _set_aside(source, entry, DRAWN if entry.path in drawn else NO_LABELS)
    frames, unusual = measure(draft, problems)
    for index in [index for index, header in unusual.items() if header.drawn and index in unnamed]:
        drawn.add(unnamed[index].path)
        _set_aside(source, unnamed[index], DRAWN)
        frames[index] = None

    used = set(draft.names)
    declared = sorted(map(tidy, filter(None, used))) if draft.classes is None else map(tidy, draft.classes)
    classes = {name: i for i, name in enumerate(dict.fromkeys(declared))}
    index_of = {name: classes[tidy(name)] if name else ANY_CLASS for name in used}
    labels = np.array([index_of[name] for name in draft.names], dtype=np.int64)
    owners = np.array(draft.owners, dtype=np.int64)
    boxes, keep, changes = clean(draft, owners, labels, frames, problems)
    order = np.flatnonzero(keep)
    order = order[np.argsort(owners[order], kind="stable")]
    boxes, labels, crowd = boxes[order], labels[order], np.array(draft.crowd, dtype=bool)[order]
    scores = np.array(draft.scores, dtype=np.float64)[order]
    scored = not np.isnan(scores).all()
    bounds = np.searchsorted(owners[order], np.arange(len(frames) + 1)).tolist()

    root = common_prefix({entry.folder for entry in draft.entries if entry.path})
    records = []
    for i, (entry, frame) in enumerate(zip(draft.entries, frames, strict=True)):
        if frame is not None:
            own = slice(bounds[i], bounds[i + 1])
            width, height, turn = frame
            name = entry.path.removeprefix(root).replace(os.sep, "/") or entry.name.replace("\\", "/")
            corners = boxes[own] if turn == 1 else upright_boxes(boxes[own], turn, width, height)
            columns = corners, labels[own], crowd[own], entry.id, scores[own] if scored else None
            records.append(ImageRecord(entry.path, name, width, height, *columns))
            if i in unusual:
                records += _further_pages(records[-1], unusual[i], draft, entry, problems)
    if not records and not problems.found:
        raise FileError(source.path, "holds no images but those that mmda drew" if drawn else "has no labelled images")

    empty = [entry.path for entry in draft.entries if not entry.labelled and entry.path and draft.with_boxes]
    found.unlabelled.update(empty)
    problems.warn_of_each(empty, lambda path: (path, "has no label file, and is taken to hold no objects", None))
    changes |= {"images_without_label_file": len(empty)} if empty else {}
    return LabelSet(found.format, list(classes), records, changes, category_ids=draft.category_ids)


def _set_aside(source: Source, entry: Entry, reason: str) -> None:
    source.used.discard(entry.path)
    source.left_out[entry.path], entry.path = reason, ""


def _further_pages(
    first: ImageRecord, header: Header, draft: Draft, entry: Entry, problems: Problems
) -> list[ImageRecord]:
    if header.pages > 1 and len(first.boxes):
        reason = f"{first.path} has {header.pages} pages, and the labels do not say which they are for"
        draft.image_error(problems, entry, f"{reason}; save each page as an image, or name them as {first.name}#2")
        return []
    records = []
    for page in range(1, header.pages):
        with problems.caught():
            path = page_path(first.path, page)
            width, height = read_header(path).upright
            records.append(replace(first, path=path, name=page_path(first.name, page), width=width, height=height))
    return records
