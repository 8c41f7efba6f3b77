from contextlib import suppress

import pytest
import urllib3
from redis.exceptions import OutOfMemoryError

from benchmarks.service_harness import eventually
from copyhound_workers import dead_letters, keys
from copyhound_workers.drain import MOST_ATTEMPTS, Drainer
from copyhound_workers.queue import Consumer
from copyhound_workers.status import survey
from copyhound_workers.store import AnsweredError
from tests.service.fixtures import states

pytestmark = pytest.mark.usefixtures("cat_registered")


class Death(BaseException):
    """Nothing handles it, as nothing handles SIGKILL."""


def break_stage(monkeypatch, stage, error, marker=b"bad"):
    handle = stage.handle

    def failing(entry):
        if any(
            b'"%s"' % marker in value for value in entry.fields.values()
        ) and b"crashed" not in entry.fields.get(b"job", b""):
            raise error
        return handle(entry)

    monkeypatch.setattr(stage, "handle", failing)


@pytest.mark.parametrize("name", keys.INPUTS)
@pytest.mark.parametrize("error", [Death(), ZeroDivisionError()], ids=["death", "exception"])
def test_poison_costs_one_unreadable_and_one_dead_letter(
    service, platform, stages, blank, monkeypatch, name, error
):
    for upload_id in ("before", "bad", "after"):
        platform.upload(upload_id, blank)
    with monkeypatch.context() as patch:
        break_stage(patch, getattr(stages, name), error)
        for _ in range(MOST_ATTEMPTS + 2):
            with suppress(Death):
                stages.drain()
            platform.end_leases()
    assert sorted(states(platform)) == [
        ("after", 1, "clear"),
        ("bad", 1, "unreadable"),
        ("before", 1, "clear"),
    ]
    assert platform.latest("bad")["reason"] == "crashed"
    (dead,) = dead_letters.stored(service.database)
    dead_letters.replay(service.database, dead)
    stages.drain()
    assert (states(platform)[-1], platform.dead()) == (("bad", 2, "clear"), [])
    assert not service.database.redis.exists(service.database.key("attempts"))


def test_an_outage_is_never_held_against_a_file(platform, stages, blank, monkeypatch):
    monkeypatch.setattr("copyhound_workers.drain._RETRY_SECONDS", 0)
    platform.upload("bad", blank)
    with monkeypatch.context() as patch:
        break_stage(patch, stages.extract, urllib3.exceptions.ProtocolError())
        for _ in range(MOST_ATTEMPTS + 3):
            stages.drain()
            platform.end_leases()
    assert platform.verdicts() == []
    stages.drain()
    assert (states(platform), platform.dead()) == ([("bad", 1, "clear")], [])


def test_a_stop_in_mid_batch_hands_on_what_is_done_and_frees_the_rest(
    service, platform, stages, blank, monkeypatch
):
    for number in range(6):
        platform.upload(str(number), blank)
    handled, handle = [], stages.extract.handle
    monkeypatch.setattr(stages.extract, "handle", lambda entry: handled.append(entry) or handle(entry))
    Drainer(stages.extract, stopping=lambda: len(handled) == 2).drain(60)
    stages.drain("index", "verify")
    assert len(platform.verdicts()) == 2
    stages.drain()
    assert sorted(states(platform)) == [(str(number), 1, "clear") for number in range(6)]


@pytest.mark.parametrize("settings", [{"lease_seconds": 3600}], indirect=True)
def test_a_lease_keeps_an_entry_from_others_until_it_ends(service, platform):
    platform.send_raw("anything")
    first, second = (Consumer(service.database, name, 3600) for name in "ab")
    (entry,) = first.read([keys.UPLOADS], 1)
    platform.end_leases()
    first.renew([entry])
    assert second.reclaim([keys.UPLOADS]) is None
    platform.end_leases()
    assert second.reclaim([keys.UPLOADS]).attempt == 1
    first.release([entry], 0)  # No longer its to release.
    assert first.reclaim([keys.UPLOADS]) is None


def test_two_workers_on_one_entry_publish_once(service, platform, stages, copies):
    platform.upload("a", copies["cat"])
    stages.drain("extract", "index")
    (entry,) = Consumer(service.database, "slow", 60).read([keys.TO_VERIFY], 1)
    platform.end_leases()
    stages.drain()
    with pytest.raises(AnsweredError):
        stages.verify.handle(entry)
    assert states(platform) == [("a", 1, "violation")]


@pytest.mark.parametrize("settings", [{"intake_backlog": 1}], indirect=True)
def test_intake_pauses_while_a_later_stage_is_far_behind(service, platform, stages, blank):
    platform.upload("a", blank)
    stages.drain("extract")
    assert survey(service).intake_paused
    stages.drain("index", "verify")
    assert not survey(service).intake_paused


def test_a_full_redis_stops_intake_and_lets_pending_work_finish(service, platform, stages, copies, blank):
    redis = service.database.redis
    platform.upload("taken", copies["cat"])
    stages.drain("extract")
    platform.upload("waiting", blank)
    redis.config_set("maxmemory", 1)
    try:
        with pytest.raises(OutOfMemoryError):
            platform.announce("refused")
        eventually(lambda: not stages.extract.admits())
        stages.drain()
        assert states(platform) == [("taken", 1, "violation")]
        assert survey(service).intake_paused
    finally:
        redis.config_set("maxmemory", 0)
    eventually(lambda: stages.drain() or len(platform.verdicts()) == 2)
    assert states(platform)[1:] == [("waiting", 1, "clear")]


def test_verify_takes_one_job_at_a_time_unless_it_is_behind(service, platform, stages, blank, monkeypatch):
    for number in range(6):
        platform.upload(str(number), blank)
    stages.drain("extract", "index")
    consumer, sizes = Consumer(service.database, "test", 60), []
    for seconds in (3600, -3600, -3600):
        monkeypatch.setattr("copyhound_workers.stages.verify._BEHIND_SECONDS", seconds)
        sizes.append(len(stages.verify.read(consumer, 0)))
    assert sizes == [1, 1, 4]


def test_the_backlog_is_right_after_a_writer_deletes_entries(service, platform, stages):
    def backlog():
        return next(stream.backlog for stream in survey(service).streams if stream.name == keys.UPLOADS)

    for _ in range(3):
        platform.send_raw("anything")
    assert backlog() == 3
    service.database.redis.xtrim(service.database.key(keys.UPLOADS), maxlen=1, approximate=False)
    stages.drain()
    assert backlog() == 0
    platform.send_raw("anything")
    assert backlog() == 1
