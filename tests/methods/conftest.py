import pytest

from copyhound.pictures import decode

NAMES = ("astronaut", "coffee", "cat", "rocket")


@pytest.fixture(scope="session")
def originals(photos):
    return {name: decode(photos[name]).pixels for name in NAMES}


@pytest.fixture(scope="session")
def reposts(originals):
    from copyhound.methods.retouching import compress, stretch

    return {name: compress(stretch(pixels, 0.8, 0.8), 75) for name, pixels in originals.items()}
