"""Makes picture files of every kind from one generated scene."""

import io
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np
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
