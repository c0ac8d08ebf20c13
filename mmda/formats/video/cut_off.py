"""Whether a file is shorter than it says. FFmpeg takes such an end for the video's own."""

import os
import struct
from typing import BinaryIO

_MATROSKA, _SEGMENT = bytes.fromhex("1a45dfa3"), bytes.fromhex("18538067")
_ASF, _ASF_PROPERTIES = bytes.fromhex("3026b275"), bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def is_cut_off(path: str) -> bool:
    with open(path, "rb") as file:
        size, head = os.fstat(file.fileno()).st_size, file.read(4096)
        if head.startswith(_MATROSKA):
            return _segment_end(head) > size
        if head.startswith(b"FLV"):
            stated = head.partition(b"\0\x08filesize\0")[2][:8]
            return len(stated) == 8 and struct.unpack(">d", stated)[0] > size
        if head.startswith(_ASF):
            return int.from_bytes(head.partition(_ASF_PROPERTIES)[2][24:32], "little") > size
        if head.startswith(b"RIFF"):
            return _riff_is_cut(file, size)
        return head[4:8] in (b"ftyp", b"moov", b"wide") and _mp4_is_cut(file, size)


def _segment_end(head: bytes) -> int:
    """0 for a live recording, which states no length."""
    before, _, rest = head.partition(_SEGMENT)
    width = 9 - int.from_bytes(rest[:1]).bit_length()  # the leading zeros say how many bytes the number has
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(rest[:width]) & unknown
    return 0 if length == unknown else len(before) + len(_SEGMENT) + width + length


def _riff_is_cut(file: BinaryIO, size: int) -> bool:
    end = file.seek(0)
    while (head := file.read(8)).startswith(b"RIFF") and head[4:] != b"\xff" * 4:  # the latter: written to a pipe
        end = file.seek(end + 8 + int.from_bytes(head[4:], "little"))
    return end > size


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    end = file.seek(0)
    while len(head := file.read(16)) >= 8:
        length = int.from_bytes(head[8:] if head[:4] == b"\0\0\0\1" else head[:4])
        if length < 8 or end + length > size:
            return length >= 8 and head[4:8] in (b"mdat", b"moov", b"moof")  # phones append data that is no box
        end = file.seek(end + length)
    return False
