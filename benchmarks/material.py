"""The kinds of upload that the benchmarks time."""

import io

from PIL import Image, ImageOps


def repost(photo):
    return ImageOps.mirror(ImageOps.crop(photo, min(photo.size) // 10))


def thumbnail(photo):
    return ImageOps.contain(photo, (128, 128))


def camera_sized(photo):
    """24 megapixels with a camera's grain, without which a large JPEG decodes unfairly fast."""
    grain = Image.effect_noise((6000, 4000), 60).convert("RGB")
    return Image.blend(photo.resize((6000, 4000), Image.Resampling.BILINEAR), grain, 0.1)


def edited(path, edit):
    file = io.BytesIO()
    edit(Image.open(path).convert("RGB")).save(file, "JPEG", quality=85)
    return file.getvalue()
