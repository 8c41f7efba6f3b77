"""Names a file's format from its first bytes."""

import re
from typing import NamedTuple

HEAD_BYTES = 1024
RAW = "camera RAW"


class Format(NamedTuple):
    name: str
    signature: bytes
    suffixes: str
    reader: str | None = None
    """The Pillow class that reads it. Without one, the format is known only to be refused by name."""
    has_frames: bool = False
    """Whether viewers show further frames. Those of a JPEG are gain maps, and those of a PSD are layers."""


_RAW_SIGNATURE = rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD-RAW|II\x1a\0\0\0HEAPCCDR|FOVb|....ftypcrx "
_SVG_SIGNATURE = rb"(\xef\xbb\xbf)?\s*(<[?!][^>]*>\s*)*<svg[\s>]"
_TGA_SIGNATURE = rb".(\0[\x02\x03\x0a\x0b]\0{5}|\x01[\x01\x09]....[\x10\x18\x20]).{8}[\x08\x10\x18\x20]"

# The first match counts: RAW files begin like TIFF, and AVIF and HEIF share a brand.
FORMATS = (
    Format("JPEG", rb"\xff\xd8\xff", "jpg jpeg jpe jfif mpo", "PIL.JpegImagePlugin:JpegImageFile"),
    Format("PNG", rb"\x89PNG\r\n\x1a\n", "png apng", "PIL.PngImagePlugin:PngImageFile", True),
    Format("GIF", rb"GIF8[79]a", "gif", "PIL.GifImagePlugin:GifImageFile", True),
    Format("WEBP", rb"RIFF....WEBP", "webp", "PIL.WebPImagePlugin:WebPImageFile", True),
    Format(
        "AVIF",
        rb"....ftyp(m[is]f1(....){1,8})?avi[fs]",
        "avif avifs",
        "PIL.AvifImagePlugin:AvifImageFile",
        True,
    ),
    Format("HEIF", rb"....ftyp(he[iv][cxms]|m[is]f1)", "heic heics heif hif", "pi_heif:HeifImageFile", True),
    Format(RAW, _RAW_SIGNATURE, "raw dng cr2 cr3 crw nef nrw arw raf orf rw2 pef srw x3f"),
    Format("TIFF", rb"II[*+]\0|MM\0[*+]", "tif tiff", "PIL.TiffImagePlugin:TiffImageFile", True),
    Format("BMP", rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", "bmp", "PIL.BmpImagePlugin:BmpImageFile"),
    Format(
        "JPEG2000",
        rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n",
        "jp2 j2k j2c jpf jpx",
        "PIL.Jpeg2KImagePlugin:Jpeg2KImageFile",
    ),
    Format("PSD", rb"8BPS\0\x01", "psd", "PIL.PsdImagePlugin:PsdImageFile"),
    Format("PNM", rb"P[1-6f]\s+(#|\d+\s+\d)", "pbm pgm ppm pnm pfm", "PIL.PpmImagePlugin:PpmImageFile"),
    Format("QOI", rb"qoif", "qoi", "PIL.QoiImagePlugin:QoiImageFile"),
    Format("PCX", rb"\x0a[\0\x02\x03\x05]\x01[\x01\x02\x04\x08]", "pcx", "PIL.PcxImagePlugin:PcxImageFile"),
    Format("TGA", _TGA_SIGNATURE, "tga", "PIL.TgaImagePlugin:TgaImageFile"),
    Format("ICO", rb"\0\0\x01\0[^\0]\0...\0[\0\x01]\0", "ico", "PIL.IcoImagePlugin:IcoImageFile"),
    Format("EPS", rb"%!PS|\xc5\xd0\xd3\xc6", "eps"),
    Format("PDF", rb"%PDF-", "pdf"),
    Format("SVG", _SVG_SIGNATURE, "svg"),
    Format("JPEG XL", rb"\xff\x0a|\0\0\0\x0cJXL ", "jxl"),
    Format("JPEG XR", rb"II\xbc\x01", "jxr"),
    Format("OpenEXR", rb"v/1\x01", "exr"),
    Format("Radiance HDR", rb"#\?(RADIANCE|RGBE)", ""),
    Format("GIMP XCF", rb"gimp xcf ", "xcf"),
    Format("Windows metafile", rb"\xd7\xcd\xc6\x9a|\x01\0\0\0.{36} EMF", "wmf emf"),
)
BY_NAME = {known.name: known for known in FORMATS}
SUFFIXES = frozenset(f".{suffix}" for known in FORMATS for suffix in known.suffixes.split())
"""A file named so claims to be a picture, and gets a verdict whatever it holds."""


def identify(data: bytes) -> Format | None:
    head = data[:HEAD_BYTES]
    return next((known for known in FORMATS if re.match(known.signature, head, re.DOTALL)), None)
