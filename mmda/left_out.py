"""Naming the files that a command did not read."""

import os


def describe_left_out(left_out: dict[str, list[str]]) -> list[str]:
    """One line a reason, with the number of files and the first few."""
    lines = []
    for reason, paths in left_out.items():
        names = [os.path.join(*path.split(os.sep)[-2:]) for path in paths[:3]] + ["..."] * (len(paths) > 3)
        lines.append(f"Left out, {reason}: {len(paths)} ({', '.join(names)})")
    return lines
