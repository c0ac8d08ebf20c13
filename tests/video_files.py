"""Videos made from known frames, and OpenCV's reading of them."""

from fractions import Fraction

import av
import cv2
import numpy as np


def scene(seed, size=(96, 64)):
    coarse = np.random.default_rng(seed).integers(30, 226, (size[1] // 8, size[0] // 8, 3), dtype=np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


def pan(count, seed=0, size=(96, 64), step=3):
    wide = scene(seed, (size[0] + step * count, size[1]))
    return [wide[:, step * n : step * n + size[0]].copy() for n in range(count)]


def write_video(path, frames, codec="libx264", pixels="yuv420p", *, times=None, turn=None, muxer=None, **options):
    """25 frames a second, unless `times` gives each one's milliseconds. `turn`: degrees anticlockwise, and a mirror."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=muxer or {}) as container:
        stream = container.add_stream(codec, 25, {key.replace("_", "-"): str(own) for key, own in options.items()})
        coder = stream.codec_context
        coder.pix_fmt, coder.thread_count, coder.time_base = pixels, 1, Fraction(1, 1000 if times else 25)
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        for number, image in enumerate(frames):
            if not number:
                coder.height, coder.width = image.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(image), format="rgb24")
            frame.pts, frame.time_base = times[number] if times else number, coder.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def opencv_frames(path):
    """The RGB frames, and their times in seconds."""
    capture, frames, times = cv2.VideoCapture(str(path)), [], []
    while (read := capture.read())[0]:
        frames.append(read[1][..., ::-1])
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    return frames, times


def gap(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(int) - second).mean()
