"""Drawn frames, saved as a video that is never taken for the user's."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np

from mmda.errors import InputError
from mmda.formats.files import replacing
from mmda.formats.images.names import DRAWN_MARK
from mmda.formats.video.opening import is_drawn_file

_TICK = Fraction(1, 90_000)  # divides the usual frame rates


def refuse_undrawn(path: Path) -> None:
    if os.path.lexists(path) and not (path.is_file() and is_drawn_file(str(path))):
        raise InputError(f"{path} exists, and mmda did not draw it. Move it, or draw into another folder.")


@contextmanager
def drawn_video(path: Path, size: tuple[int, int], rate: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Gives a function that adds an RGB frame at a time in seconds. The frames so far are saved after an error too."""
    import av  # slow to import, and most sets have no video

    refuse_undrawn(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    stopped: BaseException | None = None
    with replacing(path) as file, av.open(file, "w", format="mp4") as container:
        container.metadata["comment"] = DRAWN_MARK
        options = {"preset": "veryfast", "crf": "20"}
        stream = container.add_stream("libx264", Fraction(rate).limit_denominator(1001), options)
        coder, last = stream.codec_context, -1
        coder.width, coder.height = (side + side % 2 for side in size)  # players need 4:2:0, and that even sides
        coder.pix_fmt, coder.time_base = "yuv420p", _TICK
        coder.colorspace = 6  # BT.601, which the conversion uses. Untagged, a player guesses by the size

        def add(pixels: np.ndarray, time: float) -> None:
            nonlocal last
            padded = np.pad(pixels, ((0, size[1] % 2), (0, size[0] % 2), (0, 0)), mode="edge")
            frame = av.VideoFrame.from_ndarray(padded, format="rgb24")
            last = max(last + 1, round(time / _TICK))
            frame.pts, frame.time_base = last, _TICK
            container.mux(stream.encode(frame))

        try:
            yield add
        except (InputError, KeyboardInterrupt) as error:
            if last < 0:
                raise
            stopped = error
        container.mux(stream.encode(None))
    if stopped:
        raise stopped
