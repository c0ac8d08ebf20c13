"""A folder of images and videos with no labels."""

import os
from functools import partial

from mmda.formats.discovery.detect import Found, check_options, is_cityscapes
from mmda.formats.discovery.pairing import Pairing
from mmda.formats.discovery.splits import by_split
from mmda.formats.discovery.videos import find_videos, sampled_frames, warn_of_tracks
from mmda.formats.draft import Draft, Entry, Split
from mmda.formats.images import IMAGE_SUFFIXES, is_video
from mmda.formats.problems import FileError, Problems, listed
from mmda.formats.readers import cityscapes
from mmda.formats.source import Source


def find_images(source: Source, *, by_splits: bool) -> Found:
    """Every image below a folder, as one split or as those that its folders name."""
    if source.format == "cityscapes" or (source.format is None and _is_cityscapes_images(source)):
        check_options(source, "cityscapes")
        return Found(source, "cityscapes", cityscapes.image_splits(source), Pairing(source))
    if not source.path.exists():
        raise FileError(source.path, "does not exist")
    check_options(source, "images")
    if not (paths := source.files(*IMAGE_SUFFIXES) + find_videos(source)):
        unread = [f"{os.path.basename(path)} ({why})" for path, why in source.left_out.items() if is_video(path)]
        raise FileError(source.path, "holds no images or videos" + (f" but {listed(unread, 3)}" if unread else ""))
    groups = by_split(paths, lambda path: os.path.dirname(path[len(source.prefix) :])) if by_splits else {"": paths}
    splits = {name: Split(partial(_list, source, own), own) for name, own in groups.items()}
    return Found(source, "images", splits, Pairing(source))


def _list(source: Source, paths: list[str], problems: Problems) -> Draft:
    file, folder = str(source.path), str(source.root)
    videos = list(filter(is_video, paths))
    warn_of_tracks(videos, problems)
    if not source.whole_videos:
        source.used.update(videos)
        frames = sampled_frames(videos, problems)
        paths = [own for path in paths for own in (frames.get(path, []) if is_video(path) else [path])]
    entries = [Entry(path[len(source.prefix) :], file, labelled=False, folder=folder, path=path) for path in paths]
    for entry in entries if source.images else ():  # the same names, in another folder
        source.used.add(entry.path)
        entry.path = ""
    return Draft(False, entries, whole_videos=source.whole_videos)


def _is_cityscapes_images(source: Source) -> bool:
    # With no fog level, one split's folder is plain images: that is how a user takes every level in it.
    one_split = source.path.parent.name.startswith("leftImg8bit")
    return is_cityscapes(source) and not (one_split and source.fog is None)
