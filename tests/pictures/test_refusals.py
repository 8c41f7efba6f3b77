"""Damaged, foreign and oversized files."""

import io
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
    oversized_files,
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
