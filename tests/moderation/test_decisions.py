from concurrent.futures import ThreadPoolExecutor

import pytest

from copyhound.catalogue import Rights
from copyhound.moderation import OutdatedError, UnknownError


@pytest.fixture
def doubtful(desk, copies):
    return desk.upload("u", copies["cat"], {"cat": 0.5})


@pytest.mark.parametrize(
    ("outcome", "verdict"), [("confirmed", "violation"), ("not_a_copy", "clear"), ("permitted", "licensed")]
)
def test_a_decision_is_a_new_revision_recorded_with_who_and_when(desk, doubtful, outcome, verdict):
    before = desk.now()
    issued = desk.ledger.decide("u", "cat", doubtful.revision, outcome, "first", "looked closely")
    assert (issued.verdict, issued.revision, issued.cause) == (verdict, 2, "decision")
    (case,) = desk.ledger.cases.page("decided").items
    last = case.history[-1]
    assert (last.reason, last.decided_by, last.note) == (outcome, "first", "looked closely")
    assert before <= last.at <= desk.now()
    assert desk.ledger.cases.count("review") == 0


def test_of_reviewers_who_saw_the_same_revision_one_decides(desk, doubtful):
    def decide(name):
        try:
            desk.ledger.decide("u", "cat", 1, "confirmed", name)
        except OutdatedError:
            return None
        return name

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(decide, "abcd"))
    (case,) = desk.ledger.cases.page("decided").items
    assert [event.decided_by for event in case.history] == [None, winner]


def test_a_rejected_match_does_not_come_back_for_the_same_bytes(desk, doubtful, copies, photos):
    desk.ledger.decide("u", "cat", 1, "not_a_copy", "first")
    assert desk.upload("u", copies["cat"], {"cat": 0.99}, cause="recheck").verdict == "clear"
    desk.wait(days=400)
    desk.expire()
    assert desk.upload("again", copies["cat"], {"cat": 0.99}).verdict == "clear"
    assert desk.upload("true copy", photos["cat"], {"cat": 0.99}).verdict == "violation"


def test_a_permission_is_for_one_upload_only(desk, doubtful, copies):
    desk.ledger.decide("u", "cat", 1, "permitted", "first")
    assert desk.upload("other", copies["cat"], {"cat": 0.99}).verdict == "violation"


def test_automation_leaves_a_confirmation_standing(desk, doubtful, copies):
    desk.ledger.decide("u", "cat", 1, "confirmed", "first")
    assert desk.upload("u", copies["cat"], {}, cause="recheck").verdict == "violation"
    desk.catalogue.update("cat", Rights(published_at="2999-01-01"))
    desk.revise()
    assert desk.ledger.latest("u").verdict == "violation"


def test_an_appeal_reverses_a_decision_and_both_stay_on_record(desk, doubtful, copies):
    desk.ledger.decide("u", "cat", 1, "not_a_copy", "first")
    assert desk.ledger.decide("u", "cat", 2, "confirmed", "second").verdict == "violation"
    (case,) = desk.ledger.cases.page("decided").items
    assert [event.decided_by for event in case.history] == [None, "first", "second"]
    assert desk.upload("again", copies["cat"], {"cat": 0.99}).verdict == "violation"


def test_a_decision_on_one_pair_leaves_the_other_open(desk, copies, photos):
    desk.register("coffee", photos["coffee"], holder="Studio", published_at="2020-01-01")
    desk.upload("u", copies["cat"], {"cat": 0.5, "coffee": 0.6})
    assert desk.ledger.decide("u", "cat", 1, "not_a_copy", "first").verdict == "review"
    (still_open,) = desk.ledger.cases.page("review").items
    assert (still_open.reference_id, still_open.revision) == ("coffee", 2)


@pytest.mark.parametrize(("upload_id", "reference_id"), [("nobody", "cat"), ("u", "nothing")])
def test_a_decision_on_an_unknown_pair_is_refused(desk, doubtful, upload_id, reference_id):
    with pytest.raises(UnknownError):
        desk.ledger.decide(upload_id, reference_id, 1, "confirmed", "first")
