"""Sample pictures and a catalogue, for every area's tests."""

import io
import os
import shutil

import pytest
from PIL import Image, ImageEnhance

from copyhound.samples import PHOTOS, photo

pytest.register_assert_rewrite("tests.store_conformance")


def program(name):
    """A program's path. Without it, a test is skipped on a developer's machine and fails in CI."""
    return shutil.which(name) or (pytest.fail if os.environ.get("CI") else pytest.skip)(
        f"{name} is not on PATH"
    )


def jpeg(image, quality=90):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=quality)
    return file.getvalue()


def edited_copy(data):
    """A mild repost of a picture file: cropped a little, smaller, brighter and compressed again."""
    image = Image.open(io.BytesIO(data))
    width, height = image.size
    cropped = image.crop((width // 20, height // 20, width - width // 20, height - height // 20))
    smaller = cropped.resize((width * 3 // 4, height * 3 // 4))
    return jpeg(ImageEnhance.Brightness(smaller).enhance(1.1), quality=70)


@pytest.fixture(scope="session")
def photos():
    """Free-licensed photos from scikit-image's wheel, as JPEG files by name. No two are related."""
    return {name: jpeg(photo(name)) for name in PHOTOS}


@pytest.fixture(scope="session")
def copies(photos):
    """An edited copy of each photo, by the same name."""
    return {name: edited_copy(data) for name, data in photos.items()}


@pytest.fixture(scope="session")
def blank():
    return jpeg(Image.new("RGB", (400, 300), "white"))


@pytest.fixture
def catalogue(tmp_path):
    """An empty local catalogue."""
    from copyhound.catalogue import Catalogue

    return Catalogue.open(tmp_path / "catalogue", create=True)


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    """Keep folder caches out of the user's own cache directory."""
    monkeypatch.setenv("COPYHOUND_CACHE", str(tmp_path_factory.mktemp("cache")))
