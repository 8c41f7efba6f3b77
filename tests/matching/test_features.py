import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound import pipeline
from copyhound.edits.scene import Scene
from copyhound.errors import CopyhoundError, FeaturelessError
from copyhound.fingerprint.extraction import CROPS
from copyhound.fingerprint.features import Features, pack_cells, unpack_cells
from copyhound.fingerprint.regions import find_regions
from copyhound.geometry import Box, resize
from copyhound.methods import describe_all, pack
from copyhound.pictures import Picture

colours = st.tuples(*[st.integers(0, 255)] * 3)
sides = st.integers(1, 15) | st.integers(128, 500)


def test_features_survive_storage(pixels):
    features = pipeline.upload_features(Picture.of(pixels["cat"]))
    restored = Features.from_bytes(features.to_bytes())
    assert len(restored) >= 1
    for name, value in vars(features).items():
        assert np.array_equal(getattr(restored, name), value)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 2**32))
def test_cells_keep_their_direction_in_four_bits_a_number(seed):
    cells = np.random.default_rng(seed).normal(size=(2, 64, 32))
    cells /= np.linalg.norm(cells, axis=-1, keepdims=True)
    assert (unpack_cells(pack_cells(cells)) * cells).sum(axis=-1).mean() == pytest.approx(1, abs=0.02)


def test_features_of_format_one_are_read(pixels):
    features = pipeline.upload_features(Picture.of(pixels["cat"]))
    stored = struct.pack("<HH16s", 1, features.codes.shape[1], features.model.encode())
    cells = np.rint(unpack_cells(features.cells) * 127).astype(np.int8)
    for row in zip(
        features.frames, features.corners, features.fingerprints, features.codes, cells, strict=True
    ):
        stored += b"".join(part.tobytes() for part in row)
    assert Features.from_bytes(stored).to_bytes() == features.to_bytes()


def test_features_of_a_later_format_are_refused(pixels):
    stored = pipeline.upload_features(Picture.of(pixels["cat"])).to_bytes()
    with pytest.raises(CopyhoundError, match="newer"):
        Features.from_bytes(b"\x09" + stored[1:])


@settings(derandomize=True, deadline=None, max_examples=30)
@given(colours, colours, st.floats(0, np.pi), st.booleans(), sides, sides)
def test_blanks_gradients_and_horizons_are_nobodys_work(first, second, angle, hard_edge, width, height):
    along = np.linspace(-1, 1, width) * np.cos(angle) + np.linspace(-1, 1, height)[:, None] * np.sin(angle)
    mix = (along > 0 if hard_edge else along / 3 + 0.5)[..., None]
    picture = Picture.of((mix * first + (1 - mix) * np.array(second)).astype(np.uint8))
    with pytest.raises(FeaturelessError):
        pipeline.extract_reference(picture)


def test_even_noise_in_a_border_is_stored_in_100_kilobytes():
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), np.uint8)
    work = pipeline.extract_reference(Picture.of(np.pad(noise, ((50, 50), (50, 50), (0, 0)))))
    descriptors = pack(describe_all(pipeline.decode_preview(work.preview), "reference"))
    assert len(work.features) == 9 + len(CROPS), "a border should add a view to the eight turns"
    assert len(work.features.to_bytes()) + len(work.preview) + len(descriptors) < 100_000


@pytest.mark.parametrize(
    ("size", "box"),
    [
        ((600, 400), Box(0.55, 0.1, 0.9, 0.6)),
        ((1150, 860), Box(0.7, 0.7, 0.78, 0.8)),
        ((400, 4000), Box(0.1, 0.83, 0.9, 0.9)),
    ],
    ids=["inset", "small in a large picture", "far down a long picture"],
)
def test_a_pasted_picture_is_boxed(pixels, size, box):
    scene = Scene(resize(pixels["rocket"], *size)).with_pasted(Scene(pixels["astronaut"]), box)
    assert max(box.overlap(found) for found in find_regions(scene.pixels)) > 0.6
