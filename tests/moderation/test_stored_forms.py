import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound.moderation import past
from copyhound.moderation.packing import pack, unpack
from copyhound.weights import model_version
from tests.moderation.desk import described


@settings(derandomize=True, deadline=None, database=None)
@given(st.text())
def test_packing_keeps_any_text(text):
    assert unpack(pack(text)) == text


def test_a_packed_record_of_an_earlier_day_still_opens():
    packed = "1:wxV0ifjCLhEceLVoRinVAgA="
    assert unpack(packed) == '{"upload":{"upload_id":"a","bucket":"uploads","key":"a.jpg"},"kept_until":""}'


def test_a_past_row_keeps_the_direction_of_each_fingerprint(photos):
    for data in photos.values():
        features = described(data)[1]
        row = past.Row("", past.encode(features, 7))
        exact, kept = (side.fingerprints.astype(float) for side in (features, row.features(model_version())))
        assert np.allclose((exact * kept).sum(axis=1) / (exact * exact).sum(axis=1), 1, atol=0.05)
        assert (np.linalg.norm(exact - kept, axis=1) < 0.2 * np.linalg.norm(exact, axis=1)).all()
        assert (row.sequence, row.features("another model")) == (7, None)
