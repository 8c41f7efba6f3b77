import hashlib
import json

import pytest
from minio.versioningconfig import VersioningConfig

from benchmarks.service_harness import eventually
from copyhound.catalogue import Rights
from copyhound.scanning import Scanner
from copyhound_workers import keys
from copyhound_workers.messages import ReviewDecided, UploadErased, UploadRecheck
from copyhound_workers.objects import INBOX, SCRATCH
from tests.service.fixtures import states

pytestmark = pytest.mark.usefixtures("cat_registered")


@pytest.mark.parametrize("settings", [{"descriptors": "lazy"}, {"descriptors": "all"}], indirect=True)
def test_verdicts_and_matches_equal_a_scans(service, platform, stages, catalogue, photos, copies, blank):
    files = {
        "copy": copies["cat"],
        "same": photos["cat"],
        "other": photos["coffee"],
        "blank": blank,
        "text": b"hi",
    }
    for name, data in files.items():
        platform.upload(name, data)
    stages.drain()
    catalogue.works.deposit(photos["cat"])
    catalogue.restore(service.catalogue.get("cat"))
    scanner = Scanner(catalogue)
    for name, data in files.items():
        (verdict,) = platform.verdicts(name)
        scanned = scanner.check(data).model_dump(mode="json")
        assert scanned == {field: verdict[field] for field in scanned}
        assert verdict["sha256"] == hashlib.sha256(data).hexdigest()
    assert [verdict["verdict"] for verdict in map(platform.latest, files)] == [
        *("violation", "violation", "clear", "clear", "unreadable")
    ]
    assert list(service.objects.list(service.objects.own, SCRATCH)) == []


@pytest.mark.parametrize("settings", [{"descriptors": "all"}], indirect=True)
def test_all_mode_describes_every_upload_at_extraction(service, platform, stages, photos):
    platform.upload("other", photos["coffee"])
    stages.drain("extract")
    assert len(list(service.objects.list(service.objects.own, SCRATCH))) == 1


@pytest.fixture
def requests(service, monkeypatch):
    """The method and the path of each request to the object store."""
    pool, made = service.objects.client._http, []
    send = pool.urlopen
    monkeypatch.setattr(pool, "urlopen", lambda *a, **k: made.append(a[:2]) or send(*a, **k))
    return made


def test_a_plain_non_copy_costs_one_get_and_no_put(platform, stages, photos, requests):
    platform.upload("other", photos["galaxies"])
    requests.clear()
    stages.drain()
    assert (states(platform), [method for method, _ in requests]) == ([("other", 1, "clear")], ["GET"])


def test_a_reference_is_fetched_once_for_all_the_workers_of_a_machine(
    service, platform, stages, copies, requests
):
    service.catalogue.update("cat", Rights(holder_accounts=["ann"]))  # So that no evidence is kept.
    for upload_id in ("first", "second"):
        platform.upload(upload_id, copies["cat"], uploader="ann")
        requests.clear()
        stages.drain()
        del service.matching_catalogue  # With all that it holds in memory.
    assert states(platform)[1] == ("second", 1, "licensed")
    assert [url.rpartition("/")[2] for _, url in requests] == ["second", "second"]


def test_metadata_is_echoed_and_unknown_fields_are_ignored(platform, stages, photos):
    platform.put("a b+ü/猫.jpg", photos["coffee"])
    data = {
        "upload_id": 7,
        "bucket": platform.bucket,
        "key": "a b+ü/猫.jpg",
        "metadata": {"x": [1]},
        "new": 1,
    }
    platform.send_event("upload.created.v1", data)
    stages.drain()
    assert (platform.latest("7")["verdict"], platform.latest("7")["metadata"]) == ("clear", {"x": [1]})


def test_a_repeated_event_gets_no_second_verdict(platform, stages, copies):
    platform.upload("a", copies["cat"])
    platform.announce("a")
    stages.drain()
    platform.announce("a")
    stages.drain()
    assert states(platform) == [("a", 1, "violation")]


def test_other_bytes_under_one_id_get_a_higher_revision(platform, stages, photos, copies):
    for data in (photos["coffee"], copies["cat"]):
        platform.upload("a", data)
        stages.drain()
    assert states(platform) == [("a", 1, "clear"), ("a", 2, "violation")]


def test_an_object_overwritten_between_stages_is_judged_as_it_now_is(platform, stages, photos, copies):
    platform.upload("a", copies["cat"])
    stages.drain("extract", "index")
    platform.put("a", photos["coffee"])
    stages.drain()
    assert states(platform) == [("a", 1, "clear")]
    assert platform.latest("a")["sha256"] == hashlib.sha256(photos["coffee"]).hexdigest()


def test_a_versioned_bucket_keeps_the_bytes_that_were_described(service, platform, stages, photos, copies):
    service.objects.client.set_bucket_versioning(
        bucket_name=platform.bucket, config=VersioningConfig("Enabled")
    )
    platform.upload("a", copies["cat"])
    stages.drain("extract", "index")
    platform.put("a", photos["coffee"])
    platform.announce("b", "a", version_id="no such version")
    stages.drain()
    assert states(platform) == [("a", 1, "violation"), ("b", 1, "unreadable")]


def test_a_copy_deleted_between_stages_is_never_clear(service, platform, stages, copies):
    platform.upload("a", copies["cat"])
    stages.drain("extract", "index")
    service.objects.client.remove_object(bucket_name=platform.bucket, object_name="a")
    eventually(lambda: stages.drain() or platform.verdicts())
    assert (states(platform), platform.latest("a")["reason"]) == ([("a", 1, "unreadable")], "not_found")


@pytest.mark.parametrize("settings", [{"object_wait_seconds": 3600}], indirect=True)
def test_a_late_object_is_waited_for_and_holds_up_nothing(service, platform, stages, photos, copies):
    platform.announce("late")
    platform.upload("prompt", photos["coffee"])
    for _ in range(5):  # More often than a poisonous file is tried.
        stages.drain()
        platform.end_leases()
    assert states(platform) == [("prompt", 1, "clear")]
    platform.put("late", copies["cat"])
    stages.drain()
    assert states(platform)[1:] == [("late", 1, "violation")]


@pytest.mark.parametrize("key", ["never put", "folder/", "a//b", "./a", "/", "é" * 600, "nul\0"])
def test_an_object_that_is_not_there_is_unreadable(platform, stages, key):
    platform.announce("a", key)
    eventually(lambda: stages.drain() or platform.verdicts())
    assert (states(platform), platform.latest("a")["reason"]) == ([("a", 1, "unreadable")], "not_found")


def test_only_configured_buckets_are_read(service, platform, stages, photos):
    own, other = service.objects.own, f"other-{service.settings.prefix}"
    service.objects.make_bucket(other)
    service.objects.write("a", photos["cat"], other)
    original = next(service.objects.list(own, "originals/")).key
    places = [
        (other, "a"),
        (own, original),
        (own, f"{INBOX}../{original}"),
        (platform.bucket, f"../{other}/a"),
    ]
    for number, (bucket, key) in enumerate(places):
        platform.announce(str(number), key, bucket=bucket)
    stages.drain()
    assert [(verdict["reason"], verdict["sha256"]) for verdict in platform.verdicts()] == [
        *[("bucket_not_allowed", None)] * 3,
        ("not_found", None),
    ]


def test_an_oversized_object_is_refused_unread(platform, stages, photos, monkeypatch):
    monkeypatch.setattr("copyhound.pictures.limits.MOST_BYTES", 1000)
    platform.upload("a", photos["coffee"])
    stages.drain()
    assert (platform.latest("a")["reason"], platform.latest("a")["sha256"]) == ("over_limit", None)


@pytest.mark.parametrize("settings", [{"trial": True}], indirect=True)
def test_trial_mode_caps_verdicts_at_review(platform, stages, copies):
    platform.upload("a", copies["cat"])
    stages.drain()
    assert states(platform) == [("a", 1, "review")]


def test_a_recheck_waits_for_the_first_verdict_and_follows_it(platform, stages, copies):
    platform.upload("a", copies["cat"])
    platform.send(UploadRecheck(upload_id="a"))
    eventually(lambda: stages.drain() or len(platform.verdicts()) == 2)
    assert [(verdict["revision"], verdict["cause"]) for verdict in platform.verdicts()] == [
        (1, "upload"),
        (2, "recheck"),
    ]


def test_a_recheck_of_an_unknown_upload_is_a_dead_letter(platform, stages):
    platform.send(UploadRecheck(upload_id="a"))
    stages.drain()
    assert ([letter["upload_id"] for letter in platform.dead()], platform.verdicts()) == (["a"], [])


def test_a_decision_revises_the_verdict_and_an_outdated_one_is_a_dead_letter(platform, stages, copies):
    platform.upload("a", copies["cat"])
    stages.drain()
    for outcome in ("not_a_copy", "confirmed"):
        platform.send(
            ReviewDecided(
                upload_id="a", reference_id="cat", expected_revision=1, outcome=outcome, decided_by="x"
            )
        )
    stages.drain()
    assert states(platform) == [("a", 1, "violation"), ("a", 2, "clear")]
    assert ["revision 2" in letter["reason"] for letter in platform.dead()] == [True]


def test_erasing_removes_the_record_and_a_submitted_file(service, platform, stages, copies):
    platform.submit(copies["cat"], "a")
    stages.drain()
    key = platform.latest("a")["key"]
    platform.send(UploadErased(upload_id="a"))
    stages.drain()
    assert (service.ledger.latest("a"), service.objects.read(key)) == (None, None)


ENVELOPE = {"specversion": "1.0", "id": "1", "source": "/test", "type": "copyhound.upload.created.v1"}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (b"\xff\x00 not JSON", "Invalid JSON"),
        ("[]", "object"),
        (json.dumps(ENVELOPE), "data: Field required"),
        (json.dumps(ENVELOPE | {"data": {"upload_id": ""}}), "data.upload_id"),
        (json.dumps(ENVELOPE | {"type": "other.v1", "data": {}}), "unknown type"),
        (json.dumps(ENVELOPE | {"type": "copyhound.reference.withdrawn.v1", "data": {}}), "belongs in"),
        (" " * 300_000, "the limit is"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_malformed_message_is_a_dead_letter_and_the_next_is_served(platform, stages, blank, text, reason):
    platform.send_raw(text)
    platform.upload("next", blank)
    stages.drain()
    (letter,) = platform.dead()
    assert reason in letter["reason"]
    assert states(platform) == [("next", 1, "clear")]


def test_an_entry_without_an_event_is_a_dead_letter(service, platform, stages):
    service.database.redis.xadd(service.database.key(keys.UPLOADS), {"payload": "{}"})
    stages.drain()
    assert [letter["reason"] for letter in platform.dead()] == ["the entry has no field named event"]


def test_a_malformed_event_with_a_usable_id_still_gets_its_verdict(platform, stages, copies):
    platform.send_event("upload.created.v1", {"upload_id": "a", "key": "a"})
    stages.drain()
    assert (states(platform), len(platform.dead())) == ([("a", 1, "unreadable")], 1)
    platform.upload("a", copies["cat"])
    stages.drain()
    platform.send_event("upload.created.v1", {"upload_id": "a", "key": "a"})
    stages.drain()
    assert states(platform)[1:] == [("a", 2, "violation")]
