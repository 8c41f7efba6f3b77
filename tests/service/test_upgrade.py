"""The service goes on from what release 0.1.0 left in Redis and the object store.

The archive holds each Redis key as DUMP gives it, and both buckets. That release wrote it, with its own
model, from scikit-image's photos at 288 px, and stopped with work in every stream. It is never made again.
"""

import zipfile
from pathlib import Path

import pytest

from benchmarks.service_harness import Platform, eventually
from copyhound.catalogue import Rights
from copyhound.errors import CopyhoundError
from copyhound.moderation import Reviser
from copyhound.moderation.evidence import read_preview
from copyhound.weights import model_version
from copyhound_workers import keys, upgrade
from copyhound_workers.messages import ReferenceWithdrawn, UploadRecheck
from copyhound_workers.service import Service
from copyhound_workers.status import survey
from tests.service.fixtures import Stages, make_settings, states

FOR_EVER = dict.fromkeys(("past_days", "duplicate_days", "retention_hours"), 36_500)
ISSUED_BY_THE_RELEASE = 7


@pytest.fixture
def service(servers):
    service = Service(make_settings(servers, buckets=("released-uploads",), **FOR_EVER))
    buckets = {"own": service.objects.own, "uploads": "released-uploads"}
    for bucket in buckets.values():
        service.objects.make_bucket(bucket)
    with zipfile.ZipFile(Path(__file__).with_name("release-0.1.0.zip")) as archive:
        for path in archive.namelist():
            place, _, name = path.partition("/")
            if place == "redis":
                service.database.redis.restore(service.database.key(name), 0, archive.read(path))
            else:
                service.objects.write(name, archive.read(path), buckets[place])
    service.prepare()
    return service


def settle(service, stages):
    def idle():
        Platform(service).end_leases()
        stages.drain()
        return not any(stream.backlog for stream in survey(service).streams)

    eventually(idle)
    stages.revise()


def test_work_in_flight_is_finished_and_no_verdict_changes(service, platform, stages):
    platform.announce("accused")
    settle(service, stages)
    assert sorted(states(platform)[ISSUED_BY_THE_RELEASE:]) == [
        ("in-hand", 1, "violation"),
        ("to-index", 1, "violation"),
        ("to-verify", 1, "violation"),
        ("to-verify-astronaut", 1, "clear"),
        ("unread", 1, "violation"),
    ]
    assert platform.latest("unread")["model_version"] == model_version()
    assert {each.id: (each.rights.holder, each.rights.title, each.held) for each in service.catalogue} == {
        "cat": ("Ann", "Chelsea", False),
        "coffee": ("Ann", None, False),
        "rival": ("Eve", None, True),
        "camera": ("Bob", "Camera", False),
        "coins": ("Bob", None, False),
    }
    assert (len(platform.dead()), Reviser.backlog(service.store)) == (1, 0)


def test_verdicts_cases_and_decisions_go_on(service, platform, stages):
    ledger = service.ledger
    (case,) = ledger.cases.page("violation").items
    assert (case.upload_id, ledger.latest("accused").metadata) == ("accused", {"post": 7})
    assert read_preview(service.store, case.id, "upload").startswith(b"\xff\xd8")
    assert ledger.decide("accused", "cat", 1, "not_a_copy", "reviewer").verdict == "clear"
    platform.send(UploadRecheck(upload_id="permitted"))
    settle(service, stages)
    assert (ledger.latest("permitted").revision, ledger.latest("permitted").reason) == (3, "permitted")
    platform.send(ReferenceWithdrawn(reference_id="coffee"))
    settle(service, stages)
    assert (ledger.latest("licensed").revision, ledger.latest("licensed").verdict) == (2, "clear")


def test_a_reference_registered_at_once_finds_past_uploads(service, platform, photos, monkeypatch):
    monkeypatch.setattr("copyhound.moderation.reviser.RENEWALS_A_STEP", 1)
    for name in ("rocket", "astronaut"):
        service.catalogue.register(name, photos[name], Rights(published_at="2000-01-01"))
    stages = Stages(service)
    stages.revise()
    settle(service, stages)
    found = [v for v in platform.verdicts() if v["cause"] == "reference_registered"]
    assert [(v["upload_id"], v["verdict"]) for v in found] == [
        ("past-rocket", "violation"),
        ("to-verify-astronaut", "violation"),
    ]
    assert {verdict["model_version"] for verdict in found} == {model_version()}


def test_a_worker_waits_until_the_earlier_versions_have_stopped(service, platform, cluster):
    database = service.database
    database.redis.delete(database.key(keys.REPLICAS))
    database.take_turn(keys.REVISER, 3600)
    cluster.start("verify")
    eventually(lambda: "waiting for the earlier version" in cluster.logs())
    assert (len(platform.verdicts()), database.redis.get(database.key.format)) == (
        ISSUED_BY_THE_RELEASE,
        b"1",
    )
    database.redis.delete(database.key.turn(keys.REVISER))
    eventually(lambda: platform.verdicts("to-verify"))
    assert int(database.redis.get(database.key.format)) == keys.FORMAT


def test_a_replica_that_still_reports_holds_the_upgrade_back(service, stages):
    for duty in stages.index.duties():
        duty.run()
    assert not upgrade.take_over(service)


def test_a_later_format_is_refused(service):
    service.database.redis.set(service.database.key.format, keys.FORMAT + 1)
    with pytest.raises(CopyhoundError, match="newer copyhound"):
        service.prepare()
