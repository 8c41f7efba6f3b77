"""Names a file's format from its first bytes."""

import re

HEAD_BYTES = 512

_READ = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "GIF": rb"GIF8[79]a",
    "WEBP": rb"RIFF....WEBP",
    "AVIF": rb"....ftyp(avi[fs]|m[is]f1(....){1,8}avi[fs])",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cxms]|m[is]f1)",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "BMP": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "JPEG2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  \r\n\x87\n",
}
_SIGNATURES = {name: re.compile(pattern, re.DOTALL) for name, pattern in _READ.items()}

SUFFIXES = frozenset(
    f".{suffix}"
    for suffix in re.split(
        r"\s+",
        """jpg jpeg jpe jfif mpo png apng gif webp avif avifs heic heics heif hif tif tiff bmp dib jp2 j2k j2c
        jpf jpx ico psd tga pcx qoi pbm pgm ppm pnm jxl svg eps raw dng cr2 cr3 crw nef nrw arw raf orf rw2
        pef srw""",
    )
)
"""A file named so claims to be a picture, and gets a verdict whatever it holds."""


def identify(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)
