import numpy as np
import pytest
from PIL import Image

from copyhound import pipeline
from copyhound.geometry import shrink
from copyhound.pictures import Picture
from copyhound.samples import PHOTOS, photo


@pytest.fixture(scope="session")
def pixels():
    return {name: shrink(np.asarray(photo(name).convert("RGB")), 480) for name in PHOTOS}


@pytest.fixture
def photo_folder(tmp_path, pixels):
    """Each sample photo cut into four, which gives enough different pictures to train on."""
    folder = tmp_path / "photos"
    folder.mkdir()
    for name, whole in pixels.items():
        quarters = [part for half in np.array_split(whole, 2) for part in np.array_split(half, 2, axis=1)]
        for number, quarter in enumerate(quarters):
            Image.fromarray(quarter).save(folder / f"{name}-{number}.jpg")
    return folder


def as_reference(pixels):
    return pipeline.extract_reference(Picture.of(pixels)).subject()


def as_upload(picture):
    picture = picture if isinstance(picture, Picture) else Picture.of(np.ascontiguousarray(picture))
    return pipeline.upload_subject(picture)
