"""What every method in the registry must do."""

import io
import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from threadpoolctl import threadpool_limits

from copyhound.methods import METHODS, compare_all, describe_all, pack, unpack
from copyhound.methods.detection import Detector
from copyhound.methods.drawing import draw
from copyhound.methods.registry import EVERY_FORM
from copyhound.methods.specimen import Specimen

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ROLES = ("reference", "upload")
NOISE = np.random.default_rng(0).integers(0, 256, (200, 300, 3), np.uint8)
AWKWARD = {
    "black": np.zeros((200, 300, 3), np.uint8),
    "white": np.full((200, 300, 3), 255, np.uint8),
    "one pixel": NOISE[:1, :1],
    "tiny": NOISE[:5, :3],
    "one row": NOISE[:1],
    "one column": np.tile(NOISE[:, :1], (20, 1, 1)),
    "one channel": NOISE[..., 0],
    "grey": NOISE[..., [0, 0, 0]],
    "no keypoints": np.broadcast_to(np.arange(256, dtype=np.uint8)[:, None], (200, 256, 3)),
    "two flat halves": np.repeat(np.array([[[255, 0, 0], [0, 0, 255]]], np.uint8), 150, 1).repeat(200, 0),
}


@pytest.fixture(scope="module", params=EVERY_FORM)
def method(request):
    return EVERY_FORM[request.param]


@pytest.fixture(scope="module")
def references(method, originals):
    return {name: method.describe(pixels, "reference") for name, pixels in originals.items()}


def assert_identical(first, second):
    assert list(first) == list(second)
    for key in first:
        np.testing.assert_array_equal(first[key], second[key], strict=True)


def test_a_picture_is_nearest_to_itself(method, references, originals):
    for name, pixels in originals.items():
        upload = method.describe(pixels, "upload")
        closeness = {
            other: method.closeness(method.compare(held, upload)) for other, held in references.items()
        }
        assert closeness.pop(name) > max(closeness.values())
        assert method.accepts(method.compare(references[name], upload))


def test_a_repost_ranks_its_original_first(method, references, reposts):
    detector = Detector(method, references.items(), threshold=method.closeness(-math.inf))
    assert [detector.detect(pixels)[0].reference_id for pixels in reposts.values()] == list(reposts)


@pytest.mark.parametrize("role", ROLES)
def test_descriptors_repeat_whatever_the_threads_and_the_memory_layout(method, originals, role):
    pixels, threads = originals["cat"], cv2.getNumThreads()
    results = []
    for count, layout in ((1, pixels), (2, np.asfortranarray(pixels))):
        cv2.setNumThreads(count)
        with threadpool_limits(count):
            results.append(method.describe(layout, role))
    cv2.setNumThreads(threads)
    assert results[0]
    assert_identical(*results)


def test_descriptors_survive_storage(method, references, reposts):
    fresh = [references["cat"], method.describe(reposts["cat"], "upload")]
    stored = [unpack(pack({method.name: descriptor}))[method.name] for descriptor in fresh]
    for before, after in zip(fresh, stored, strict=True):
        assert_identical(before, after)
    assert method.compare(*stored) == method.compare(*fresh)


def test_awkward_pictures_give_a_number_or_do_not_apply(method, references, originals):
    photo = method.describe(originals["cat"], "upload")
    for kind, pixels in AWKWARD.items():
        specimen = Specimen(pixels)
        reference, upload = (method.describe(specimen, role) for role in ROLES)
        for pair in ((reference, upload), (reference, photo), (references["cat"], upload)):
            value = method.compare(*pair)
            assert value is None or (type(value) is float and 0 <= value < math.inf), kind


def test_full_size_pictures_are_described_too(method, originals):
    specimen = Specimen(originals["cat"], full_size=True)
    assert method.accepts(method.compare(*(method.describe(specimen, role) for role in ROLES)))


@pytest.mark.parametrize("name", [*METHODS, "segmented-covariance"])
def test_what_a_method_sees_is_drawn_even_beside_a_blank_picture(name, originals):
    drawing = np.asarray(Image.open(io.BytesIO(draw(name, originals["cat"], AWKWARD["white"]))).convert("L"))
    beside_the_reference = drawing[60:280, 450:750]
    assert beside_the_reference.std() > 5


@settings(max_examples=25, derandomize=True, deadline=None)
@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_any_small_picture_compares_with_itself(pixels):
    values = compare_all(describe_all(pixels, "reference"), describe_all(pixels, "upload"))
    for name, value in values.items():
        assert value is None or math.isfinite(value)
        if not METHODS[name].higher_is_closer:
            assert value == pytest.approx(0, abs=0.01), name
