"""Damaged, foreign and oversized files."""

import io
import struct
import subprocess
import sys

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound.errors import UnreadableError
from copyhound.pictures import MOST_BYTES, decode
from tests.pictures.making import (
    animated,
    colour_files,
    error,
    jpeg_declaring,
    png_chunk,
    png_declaring,
    png_with,
    saved,
    scene,
)

FILES = colour_files()
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")


def refusal(data):
    with pytest.raises(UnreadableError) as caught:
        decode(data)
    return caught.value


@pytest.mark.parametrize(
    "kind",
    [
        "JPEG",
        "progressive JPEG",
        "PNG",
        "GIF",
        "WEBP",
        "lossless WebP",
        "AVIF",
        "HEIC",
        "TIFF",
        "JPEG2000",
        "bare JPEG 2000",
    ],
)
def test_a_file_cut_short_is_read_as_far_as_it_goes(kind):
    pixels = decode(FILES[kind][: len(FILES[kind]) * 9 // 10]).pixels
    assert error(pixels[:40], scene().crop((0, 0, 192, 40))) < 10


@pytest.mark.parametrize("kind", FILES)
def test_a_header_alone_is_undecodable(kind):
    assert refusal(FILES[kind][:60]).reason == "undecodable"


def test_a_jpeg_cut_at_its_first_pixel_is_not_taken_for_a_blank():
    assert refusal(FILES["JPEG"][: FILES["JPEG"].index(b"\xff\xda") + 14]).reason == "undecodable"


@pytest.mark.parametrize("data", [b"", b"<html>404</html>", bytes(500)])
def test_what_is_no_picture_is_undecodable(data):
    assert refusal(data).reason == "undecodable"


def raw_file(dng):
    """A thumbnail, with the sensor's data in a child directory as cameras store it."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(np.asarray(scene()), subifds=1, extratags=[(50706, "B", 4, (1, 4, 0, 0))] if dng else [])
        writer.write(np.zeros((64, 64), np.uint16), photometric="minisblack" if dng else "cfa")
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("EPS", saved(scene(), "EPS")),
        ("PDF", saved(scene(), "PDF")),
        ("SVG", b'\xef\xbb\xbf<?xml version="1.0"?>\n<!-- drawn -->\n<svg xmlns="x"></svg>'),
        ("JPEG XL", b"\xff\x0a" + bytes(40)),
        ("RAW", b"II*\0\x10\0\0\0CR\x02\0" + bytes(40)),
        ("RAW", b"\0\0\0\x18ftypcrx " + bytes(40)),
        ("RAW", b"FUJIFILMCCD-RAW " + bytes(40)),
        ("RAW", raw_file(dng=True)),
        ("RAW", raw_file(dng=False)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_formats_that_need_another_program_are_refused_by_name(name, data):
    refused = refusal(data)
    assert refused.reason == "unsupported_format"
    assert name in refused.detail


def oversized_files():
    gif_frame = b"!\xf9\x04\x08\0\0\0\0," + struct.pack("<4HB", 0, 0, 13_000, 13_000, 0) + b"\x02\x01\0\0;"
    control = struct.pack(">5I2H2B", 0, 60_000, 60_000, 0, 0, 1, 1, 1, 0)
    animation = png_chunk(b"acTL", struct.pack(">II", 2, 0)) + png_chunk(b"fcTL", control)
    progressive, webp = FILES["progressive JPEG"], FILES["WEBP"]
    last_scan = progressive[progressive.rindex(b"\xff\xda") : -2]
    tiled = io.BytesIO()
    tifffile.imwrite(tiled, np.asarray(scene()), tile=(240, 240), compression="zlib")
    side = b"\4\0\1\0\0\0"
    return {
        "TIFF with a huge tile": tiled.getvalue().replace(side + b"\xf0\0", side + b"\0\x60"),
        "PNG": png_declaring(9000, 9000),
        "animated PNG": png_declaring(60_000, 60_000, animation),
        "thin PNG": png_declaring(1, 60_000_000),
        "PNG of endless chunks": png_with(png_chunk(b"abCd", b"") * 300_000),
        "JPEG": jpeg_declaring(20_000, 20_000),
        "progressive JPEG": jpeg_declaring(9000, 9000, progressive=True),
        "JPEG of endless scans": progressive[:-2] + last_scan * 200 + progressive[-2:],
        "JPEG of endless comments": b"\xff\xd8" + b"\xff\xfe\0\2" * 500_000,
        "GIF with a huge frame": b"GIF89a\1\0\1\0\x80\0\0" + bytes(6) + gif_frame,
        "GIF of endless filler": b"GIF89a\1\0\1\0\0\0\0" + bytes(5_000_000),
        "WebP": webp[:26] + struct.pack("<HH", 13_000, 13_000) + webp[30:],
        "BMP": FILES["BMP"][:18] + struct.pack("<ii", 30_000, 30_000) + FILES["BMP"][26:],
        "QOI": b"qoif" + struct.pack(">IIBB", 5000, 5000, 3, 0),
        "ICO": b"\0\0\1\0\1\0"
        + struct.pack("<4B2H2I", 16, 16, 0, 0, 1, 32, 99, 22)
        + png_declaring(13_000, 13_000),
    }


@pytest.mark.parametrize("kind", oversized_files())
def test_a_file_past_a_limit_is_refused(kind):
    assert refusal(oversized_files()[kind]).reason == "over_limit"


def test_too_many_bytes_are_refused():
    assert refusal(FILES["JPEG"].ljust(MOST_BYTES + 1)).reason == "over_limit"


def test_a_jpeg_of_one_scan_may_have_200_megapixels():
    picture = decode(jpeg_declaring(16_320, 12_240))
    assert (picture.width, picture.height) == (16_320, 12_240)
    assert picture.pixels.size < 3 * 1_350_000


def damageable_files():
    frames = [scene(seed, 48, 32) for seed in range(3)]
    return [*FILES.values(), *(animated(frames, format) for format in ("GIF", "PNG", "WEBP", "TIFF", "AVIF"))]


@settings(max_examples=1200, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(damageable_files()),
    st.lists(
        st.tuples(st.integers(0, 300) | st.integers(-200, 99_999), st.binary(min_size=1, max_size=4)),
        max_size=6,
    ),
    st.just(1.0) | st.floats(0, 1),
)
def read_damaged_files(data, overwrites, share):
    data = bytearray(data)
    for place, junk in overwrites:
        start = place % len(data)
        data[start : start + len(junk)] = junk
    try:
        picture = decode(bytes(data[: round(len(data) * share)]))
    except UnreadableError as refused:
        assert "\n" not in str(refused)
    else:
        assert picture.frames
        assert all(p.dtype == np.uint8 and p.shape[2] == 3 and p.size for p in picture.frames.values())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_a_damaged_file_is_read_or_refused_under_a_cap_on_time_and_memory(pytestconfig):
    script = """
import resource, cv2
cv2.setNumThreads(0)
from tests.pictures.test_refusals import read_damaged_files
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
read_damaged_files()
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=pytestconfig.rootpath, capture_output=True)
    assert run.returncode == 0, run.stderr[-3000:]
