"""Which files are images or videos, and how one page or frame of a file is named."""

import os

# Pillow's raster formats, listed because asking Pillow imports all its plug-ins. Left out: EPS starts Ghostscript, and
# IPTC can wrap it; BUFR, GRIB, HDF5, MPEG and WMF have no decoder; a .pcd file is far more often a point cloud.
SUFFIXES = {
    "JPEG": ".jpg .jpeg .jpe .jfif .mpo",
    "PNG": ".png .apng",
    "TIFF": ".tif .tiff",
    "BMP": ".bmp",
    "WEBP": ".webp",
    "HEIF": ".heic .heif .hif .heics .heifs",
    "AVIF": ".avif .avifs",
    "GIF": ".gif",
    "PPM": ".ppm .pgm .pbm .pnm .pfm",
    "JPEG2000": ".jp2 .j2k .j2c .jpc .jpf .jpx",
    "BLP": ".blp",
    "CUR": ".cur",
    "DCX": ".dcx",
    "DDS": ".dds",
    "DIB": ".dib",
    "FITS": ".fits .fit",
    "FLI": ".fli .flc",
    "FTEX": ".ftc .ftu",
    "GBR": ".gbr",
    "ICNS": ".icns",
    "ICO": ".ico",
    "IM": ".im",
    "MSP": ".msp",
    "PCX": ".pcx",
    "PIXAR": ".pxr",
    "PSD": ".psd",
    "QOI": ".qoi",
    "SGI": ".sgi .rgb .rgba .bw",
    "SPIDER": ".spi",
    "SUN": ".ras",
    "TGA": ".tga .icb .vda .vst",
    "XBM": ".xbm",
    "XPM": ".xpm",
}
FORMAT_OF = {suffix: format for format, suffixes in SUFFIXES.items() for suffix in suffixes.split()}
IMAGE_SUFFIXES = tuple(FORMAT_OF)
VIDEO_SUFFIXES = (
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts"),
    *(".wmv", ".asf", ".flv", ".ogv", ".mxf", ".h264", ".264", ".h265", ".265", ".hevc"),
)
DRAWN_MARK = "mmda drawing"  # the EXIF Software of every picture that mmda draws, and the comment of every video


def is_image(name: str) -> bool:
    """Whether a file's suffix is an image's."""
    return name.lower().endswith(IMAGE_SUFFIXES)


def is_video(name: str) -> bool:
    """Whether a file's suffix is a video's."""
    return name.lower().endswith(VIDEO_SUFFIXES)


def frame_path(path: str, number: int) -> str:
    """The path or name of a frame, for `number` from 0: a.mp4#1, a.mp4#2."""
    return f"{path}#{number + 1}"


def video_of(path: str | os.PathLike[str]) -> str:
    """The video that this path is a frame of, or ""."""
    file = file_of(path)
    return file if file != os.fspath(path) and is_video(file) else ""


def page_path(path: str | os.PathLike[str], page: int) -> str:
    """The path or name of a page, for `page` in `range(header.pages)`: a.tif, a.tif#2, a.tif#3."""
    return f"{os.fspath(path)}#{page + 1}" if page else os.fspath(path)


def split_page(path: str | os.PathLike[str]) -> tuple[str, int]:
    """The arguments that `page_path` or `frame_path` makes this path of."""
    file, _, number = os.fspath(path).rpartition("#")
    if number.isdecimal() and (is_image(file) or is_video(file)) and int(number) > 0:
        return file, int(number) - 1
    return os.fspath(path), 0


def file_of(path: str | os.PathLike[str]) -> str:
    """The file on disk that holds an image, a page or a frame."""
    return split_page(path)[0]
