"""Naming the files and frames that a command did not read."""

import os
from collections.abc import Mapping


def describe_left_out(left_out: dict[str, list[str]]) -> list[str]:
    """One line a reason, with the number of files and the first few."""
    lines = []
    for reason, paths in left_out.items():
        names = [os.path.join(*path.split(os.sep)[-2:]) for path in paths[:3]] + ["..."] * (len(paths) > 3)
        lines.append(f"Left out, {reason}: {len(paths)} ({', '.join(names)})")
    return lines


def describe_videos(videos: Mapping[str, Mapping[str, int]]) -> list[str]:
    """A line on what `mmda.formats.count_frames` returns, if there are videos."""
    taken, frames = (sum(own[key] for own in videos.values()) for key in ("taken", "frames"))
    what = os.path.basename(next(iter(videos))) if len(videos) == 1 else f"{len(videos)} videos"
    return [f"Took {taken} of the {frames} frames of {what}."] if videos else []
