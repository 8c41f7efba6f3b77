"""Makes picture files of every kind from one generated scene."""

import io
import struct
import zlib
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import tifffile
from PIL import Image

# No encoder for HEIC is installed, so these were encoded once from `scene`, with pillow-heif.
HEIC = {path.stem: path.read_bytes() for path in Path(__file__).parent.glob("*.heic")}


def scene(seed=0, width=192, height=128):
    """Smooth coloured blotches with no symmetry."""
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 9, 3), np.uint8)
    return Image.fromarray(cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC))


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def animated(frames, format, **options):
    return saved(frames[0], format, save_all=True, append_images=frames[1:], **options)


def error(pixels, expected):
    """The mean difference in level, with the expected picture brought to the same size."""
    expected = expected.convert("RGB").resize(pixels.shape[1::-1], Image.Resampling.BOX)
    return np.abs(pixels.astype(int) - np.asarray(expected)).mean()


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png_with(chunk):
    data = saved(scene(), "PNG")
    return data[:33] + chunk + data[33:]


def png_declaring(width, height, extra=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + extra + png_chunk(b"IDAT", zlib.compress(bytes(99)))


def jpeg_declaring(width, height, progressive=False):
    data = saved(scene(), "JPEG", progressive=progressive)
    at = data.index(b"\xff\xc2" if progressive else b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", height, width) + data[at + 4 :]


def colour_files():
    """The scene in every format and encoding that holds colour."""
    image = scene()
    deep = np.asarray(image)[..., ::-1].astype(np.uint16) * 257
    files = {
        format: saved(image, format)
        for format in ("JPEG", "PNG", "GIF", "WEBP", "TIFF", "BMP", "JPEG2000", "PPM", "TGA", "PCX", "QOI")
    }
    return files | {
        "AVIF": saved(image, "AVIF", speed=10),
        "HEIC": HEIC["plain"],
        "ten-bit HEIC": HEIC["ten-bit"],
        "ICO": saved(image, "ICO", sizes=[(192, 128), (32, 32)]),
        "bitmap ICO": saved(image.convert("RGBA"), "ICO", sizes=[(192, 128)], bitmap_format="bmp"),
        "progressive JPEG": saved(image, "JPEG", progressive=True),
        "CMYK JPEG": saved(image.convert("CMYK"), "JPEG"),
        "JPEG with a second picture": animated([image, scene(1)], "MPO"),
        "JPEG with a trailer": saved(image, "JPEG") + b"\xff\xda video" * 300,
        "lossless WebP": saved(image, "WEBP", lossless=True),
        "palette PNG": saved(image.quantize(), "PNG"),
        "16-bit PNG": cv2.imencode(".png", deep)[1].tobytes(),
        "16-bit TIFF": cv2.imencode(".tiff", deep)[1].tobytes(),
        "16-bit JPEG 2000": cv2.imencode(".jp2", deep, [cv2.IMWRITE_JPEG2000_COMPRESSION_X1000, 1000])[
            1
        ].tobytes(),
        "16-bit PPM": cv2.imencode(".ppm", deep)[1].tobytes(),
        "bare JPEG 2000": saved(image, "JPEG2000", no_jp2=True),
        "LZW TIFF": saved(image, "TIFF", compression="tiff_lzw"),
        "JPEG TIFF": saved(image, "TIFF", compression="jpeg"),
        "BigTIFF": saved(image, "TIFF", big_tiff=True),
        "CMYK TIFF": saved(image.convert("CMYK"), "TIFF"),
        "YCbCr TIFF": saved(image.convert("YCbCr"), "TIFF", compression="tiff_lzw"),
        "Lab TIFF": saved(image.convert("LAB"), "TIFF"),
        "palette BMP": saved(image.quantize(), "BMP"),
        "32-bit BMP": saved(image.convert("RGBA"), "BMP"),
        "PSD": b"8BPS\0\1"
        + struct.pack(">6xHIIHH14x", 3, 128, 192, 8, 3)
        + b"".join(band.tobytes() for band in image.split()),
    }


@cache
def oversized_files():
    """Small files that are past a limit."""
    gif_frame = b"!\xf9\x04\x08\0\0\0\0," + struct.pack("<4HB", 0, 0, 13_000, 13_000, 0) + b"\x02\x01\0\0;"
    control = struct.pack(">5I2H2B", 0, 60_000, 60_000, 0, 0, 1, 1, 1, 0)
    animation = png_chunk(b"acTL", struct.pack(">II", 2, 0)) + png_chunk(b"fcTL", control)
    progressive, webp = saved(scene(), "JPEG", progressive=True), saved(scene(), "WEBP")
    bitmap = saved(scene(), "BMP")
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
        "BMP": bitmap[:18] + struct.pack("<ii", 30_000, 30_000) + bitmap[26:],
        "QOI": b"qoif" + struct.pack(">IIBB", 5000, 5000, 3, 0),
        "ICO": b"\0\0\1\0\1\0"
        + struct.pack("<4B2H2I", 16, 16, 0, 0, 1, 32, 99, 22)
        + png_declaring(13_000, 13_000),
    }
