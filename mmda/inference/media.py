"""A detector at work on photos and whole videos, with its boxes drawn if asked."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Protocol

import numpy as np

from mmda.formats import Detections, ImageRecord, load_image
from mmda.formats.images.names import frame_path, is_video, split_page, video_of
from mmda.formats.video.decoding import frame_rate, from_start
from mmda.formats.video.opening import open_video
from mmda.formats.video.seeking import frames_at
from mmda.inference.progress_bar import progress_bar
from mmda.report.detections import draw_detections
from mmda.report.drawing import save_drawing
from mmda.report.drawn_video import drawn_video

Keep = Callable[[ImageRecord, Detections], None]


class Detects(Protocol):
    classes: list[str]

    def __call__(self, image: np.ndarray) -> Detections: ...

    def over_files(self, paths: Sequence[str]) -> Iterator[Detections]: ...


def drawn_path(folder: Path, record: ImageRecord) -> Path:
    *folders, name = (part for part in Path(record.name).parts if part not in ("..", "/"))
    return Path(folder, *folders, name + (".mp4" if is_video(record.path) else ".jpg"))  # a.png and a.jpg stay apart


@dataclass
class Search:
    """`keep` takes the boxes of each image and frame, in order."""

    detector: Detects
    keep: Keep
    drawn: Path | None
    shown: Callable[[Detections], Detections]  # the boxes to draw

    def through(self, records: Sequence[ImageRecord]) -> None:
        for (whole, video), group in groupby(records, lambda own: (is_video(own.path), video_of(own.path))):
            if whole:
                for record in group:
                    self._video(record)
            elif video:
                self._frames(video, list(group))
            else:
                self._photos(list(group))

    def _photos(self, records: list[ImageRecord]) -> None:
        for record, found in zip(records, self.detector.over_files([own.path for own in records]), strict=True):
            self.keep(record, found)
            if self.drawn:
                self._save(self.drawn, record, load_image(record.path), found)

    def _frames(self, video: str, records: list[ImageRecord]) -> None:
        """Those that a label file lists."""
        frames = frames_at(video, (split_page(record.path)[1] for record in records))
        for record, frame in zip(progress_bar(records, "Detecting"), frames, strict=True):
            found = self.detector(pixels := frame.pixels())
            self.keep(replace(record, time=frame.time), found)
            if self.drawn:
                self._save(self.drawn, record, pixels, found)

    def _video(self, record: ImageRecord) -> None:
        with open_video(record.path) as video, ExitStack() as stack:
            add = None
            for frame in progress_bar(from_start(video), record.name, "frame", total=video.stream.frames or None):
                found = self.detector(pixels := frame.pixels())
                path, name = (frame_path(own, frame.number) for own in (record.path, record.name))
                width, height = size = frame.layout.upright
                self.keep(replace(record, path=path, name=name, width=width, height=height, time=frame.time), found)
                if self.drawn:
                    add = add or stack.enter_context(
                        drawn_video(drawn_path(self.drawn, record), size, frame_rate(video))
                    )
                    add(np.asarray(draw_detections(pixels, self.shown(found), self.detector.classes, 0)), frame.time)

    def _save(self, folder: Path, record: ImageRecord, pixels: np.ndarray, found: Detections) -> None:
        save_drawing(draw_detections(pixels, self.shown(found), self.detector.classes, 0), drawn_path(folder, record))
