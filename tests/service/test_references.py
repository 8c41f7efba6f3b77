import time

import pytest
import redis

from benchmarks.service_harness import eventually
from copyhound.catalogue import Rights
from copyhound_workers import keys
from copyhound_workers.messages import ReferenceUpdated, ReferenceWithdrawn
from copyhound_workers.queue import Consumer
from copyhound_workers.stages import Index
from copyhound_workers.stages.stage import NotYetError
from tests.service.fixtures import states


def test_uploads_wait_until_the_catalogue_has_held_a_reference(platform, stages, photos, copies):
    platform.upload("a", copies["cat"])
    stages.drain()
    assert platform.verdicts() == []
    platform.register(photos["cat"], "cat", Rights(published_at="2000-01-01"))
    stages.drain()
    assert states(platform) == [("a", 1, "violation")]


def test_an_answer_names_its_request_and_the_original_is_kept(service, platform, stages, photos):
    platform.put("cat.jpg", photos["cat"])
    licences = [{"uploader": "bob", "from": "2020-01-01"}]
    data = {
        "reference_id": "cat",
        "bucket": platform.bucket,
        "key": "cat.jpg",
        "licences": licences,
        "holder_accounts": None,
    }
    platform.send_event("reference.registered.v1", data, keys.REFERENCES, "request-1")
    stages.drain()
    service.objects.client.remove_object(bucket_name=platform.bucket, object_name="cat.jpg")
    (event,) = platform.events(keys.CATALOGUE)
    assert (event["type"], event["data"]["request_id"]) == ("copyhound.reference.indexed.v1", "request-1")
    reference = service.catalogue.get("cat")
    assert reference.rights.licences[0].since.year == 2020
    assert service.catalogue.works.original(reference.sha256) == photos["cat"]


def test_every_replica_has_an_indexed_reference_at_once(
    service, platform, stages, cat_registered, photos, copies
):
    replicas = [stages.index, Index(service, "second")]
    platform.register(photos["coffee"], "coffee")
    stages.drain("extract")
    for stages.index in replicas:
        platform.upload(stages.index.worker, copies["coffee"])
        stages.drain()
    assert states(platform) == [("index", 1, "violation"), ("second", 1, "violation")]


def test_a_reference_removed_after_the_shortlist_is_not_named(
    service, platform, stages, cat_registered, copies
):
    platform.upload("a", copies["cat"])
    stages.drain("extract", "index")
    platform.send(ReferenceWithdrawn(reference_id="cat"))
    stages.drain("extract")
    assert platform.answers()[-1] == ("removed", "cat")
    stages.drain()
    assert states(platform) == [("a", 1, "clear")]
    assert platform.latest("a")["catalogue_sequence"] == service.store.head() == 2


@pytest.fixture(params=["as they come", "in one millisecond"])
def arrivals(request, monkeypatch):
    """Entries of two streams that share a millisecond have ids that do not tell their order."""
    xadd, entry_id = redis.Redis.xadd, f"{time.time_ns() // 1_000_000}-*"
    if request.param == "in one millisecond":
        monkeypatch.setattr(
            redis.Redis, "xadd", lambda self, name, fields: xadd(self, name, fields, entry_id)
        )


@pytest.mark.usefixtures("arrivals")
def test_a_withdrawal_is_not_undone_by_an_import_that_was_waiting(service, platform, stages, photos):
    platform.register(photos["cat"], "cat", bulk=True)
    platform.send(ReferenceWithdrawn(reference_id="cat"))
    stages.drain()
    assert platform.answers() == [("removed", "cat"), ("refused", "cat")]
    assert service.catalogue.get("cat") is None


@pytest.mark.usefixtures("arrivals")
def test_an_update_waits_for_a_registration_in_an_import(service, platform, stages, photos):
    platform.register(photos["cat"], "cat", Rights(holder="Ann"), bulk=True)
    platform.send(ReferenceUpdated(reference_id="cat", title="Cat"))
    platform.send(ReferenceUpdated(reference_id="unknown", title="None"))
    eventually(lambda: stages.drain() or len(platform.answers()) == 3)
    assert sorted(platform.answers()) == [("indexed", "cat"), ("indexed", "cat"), ("refused", "unknown")]
    assert service.catalogue.get("cat").rights == Rights(holder="Ann", title="Cat")


@pytest.mark.usefixtures("arrivals")
@pytest.mark.parametrize("update_is_read_first", [False, True])
def test_an_update_in_an_import_follows_a_single_registration(
    service, platform, stages, photos, update_is_read_first
):
    platform.send(ReferenceUpdated(reference_id="unknown", title="None"))
    platform.register(photos["cat"], "cat", Rights(holder="Ann"))
    platform.send(ReferenceUpdated(reference_id="cat", title="Cat"), bulk=True)
    if update_is_read_first:
        (update,) = Consumer(service.database, "quick", 60).read([keys.BULK], 1)
        with pytest.raises(NotYetError):
            stages.extract.handle(update)
    eventually(lambda: platform.end_leases() or stages.drain() or len(platform.answers()) == 3)
    assert service.catalogue.get("cat").rights == Rights(holder="Ann", title="Cat")


@pytest.mark.parametrize("stream", [keys.REFERENCES, keys.TO_ENROL])
def test_a_request_does_not_overtake_one_that_another_process_holds(
    service, platform, stages, photos, stream
):
    platform.register(photos["cat"], "cat", Rights(holder="Ann"))
    stages.drain()
    platform.send(ReferenceUpdated(reference_id="cat", holder="Bob"))
    platform.send(ReferenceUpdated(reference_id="cat", title="Cat"))
    if stream == keys.TO_ENROL:
        stages.drain("extract")
    assert Consumer(service.database, "slow", 60).read([stream], 1)
    stages.drain()
    eventually(lambda: platform.end_leases() or stages.drain() or len(platform.answers()) == 3)
    assert service.catalogue.get("cat").rights == Rights(holder="Bob", title="Cat")


def test_a_change_of_holder_is_checked_for_conflicts(platform, stages, photos, copies):
    platform.register(photos["cat"], "cat", Rights(holder="Ann"))
    platform.register(copies["cat"], "crop", Rights(holder="Ann"))
    platform.send(ReferenceUpdated(reference_id="crop", holder="Bob"))
    stages.drain()
    assert platform.answers()[1:] == [("indexed", "crop"), ("held", "crop")]


def test_an_import_does_not_hold_up_uploads(service, platform, stages, cat_registered, photos, blank):
    for name in ("coffee", "rocket", "camera", "coins"):
        platform.register(photos[name], name, bulk=True)
    for number in range(40):
        platform.upload(str(number), blank)
    streams, consumer = [], Consumer(service.database, "test", 60)
    while batch := stages.extract.read(consumer, 0):
        streams += [entry.stream for entry in batch]
    assert (streams.count(keys.UPLOADS), streams[-3:]) == (40, [keys.BULK] * 3)


def test_what_cannot_be_registered_is_refused_with_its_reason(platform, stages, photos, blank):
    platform.register(blank, "blank")
    platform.register(b"text", "text")
    for name, data in {
        "gone": {"bucket": platform.bucket, "key": "gone"},
        "elsewhere": {"bucket": "elsewhere", "key": "a"},
        "malformed": {"key": "a"},
    }.items():
        platform.send_event("reference.registered.v1", {"reference_id": name} | data, keys.REFERENCES)
    platform.register(photos["cat"], "cat")
    eventually(lambda: stages.drain() or len(platform.answers()) == 6)
    reasons = {
        event["data"]["reference_id"]: event["data"].get("reason")
        for event in platform.events(keys.CATALOGUE)
    }
    assert reasons.pop("cat") is None
    wanted = {
        "blank": "blank",
        "text": "un",
        "gone": "not_found",
        "elsewhere": "bucket_not_allowed",
        "malformed": "data.bucket",
    }
    assert all(wanted[name] in reason for name, reason in reasons.items())


def test_a_copy_of_another_holders_work_is_held(service, platform, stages, photos, copies):
    platform.register(photos["cat"], "cat", Rights(holder="Ann"))
    platform.register(copies["cat"], "claim", Rights(holder="Bob"))
    platform.register(photos["coffee"], "coffee", Rights(holder="Bob", title="Coffee"))
    stages.drain()
    platform.register(photos["coffee"], "coffee", Rights(holder="Eve"))
    stages.drain()
    assert platform.answers()[:3] == [("indexed", "cat"), ("held", "claim"), ("indexed", "coffee")]
    assert service.catalogue.get("coffee").rights == Rights(holder="Eve", title="Coffee")


def test_catalogue_changes_revise_past_uploads(platform, stages, cat_registered, photos, copies):
    platform.upload("a", copies["coffee"], uploader="bob")
    stages.drain()
    for send in (
        lambda: platform.register(photos["coffee"], "coffee", Rights(published_at="2000-01-01")),
        lambda: platform.send(ReferenceUpdated(reference_id="coffee", licences=[{"uploader": "bob"}])),
        lambda: platform.send(ReferenceWithdrawn(reference_id="coffee")),
    ):
        send()
        stages.drain()
        stages.revise()
    assert [verdict for *_, verdict in states(platform)] == ["clear", "violation", "licensed", "clear"]
