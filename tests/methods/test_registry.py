import subprocess
import sys
import zlib
from dataclasses import replace

import numpy as np
import pytest

from copyhound.errors import CopyhoundError
from copyhound.methods import METHODS, compare_all, describe_all, method_named, pack, packing, unpack
from copyhound.methods.detection import Detector
from copyhound.methods.forms import FORMS, NAMED_IN_PAPER, UNSEEN, forms_of
from copyhound.methods.sparse import EFFORTS
from copyhound.methods.specimen import MOST_KEYPOINTS

BLANK = np.zeros((100, 100, 3), np.uint8)


@pytest.fixture(scope="module")
def described(originals):
    return describe_all(originals["astronaut"], "reference")


def test_known_descriptors_are_kept_and_the_rest_filled_in(described, originals):
    filled = describe_all(originals["astronaut"], "reference", {"sparse": described["sparse"]})
    assert filled["sparse"] is described["sparse"]
    assert pack(filled) == pack(described)


def test_keypoint_methods_do_not_apply_to_a_blank_upload(described):
    values = compare_all(described, unpack(pack(describe_all(BLANK, "upload"))))
    assert list(values) == list(METHODS)
    assert {name for name, value in values.items() if value is None} == {"sparse", "visual-words"}


def test_a_detector_tells_not_applying_from_finding_nothing(described, originals):
    detector = Detector(METHODS["sparse"], [("astronaut", described["sparse"]), ("blank", {})])
    assert detector.detect(BLANK) is None
    assert detector.detect(originals["coffee"]) == []


def test_a_reference_packs_into_28_kilobytes_even_uncompressed(described):
    assert len(zlib.decompress(pack(described)[1:])) < 28_000


def test_descriptors_of_another_method_version_are_dropped(described, monkeypatch):
    stored = pack(described)
    newer = {**METHODS, "covariance": replace(METHODS["covariance"], revision=99)}
    monkeypatch.setattr(packing, "EVERY_FORM", newer)
    assert set(METHODS) - set(unpack(stored)) == {"covariance"}


def test_another_vocabulary_is_another_version(tmp_path):
    (tmp_path / "other.npz").write_bytes(b"other words")
    words = METHODS["visual-words"]
    assert replace(words, state=tmp_path / "other.npz").version != words.version


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: b"\2" + data[1:], lambda data: data[::2]],
)
def test_damaged_descriptors_are_refused(described, damage):
    with pytest.raises(CopyhoundError, match="damaged"):
        unpack(damage(pack(described)))


def test_an_unknown_method_is_answered_with_the_known_ones():
    with pytest.raises(CopyhoundError, match="segmented-covariance"):
        method_named("surf")


def test_dictionaries_are_overcomplete_and_the_reference_gets_more_of_everything():
    reference, upload = EFFORTS["reference"], EFFORTS["upload"]
    assert 128 < upload.atoms < reference.atoms < MOST_KEYPOINTS
    assert reference.iterations > upload.iterations
    assert reference.nonzeros > upload.nonzeros


def test_the_49_forms_are_distinct_and_repeatable(originals):
    assert (len(FORMS), len(NAMED_IN_PAPER), len(UNSEEN)) == (44, 19, 5)
    first, again = ([form.tobytes() for form in forms_of(originals["cat"], FORMS | UNSEEN)] for _ in range(2))
    assert first == again
    assert len(set(first)) == 49


def test_a_thin_picture_has_every_form():
    forms = forms_of(np.full((2, 900, 3), 90, np.uint8), FORMS | UNSEEN)
    assert all(form.size and form.shape[2] == 3 and form.dtype == np.uint8 for form in forms)


def test_describing_loads_no_heavy_library():
    program = (
        "import sys, numpy, copyhound.methods, copyhound.methods.cnn;"
        "copyhound.methods.describe_all(numpy.eye(99, dtype='uint8'), 'upload');"
        "print(sorted({'matplotlib', 'scipy', 'sklearn', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
