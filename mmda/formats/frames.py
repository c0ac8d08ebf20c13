"""Each image's upright size, and whether its labels were drawn before or after EXIF rotation."""

from typing import NamedTuple

from mmda.formats.draft import Draft
from mmda.formats.images import Header, file_of, is_video, read_header
from mmda.formats.problems import FileError, Problems
from mmda.formats.progress import progress


class Frame(NamedTuple):
    width: int
    height: int
    turn: int = 1  # the orientation that the labels still need


def measure(draft: Draft, problems: Problems) -> tuple[list[Frame | None], dict[int, Header]]:
    """One frame an entry, or None where its size cannot be known; and the headers of drawings and of stacks."""
    frames: list[Frame | None] = []
    unusual: dict[int, Header] = {}
    unclear: list[tuple[int, Header]] = []
    on_stored: set[bool] = set()
    paged = {file for entry in draft.entries if "#" in entry.path and (file := file_of(entry.path)) != entry.path}
    for index, entry in enumerate(progress(draft.entries, "Reading image sizes")):
        frames.append(Frame(*entry.size) if entry.size else None)
        if not entry.path:
            continue
        if draft.whole_videos and is_video(entry.path):
            frames[-1] = Frame(0, 0)
            continue
        try:
            header = read_header(entry.path)
        except FileError as error:
            problems.error(error.file, error.reason)
            continue
        frames[-1] = Frame(*header.upright)
        if header.drawn or (header.pages > 1 and file_of(entry.path) not in paged):
            unusual[index] = header
        if entry.size not in (None, header.stored, header.upright):
            stated, real = ("{}x{}".format(*size) for size in (entry.size or (), header.upright))
            draft.image_error(problems, entry, f"the labels are for a {stated} image, but {entry.path} is {real}")
        elif header.orientation != 1:
            if entry.size is None or header.stored == header.upright:
                unclear.append((index, header))
                continue
            on_stored.add(entry.size == header.stored)
            if entry.size == header.stored:
                frames[-1] = Frame(*header.upright, header.orientation)
    # A half turn or a square leaves the size as it is, so go by how the set's other images were labelled.
    stored = on_stored == {True}
    for index, header in unclear:
        frames[index] = Frame(*header.upright, header.orientation if stored else 1)
    if draft.names and len(on_stored) != 1:
        reason = "has an EXIF rotation; its labels are taken to be on the upright image"
        problems.warn_of_each(unclear, lambda item: (draft.entries[item[0]].path, reason, None))
    return frames, unusual
