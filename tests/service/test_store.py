import pytest

from copyhound.catalogue.store import Announcement, Transaction
from copyhound_workers import keys
from copyhound_workers.database import Append
from copyhound_workers.queue import Consumer
from copyhound_workers.store import AnsweredError, OutdatedShortlistError
from tests.store_conformance import StoreConformance


class TestRedisStore(StoreConformance):
    @pytest.fixture
    def store(self, service):
        return service.store


@pytest.fixture
def consumer(service):
    return Consumer(service.database, "test", 60)


@pytest.fixture
def entry(platform, consumer):
    platform.send_raw("anything")
    return consumer.read([keys.UPLOADS], 1)[0]


def verdict_for(receipt):
    announcement = Announcement("verdict.issued.v1", '{"upload_id": "a", "verdict": "clear"}')
    return Transaction(writes={("t", "a"): "1"}, announcements=[announcement], receipt=receipt)


def test_a_receipt_commits_once(service, platform, entry):
    service.store.commit(verdict_for(entry.receipt()))
    with pytest.raises(AnsweredError):
        service.store.commit(verdict_for(entry.receipt()))
    assert len(platform.verdicts()) == 1


def test_a_receipt_fails_if_a_candidate_changed_after_the_shortlist(service, platform, entry):
    service.store.commit(Transaction(changed=["old", "new"]))
    with pytest.raises(OutdatedShortlistError):
        service.store.commit(verdict_for(entry.receipt(["old", "new"], sequence=1)))
    assert (platform.verdicts(), service.store.read("t", ["a"])) == ([], [None])
    service.store.commit(verdict_for(entry.receipt(["old"], sequence=1)))
    assert len(platform.verdicts()) == 1


def test_a_hand_over_happens_once_and_keeps_bytes(consumer, entry):
    for _ in range(2):
        consumer.hand_over([(entry, [Append(keys.TO_INDEX, {"job": bytes(range(256))})])])
    assert [job.fields for job in consumer.read([keys.TO_INDEX], 5)] == [{b"job": bytes(range(256))}]
