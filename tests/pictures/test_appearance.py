"""A picture comes out as a viewer would show it."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageCms, ImageDraw, ImageOps

from copyhound.pictures import decode
from tests.pictures.making import HEIC, colour_files, error, png_chunk, png_with, saved, scene

FILES = colour_files()
GREY = scene().convert("L")
LEVELS = np.asarray(GREY)


def tiff(samples, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, samples, **options)
    return file.getvalue()


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_picture(kind):
    picture = decode(FILES[kind])
    assert (picture.width, picture.height, list(picture.frames), picture.sampled) == (192, 128, [0], False)
    assert picture.pixels.shape == (128, 192, 3)
    assert picture.pixels.dtype == np.uint8
    assert error(picture.pixels, scene()) < 10


GREY_FILES = {
    "JPEG": saved(GREY, "JPEG"),
    "16-bit PNG": saved(Image.fromarray(LEVELS.astype(np.uint16) * 257), "PNG"),
    "16-bit JPEG 2000": saved(Image.fromarray(LEVELS.astype(np.uint16) * 257), "JPEG2000"),
    "16-bit PGM": saved(Image.fromarray(LEVELS.astype(np.uint16) * 257), "PPM"),
    "12 bits in 16": tiff(LEVELS.astype(np.uint16) * 16),
    "big-endian": tiff(LEVELS.astype(np.uint16) * 257, byteorder=">"),
    "white is zero": tiff((255 - LEVELS).astype(np.uint16) * 257, photometric="miniswhite"),
    "32-bit": tiff(LEVELS.astype(np.int32) << 23),
    "unsigned 32-bit": tiff(LEVELS.astype(np.uint32) << 24),
    "fractions": tiff(LEVELS.astype(np.float32) / 255),
    "floating counts": tiff(LEVELS.astype(np.float32)),
    "fractions with gaps": tiff(np.where(np.eye(128, 192), np.nan, LEVELS / 255).astype(np.float32)),
}


@pytest.mark.parametrize("kind", GREY_FILES)
def test_deep_grey_is_scaled_and_not_clipped(kind):
    assert error(decode(GREY_FILES[kind]).pixels, GREY) < 3


def test_signed_samples_are_stretched_over_their_range():
    data = tiff(((LEVELS.astype(int) - 128) * 100).astype(np.int16))
    assert error(decode(data).pixels, ImageOps.autocontrast(GREY)) < 1


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_once(format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    stored = scene()
    stored.info["exif"] = exif.tobytes()
    shown = ImageOps.exif_transpose(stored)
    picture = decode(saved(scene(), format, exif=exif, speed=10))
    assert (picture.width, picture.height) == shown.size == picture.pixels.shape[1::-1]
    assert error(picture.pixels, shown) < 6


def test_a_turned_heic_is_upright():
    picture = decode(HEIC["turned"])
    assert (picture.width, picture.height) == (192, 128)
    assert error(picture.pixels, scene()) < 10


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize(
    "exif", [b"Exif\0\0", b"Exif\0\0II*\0\xff\xff\xff\x7f", b"Exif\0\0MM\0*\0\0\0\x08\x7f\xff"]
)
def test_broken_exif_is_passed_over(exif):
    assert error(decode(saved(scene(), "JPEG", exif=exif)).pixels, scene()) < 6


def red_for_blue_profile():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")


@pytest.mark.parametrize(
    ("format", "mode"), [("JPEG", "RGB"), ("PNG", "RGBA"), ("PNG", "P"), ("WEBP", "RGB"), ("TIFF", "RGB")]
)
def test_a_colour_profile_is_applied(format, mode):
    swapped = Image.merge("RGB", scene().split()[::-1])
    stored = swapped.quantize() if mode == "P" else swapped.convert(mode)
    assert error(decode(saved(stored, format, icc_profile=red_for_blue_profile())).pixels, scene()) < 10


def test_a_broken_or_misfitted_profile_is_ignored():
    assert error(decode(saved(scene(), "PNG", icc_profile=b"nonsense" * 40)).pixels, scene()) == 0
    assert error(decode(saved(GREY, "PNG", icc_profile=red_for_blue_profile())).pixels, GREY) == 0


def test_png_gamma_is_applied():
    pixels = decode(png_with(png_chunk(b"gAMA", struct.pack(">I", 100_000)))).pixels
    assert error(pixels, scene().point(lambda level: 255 * (level / 255) ** (1 / 2.2))) < 1


@pytest.mark.parametrize(
    "chunk",
    [png_chunk(b"tEXt", b"a\0b")[:-1] + b"?", png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(3_000_000)))],
    ids=["wrong checksum", "huge comment"],
)
def test_bad_png_metadata_is_passed_over(chunk):
    assert error(decode(png_with(chunk)).pixels, scene()) == 0


def logo(colour, mode="RGBA"):
    """A shape in the alpha channel alone."""
    image, shape = Image.new("RGB", (64, 64), colour), Image.new("L", (64, 64))
    ImageDraw.Draw(shape).ellipse((16, 16, 48, 48), 255)
    image.putalpha(shape)
    return image.convert(mode)


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("PNG", "RGBA"),
        ("PNG", "LA"),
        ("PNG", "P"),
        ("GIF", "RGBA"),
        ("WEBP", "RGBA"),
        ("TIFF", "RGBA"),
        ("AVIF", "RGBA"),
    ],
)
@pytest.mark.parametrize(("colour", "shape", "backdrop"), [("black", 0, 255), ("white", 255, 0)])
def test_a_logo_stands_out_from_its_backdrop(format, mode, colour, shape, backdrop):
    pixels = decode(saved(logo(colour, mode), format)).pixels
    assert pixels[32, 32] == pytest.approx([shape] * 3, abs=6)
    assert pixels[2, 2] == pytest.approx([backdrop] * 3, abs=6)


def test_colours_under_zero_alpha_stay_hidden():
    image = scene()
    image.putalpha(0)
    assert (decode(saved(image, "PNG")).pixels == 255).all()


def test_half_transparency_is_blended():
    image = scene()
    image.putalpha(128)
    expected = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    assert error(decode(saved(image, "PNG")).pixels, expected) < 1


@pytest.mark.parametrize(("mode", "key"), [("RGB", (7, 7, 7)), ("L", 7), ("I;16", 7)])
def test_a_colour_key_is_transparent(mode, key):
    image = Image.new(mode, (32, 32), key)
    assert (decode(saved(image, "PNG", transparency=key)).pixels == 255).all()


@pytest.mark.parametrize(
    ("format", "mode"), [("JPEG", "RGB"), ("BMP", "RGB"), ("TIFF", "RGBA"), ("TIFF", "CMYK"), ("TIFF", "I")]
)
def test_a_large_picture_comes_out_at_about_a_megapixel(format, mode):
    large = scene(width=3001, height=2003).convert(mode)
    picture = decode(saved(large, format))
    height, width, _ = picture.pixels.shape
    assert (picture.width, picture.height) == (3001, 2003)
    assert 650_000 < width * height < 1_350_000
    assert error(picture.pixels, large) < 3


def test_a_long_screenshot_stays_wide_enough_to_see():
    assert decode(saved(scene(width=700, height=12_600), "JPEG")).pixels.shape == (9000, 500, 3)


@pytest.mark.parametrize("lossless", [False, True])
@pytest.mark.parametrize("alpha", [None, 128])
def test_a_large_webp_looks_like_a_small_one(lossless, alpha):
    """Another decoder reads it."""
    image, exif = scene(), Image.Exif()
    exif[0x0112] = 6
    if alpha:
        image.putalpha(alpha)
    small, large = (
        decode(saved(image.resize(size), "WEBP", lossless=lossless, quality=50, method=0, exif=exif))
        for size in ((300, 200), (1260, 840))
    )
    assert (large.width, large.height) == (840, 1260)
    assert error(large.pixels, Image.fromarray(small.pixels)) < 4


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", [{}, {"tile": (80, 80)}, {"compression": "zlib"}])
def test_a_tiff_may_keep_16_bit_colour_in_planes(order, layout):
    file, planes = io.BytesIO(), np.asarray(scene()).transpose(2, 0, 1).astype(np.uint16) * 256
    tifffile.imwrite(file, planes, photometric="rgb", planarconfig="separate", byteorder=order, **layout)
    assert error(decode(file.getvalue()).pixels, scene()) < 1


def jpeg_segment(marker, payload):
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload


@pytest.mark.parametrize(
    "damaged",
    [b"", jpeg_segment(0xE0, b"JFIF\0"), jpeg_segment(0xE2, b"ICC_PROFILE\0"), jpeg_segment(0xEE, b"Adobe")],
)
def test_a_jpeg_with_odd_metadata_is_still_upright(damaged):
    as_a_long = b"Exif\0\0MM\0*\0\0\0\x08\0\1" + struct.pack(">HHIII", 0x0112, 4, 1, 6, 0)
    data = saved(scene().transpose(Image.Transpose.ROTATE_90), "JPEG")
    assert error(decode(data[:2] + damaged + jpeg_segment(0xE1, as_a_long) + data[2:]).pixels, scene()) < 4
