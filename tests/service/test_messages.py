import codecs
import json
from pathlib import Path

import hypothesis
import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.service_harness import eventually
from copyhound.catalogue import Rights
from copyhound_workers import keys, messages
from copyhound_workers.events import MalformedError
from copyhound_workers.schemas import schemas

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas"
FIELDS = sorted({name for message in messages.MESSAGES.values() for name in message.model_fields})
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12) | st.just("2024-02-30"),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["uploader", "from", "x"]), inner)
    ),
    max_leaves=4,
)


@hypothesis.settings(max_examples=300, derandomize=True, deadline=None)
@given(st.sampled_from(sorted(messages.MESSAGES)), st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=3))
def test_any_event_is_either_malformed_or_survives_being_sent_on(kind, data):
    sound = {"upload_id": "u", "reference_id": "r", "bucket": "b", "key": "k"}
    text = json.dumps(
        {"specversion": "1.0", "id": "1", "source": "/", "type": kind, "data": sound | data}
    ).encode()
    stream = messages.MESSAGES[kind].streams[0]
    try:
        _, message = messages.parse(text, stream)
    except MalformedError as error:
        assert "\n" not in str(error)
    else:
        assert (
            messages.parse(message.event().encode(), stream)[1].model_dump_json() == message.model_dump_json()
        )


def test_an_event_as_windows_saves_it_is_understood():
    event = json.loads(messages.UploadErased(upload_id="é").event())
    text = codecs.BOM_UTF8 + json.dumps(event, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode()
    assert messages.parse(text, keys.UPLOADS)[1].upload_id == "é"


def test_the_published_schemas_are_current():
    published = {file.stem: json.loads(file.read_text()) for file in PUBLISHED.glob("*.json")}
    assert published == schemas(), "run: copyhound schemas docs/schemas"


def test_real_events_of_every_type_fit_their_schemas(platform, stages, photos, copies, blank):
    platform.register(
        photos["cat"], "cat", Rights(holder="Ann", licences=[{"uploader": "bob", "from": "2020-01-01"}])
    )
    platform.register(copies["cat"], "claim", Rights(holder="Eve"))
    platform.register(blank, "blank")
    stages.drain()
    platform.upload("a", copies["cat"], uploader="eve", metadata={"post": 1})
    platform.upload("b", b"text")
    stages.drain()
    for message in (
        messages.ReviewDecided(
            upload_id="a", reference_id="cat", expected_revision=1, outcome="confirmed", decided_by="x"
        ),
        messages.UploadRecheck(upload_id="unknown"),
        messages.UploadErased(upload_id="b"),
        messages.ReferenceUpdated(reference_id="cat", title=None),
        messages.ReferenceWithdrawn(reference_id="claim"),
    ):
        platform.send(message)
    eventually(lambda: stages.drain() or platform.dead())
    known = schemas()
    events = [
        event
        for stream in (keys.UPLOADS, keys.REFERENCES, *keys.OUTPUTS)
        for event in platform.events(stream)
    ]
    assert {event["type"] for event in events} == known.keys()
    for event in events:
        jsonschema.validate(event, known[event["type"]])
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(event | {"data": {}}, known[event["type"]])
