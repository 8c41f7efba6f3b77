import json
from datetime import timedelta

import pytest

from benchmarks.service_harness import eventually
from copyhound_workers import keys
from copyhound_workers.buckets import prepare_buckets
from copyhound_workers.notifications import Notifications
from tests.service.fixtures import NOTIFIED_PREFIX, states

WATCHING = {"buckets": ("watched-by-hand",), "watch": ("watched-by-hand/in/",)}


def from_s3(key, name="ObjectCreated:Put", bucket="watched-by-hand"):
    place = {"bucket": {"name": bucket}, "object": {"key": key, "size": 1, "eTag": "e", "sequencer": "0"}}
    record = {"eventVersion": "2.1", "eventSource": "aws:s3", "eventTime": "2999-01-02T03:04:05.678Z"}
    return json.dumps({"Records": [record | {"eventName": name, "s3": place}]})


@pytest.mark.parametrize(
    "settings",
    [{"prefix": NOTIFIED_PREFIX, "buckets": ("watched",), "watch": ("watched/in/",)}],
    indirect=True,
)
def test_putting_a_file_in_a_minio_bucket_is_a_whole_integration(
    service, platform, stages, cat_registered, copies, monkeypatch
):
    monkeypatch.setattr("copyhound_workers.notifications._GRACE", timedelta(0))
    for _ in range(2):
        prepare_buckets(service)
    platform.put("elsewhere.jpg", copies["cat"])
    platform.put("in/a b+c%ü.jpg", copies["cat"])
    notifications = Notifications(service)
    eventually(lambda: notifications.forward() or stages.drain() or platform.verdicts())
    assert states(platform) == [("watched/in/a b+c%ü.jpg", 1, "violation")]
    assert notifications.reconcile() == 0


@pytest.mark.parametrize("settings", [WATCHING], indirect=True)
@pytest.mark.parametrize("way", ["list", "stream"])
def test_s3_notifications_count_for_watched_creations_only(
    service, platform, stages, cat_registered, copies, way
):
    platform.put("in/a b+.jpg", copies["cat"])
    texts = [
        from_s3("in/a+b%2B.jpg"),
        from_s3("out/a.jpg"),
        from_s3("in/folder/"),
        from_s3("in/a.jpg", bucket="unlisted"),
        from_s3("in/a.jpg", "ObjectRemoved:Delete"),
        from_s3("in/a.jpg", "s3:ObjectCreated:PutTagging"),
        json.dumps({"Service": "Amazon S3", "Event": "s3:TestEvent"}),
        "nonsense",
    ]
    for text in texts:
        if way == "list":
            service.database.redis.rpush(service.database.key(keys.NOTIFICATIONS), text)
            Notifications(service).forward()
        else:
            platform.send_raw(text)
    stages.drain()
    assert (states(platform), len(platform.dead())) == ([("watched-by-hand/in/a b+.jpg", 1, "violation")], 1)


@pytest.mark.parametrize("settings", [{"buckets": ("silent",), "watch": ("silent/in/",)}], indirect=True)
def test_reconciling_announces_each_missed_object_once(
    service, platform, stages, cat_registered, copies, blank, monkeypatch
):
    monkeypatch.setattr("copyhound_workers.notifications._GRACE", timedelta(0))
    notifications = Notifications(service)
    platform.put("out.jpg", blank)
    for data in (blank, copies["cat"]):
        platform.put("in/a.jpg", data)
        assert (notifications.reconcile(), notifications.reconcile()) == (1, 0)
        stages.drain()
    assert states(platform) == [("silent/in/a.jpg", 1, "clear"), ("silent/in/a.jpg", 2, "violation")]
    redis = service.database.redis
    assert {redis.ttl(key) > 0 for key in redis.scan_iter(service.database.key.seen("*"))} == {True}
