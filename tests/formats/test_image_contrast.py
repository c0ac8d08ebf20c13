import cv2
import numpy as np
import pytest
from formats.image_files import scene, write_tiff
from PIL import Image

from mmda.errors import InputError
from mmda.formats import load_image
from mmda.formats.images import decoding_errors, page_path, read_header, to_rgb8
from mmda.formats.orientation import upright_pixels

RAMP = np.tile(np.arange(256), (40, 1))  # what each deep image below must come back as
COLOURS = np.dstack([RAMP, RAMP[:, ::-1], RAMP // 2])


def deep(levels, black, white, dtype):
    values = black + levels / 255 * (white - black)
    return (values if np.dtype(dtype).kind == "f" else values.round()).astype(dtype)


@pytest.mark.parametrize("layout", [{}, {"deflate": True}, {"order": ">"}, {"order": ">", "deflate": True}])
@pytest.mark.parametrize("levels", [RAMP, COLOURS], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("black", "white", "dtype"),
    [
        (29315, 31015, "u2"),
        (0, 4095, "u2"),
        (0, 65535, "u2"),
        (0, 4e9, "u4"),
        (-128, 127, "i1"),
        (-1000, 3000, "i2"),
        (2e9, 2e9 + 255, "i4"),
        (0, 1.01, "f4"),
        (-30, -5, "f4"),
        (-3e38, 3e38, "f4"),
        (1e-9, 2e-9, "f8"),
    ],
)
def test_deep_tiffs_get_full_contrast(tmp_path, black, white, dtype, levels, layout):
    path = write_tiff(tmp_path / "a.tif", [RAMP.T.astype("u1"), deep(levels, black, white, dtype)], **layout)
    assert read_header(page_path(path, 1)).upright == (256, 40)
    np.testing.assert_array_equal(load_image(page_path(path, 1)), to_rgb8(levels.astype("u1")))


@pytest.mark.parametrize("photometric", [1, 2], ids=["bands", "rgb"])
@pytest.mark.parametrize(("channels", "planar"), [(3, False), (4, False), (3, True), (5, True)])
def test_the_first_three_channels_are_shown(tmp_path, channels, planar, photometric):
    bands = deep(np.dstack([COLOURS, RAMP, RAMP])[..., :channels], 0, 4095, "u2")
    path = write_tiff(tmp_path / "a.tif", [bands], {0: {262: photometric}}, planar=planar, deflate=True)
    np.testing.assert_array_equal(load_image(path), COLOURS)


def test_two_interleaved_channels_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"a\.tif: .* 2 interleaved channels"):
        load_image(write_tiff(tmp_path / "a.tif", [COLOURS[..., :2].astype("u2")]))


def test_fits_integers_are_signed(tmp_path):
    cards = ["SIMPLE  = T", "BITPIX  = 16", "NAXIS   = 2", "NAXIS1  = 256", "NAXIS2  = 40", "END"]
    header = "".join(card.ljust(80) for card in cards).ljust(2880).encode()
    (tmp_path / "a.fits").write_bytes(header + deep(RAMP, -1000, 3000, ">i2").tobytes())
    np.testing.assert_array_equal(load_image(tmp_path / "a.fits")[..., 0], RAMP)


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm", "jp2"])
@pytest.mark.parametrize("levels", [RAMP, COLOURS], ids=["grey", "colour"])
def test_twelve_bits_in_sixteen(tmp_path, suffix, levels):
    path = str(tmp_path / f"a.{suffix}")
    options = [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000] if suffix == "jp2" else []
    cv2.imwrite(path, deep(np.atleast_3d(levels)[..., ::-1], 0, 4095, "u2"), options)
    np.testing.assert_array_equal(load_image(path), to_rgb8(levels.astype("u1")))


def test_deep_alpha_is_dropped_and_truncation_named(tmp_path):
    path = tmp_path / "a.png"
    cv2.imwrite(str(path), np.dstack([deep(COLOURS[..., ::-1], 0, 4095, "u2"), np.full(RAMP.shape, 65535, "u2")]))
    np.testing.assert_array_equal(load_image(path), COLOURS)
    path.write_bytes(path.read_bytes()[:-100])
    assert [error.file for error in decoding_errors([str(path)])] == [str(path)]


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("levels", [RAMP, COLOURS], ids=["grey", "colour"])
def test_deep_images_load_upright(tmp_path, orientation, levels):
    path = write_tiff(tmp_path / "a.tif", [deep(levels, 0, 4095, "u2")], {0: {274: orientation}})
    expected = upright_pixels(to_rgb8(levels.astype("u1")), orientation)
    assert read_header(path).upright == expected.shape[1::-1]
    np.testing.assert_array_equal(load_image(path), expected)


@pytest.mark.parametrize("dtype", ["u2", "f4", "f8"])
def test_zero_may_be_white(tmp_path, dtype):
    path = write_tiff(tmp_path / "a.tif", [deep(RAMP, 0, 4095, dtype)], {0: {262: 0}})
    np.testing.assert_array_equal(load_image(path)[..., 0], 255 - RAMP)


@pytest.mark.parametrize(
    ("where", "value", "shown"),
    [
        (np.s_[5, 100], 65535, 255),
        (np.s_[5, 100], 0, 0),
        (np.s_[5:7, 100:102], 65535, 255),
        (np.s_[:, 100], 65535, 255),
        (np.s_[::7, ::19], 65535, 255),
        (np.s_[:12], 0, 0),
        (np.s_[:12], -9999, 0),
        (np.s_[:30], np.nan, 0),
        (np.s_[:30], np.inf, 255),
        (np.s_[:30], -np.inf, 0),
    ],
)
def test_outliers_cost_no_contrast(where, value, shown):
    frame, expected = deep(RAMP, 29315, 31015, "u2" if 0 <= value <= 65535 else "f4"), RAMP.copy()
    frame[where], expected[where] = value, shown
    np.testing.assert_array_equal(to_rgb8(frame)[..., 0], expected)


@pytest.mark.parametrize("noise", [0, 5])
def test_a_small_person_keeps_its_contrast(tmp_path, noise):
    frame = np.random.default_rng(0).normal(29315, noise, (512, 640))
    frame[100:110, 50:58], frame[110:120, 50:58], frame[7, 7] = 31015, 30165, 65535  # a face, a coat, a stuck pixel
    Image.fromarray(frame.astype("u2")).save(tmp_path / "a.png")
    pixels = load_image(tmp_path / "a.png")[..., 0]
    np.testing.assert_allclose([pixels[105, 54], pixels[115, 54], pixels[200:].max()], [255, 128, 4], atol=4)


def test_flat_images():
    assert not to_rgb8(np.full((4, 4), 700, "u2")).any()
    assert not to_rgb8(np.full((4, 4), np.nan)).any()
    stars = np.zeros((50, 50), "u2")
    stars[3, 3], stars[9, 9] = 1000, 200
    assert to_rgb8(stars)[[0, 9, 3], [0, 9, 3], 0].tolist() == [0, 51, 255]


def test_arrays():
    dim = scene() // 8
    np.testing.assert_array_equal(to_rgb8(dim), dim)
    np.testing.assert_array_equal(to_rgb8(np.dstack([dim, dim[..., 0]])), dim)
    assert to_rgb8(np.array([[True, False]])).tolist() == [[[255] * 3, [0] * 3]]
    for bad in (np.zeros(3), np.zeros((0, 4)), np.zeros((3, 8, 8)), np.zeros((2, 2), complex)):
        with pytest.raises(InputError, match="An image must be"):
            to_rgb8(bad)


@pytest.mark.parametrize("seed", range(30))
def test_stretching_keeps_order_and_ignores_units(seed):
    rng = np.random.default_rng(seed)
    values = (rng.standard_t(seed % 5 + 1, rng.integers(2, 40, 2)) * 100).clip(-3e4, 3e4).round() + 32768
    levels = to_rgb8(values.astype("u2"))[..., 0]
    assert (levels.min(), levels.max()) == (0, 255)
    assert (np.diff(levels.ravel()[values.argsort(axis=None)].astype(int)) >= 0).all()
    np.testing.assert_array_equal(to_rgb8((values / 64 + 5).astype("f4"))[..., 0], levels)
