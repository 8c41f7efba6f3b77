"""What Pillow's TIFF reader would get wrong: camera RAW, huge tiles, and deep colour planes."""

from typing import BinaryIO

from PIL.ExifTags import Base as Tag
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

from copyhound.pictures import limits

_SENSOR_DATA = (32803, 34892)
"""The photometric interpretations for a colour filter array and for linear raw."""
_IN_PLANES = 2


def is_camera_raw(file: BinaryIO) -> bool:
    """Most RAW files are TIFFs whose first page is only a thumbnail."""
    header = file.read(16)

    def directory(offset: int | None = None) -> ImageFileDirectory_v2:
        tags = ImageFileDirectory_v2(header if header[2:3] == b"+" else header[:8])
        file.seek(tags.next if offset is None else offset)
        tags.load(file)
        return tags

    first = directory()
    children = first.get(Tag.SubIFDs, ())
    directories = [first, *map(directory, children[:8] if isinstance(children, tuple) else [children])]
    return Tag.DNGVersion in first or any(
        tags.get(Tag.PhotometricInterpretation) in _SENSOR_DATA for tags in directories
    )


def prepare_page(page: TiffImageFile) -> None:
    """Run before each page is loaded."""
    tags = page.tag_v2
    # A tile is allocated whole, and may be declared larger than its page.
    limits.check_size(tags.get(Tag.TileWidth, 0), tags.get(Tag.TileLength, 0), limits.MOST_PIXELS)
    # Pillow reads uncompressed planes a byte for each sample, whatever their depth.
    is_deep = tags.get(Tag.BitsPerSample, (1,))[0] == 16 and len(page.getbands()) > 1
    if is_deep and tags.get(Tag.PlanarConfiguration) == _IN_PLANES and not page.use_load_libtiff:
        depth = ";16L" if tags.prefix == b"II" else ";16B"
        page.tile = [
            tile._replace(args=(tile.args[0] + depth, *tile.args[1:]))
            for tile in page.tile
            if isinstance(tile.args, tuple)
        ]
