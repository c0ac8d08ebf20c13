"""Which files are images, and how one page of a file is named."""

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


def is_image(name: str) -> bool:
    """Whether a file's suffix is an image's."""
    return name.lower().endswith(IMAGE_SUFFIXES)


def page_path(path: str | os.PathLike[str], page: int) -> str:
    """The path or name of a page, for `page` in `range(header.pages)`: a.tif, a.tif#2, a.tif#3."""
    return f"{os.fspath(path)}#{page + 1}" if page else os.fspath(path)


def split_page(path: str | os.PathLike[str]) -> tuple[str, int]:
    """The arguments that `page_path` makes this path of."""
    file, _, number = os.fspath(path).rpartition("#")
    if number.isdecimal() and is_image(file) and int(number) > 0:
        return file, int(number) - 1
    return os.fspath(path), 0


def file_of(path: str | os.PathLike[str]) -> str:
    """The file on disk that holds an image or a page."""
    return split_page(path)[0]
