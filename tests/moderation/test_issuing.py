import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from copyhound.catalogue import Rights
from copyhound.errors import CopyhoundError
from copyhound.moderation import Policy, StaleError, Unreadable
from tests.moderation.desk import Desk, listen


def test_a_verdict_is_announced_with_the_uploads_whole_state(desk, copies, monkeypatch):
    heard = listen(desk.store, monkeypatch)
    issued = desk.upload("u", copies["cat"], {"cat": 0.99}, metadata={"post": [1, None]})
    assert heard == [json.loads(issued.model_dump_json())]
    assert (issued.verdict, issued.revision, issued.cause) == ("violation", 1, "upload")
    assert issued.metadata == {"post": [1, None]}
    assert issued.catalogue_sequence == desk.store.head()
    assert issued.matches[0].rights.holder == "Studio"
    assert desk.ledger.latest("u") == issued


def test_a_non_copy_costs_one_small_transaction_and_no_blob(desk, copies, monkeypatch):
    checked = desk.check(copies["coffee"], {"cat": 0.01})
    transactions = []
    monkeypatch.setattr(desk.store, "commit", transactions.append)
    monkeypatch.setattr(desk.store, "write_blob", lambda *_: pytest.fail("a blob was written"))
    issued = desk.ledger.issue(desk.event("u"), checked, receipt="1-0")
    (transaction,) = transactions
    assert (issued.verdict, issued.matches, transaction.receipt) == ("clear", (), "1-0")
    assert {table for table, _ in transaction.writes} == {"uploads", "past"}
    assert sum(map(len, transaction.writes.values())) < 700 + 400 * len(checked.features)


def test_the_same_bytes_are_a_duplicate_for_a_week(desk, copies):
    desk.upload("u", copies["coffee"], {})
    desk.wait(days=6)
    assert desk.upload("u", copies["coffee"], {}) is None
    desk.wait(days=2)
    assert desk.upload("u", copies["coffee"], {}).revision == 2


def test_a_duplicate_is_still_acknowledged(desk, copies, monkeypatch):
    desk.upload("u", copies["coffee"], {})
    transactions = []
    monkeypatch.setattr(desk.store, "commit", transactions.append)
    desk.ledger.issue(desk.event("u"), desk.check(copies["coffee"], {}), receipt="2-0")
    assert [(t.receipt, t.writes, t.announcements) for t in transactions] == [("2-0", {}, [])]


def test_workers_racing_on_one_upload_publish_once(desk, copies):
    event, checked = desk.event("u"), desk.check(copies["cat"], {"cat": 0.99})
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda _: desk.ledger.issue(event, checked), range(6)))
    assert [issued.revision for issued in results if issued] == [1]
    assert desk.ledger.tally("cat").matches == desk.ledger.cases.count("violation") == 1


def test_other_bytes_get_a_higher_revision_and_close_the_old_case(desk, copies):
    desk.upload("u", copies["cat"], {"cat": 0.99})
    swapped = desk.upload("u", copies["coffee"], {})
    assert (swapped.verdict, swapped.revision, swapped.previous_verdict) == ("clear", 2, "violation")
    assert (desk.ledger.cases.count("violation"), desk.ledger.cases.count("closed")) == (0, 1)
    swapped_back = desk.upload("u", copies["cat"], {"cat": 0.99})
    assert (swapped_back.verdict, swapped_back.revision) == ("violation", 3)
    assert (desk.ledger.cases.count("violation"), desk.ledger.cases.count("closed")) == (1, 0)


def test_an_overtaken_event_does_not_replace_the_newer_bytes(desk, copies):
    earlier = desk.now() - timedelta(seconds=5)
    desk.upload("u", copies["cat"], {"cat": 0.99})
    assert desk.upload("u", copies["coffee"], {}, received_at=earlier) is None
    assert desk.ledger.latest("u").verdict == "violation"


def test_a_repeated_event_whose_object_is_gone_changes_nothing(desk, copies):
    desk.upload("u", copies["cat"], {"cat": 0.99})
    assert desk.ledger.issue(desk.event("u"), Unreadable("not_found")) is None


def test_a_failed_recheck_keeps_a_match_and_is_never_clear(desk, copies):
    desk.upload("copy", copies["cat"], {"cat": 0.99})
    desk.upload("other", copies["coffee"], {})
    gone = Unreadable("not_found")
    assert desk.ledger.issue(desk.event("copy"), gone, cause="recheck").verdict == "violation"
    assert desk.ledger.issue(desk.event("other"), gone, cause="recheck").verdict == "unreadable"


def test_an_unreadable_upload_can_be_replayed(desk, copies):
    checked = desk.check(copies["cat"], {"cat": 0.99})
    crashed = Unreadable("crashed", "it killed its worker", checked.sha256)
    first = desk.ledger.issue(desk.event("u"), crashed)
    assert (first.verdict, first.reason, first.detail) == ("unreadable", "crashed", "it killed its worker")
    assert desk.ledger.issue(desk.event("u"), crashed) is None
    assert desk.ledger.issue(desk.event("u"), checked).verdict == "violation"


def test_a_reference_withdrawn_just_before_the_commit_is_not_named(desk, copies, monkeypatch):
    write_blob = desk.store.write_blob

    def withdraw_meanwhile(name, data):
        desk.catalogue.withdraw("cat")
        write_blob(name, data)

    monkeypatch.setattr(desk.store, "write_blob", withdraw_meanwhile)
    assert desk.upload("u", copies["cat"], {"cat": 0.99}).verdict == "clear"
    assert not list(desk.store.folder.rglob("*.jpg"))


def test_a_reference_given_another_picture_must_be_verified_again(desk, copies, photos):
    checked = replace(
        desk.check(copies["cat"], {"cat": 0.99}), verified={"cat": desk.catalogue.get("cat").sha256}
    )
    desk.register("cat", photos["coffee"])
    with pytest.raises(StaleError):
        desk.ledger.issue(desk.event("u"), checked)
    assert desk.ledger.latest("u") is None


def test_shadow_matches_are_counted_and_never_named(desk, copies):
    desk.catalogue.update("cat", Rights(shadow=True))
    issued = desk.upload("u", copies["cat"], {"cat": 0.99})
    assert (issued.verdict, issued.matches) == ("clear", ())
    assert (desk.ledger.tally("cat").shadowed, desk.ledger.cases.count("violation")) == (1, 0)


def test_a_trial_caps_verdicts_at_review(desk, copies):
    issued = Desk(desk.catalogue, trial=True).upload("u", copies["cat"], {"cat": 0.99})
    assert (issued.verdict, issued.reason) == ("review", "trial_mode")


def test_a_flood_sends_matches_to_review_until_it_is_lifted(desk, copies):
    desk = Desk(desk.catalogue, flood_matches=3)
    verdicts = [desk.upload(f"u{n}", copies["cat"], {"cat": 0.99}) for n in range(5)]
    assert [issued.reason for issued in verdicts] == [None] * 3 + ["reference_flooding"] * 2
    desk.wait(hours=5)
    assert desk.upload("later", copies["cat"], {"cat": 0.99}).verdict == "review"
    assert [(flood.reference_id, flood.limit) for flood in desk.ledger.floods()] == [("cat", 3)]

    desk.catalogue.update("cat", Rights(title="Another title"))
    desk.revise()
    assert desk.ledger.cases.count("violation") == 3

    desk.ledger.lift_flood("cat")
    desk.revise()
    assert desk.ledger.cases.count("violation") == 6
    assert [desk.upload(f"v{n}", copies["cat"], {"cat": 0.99}).verdict for n in range(5)] == ["violation"] * 5
    assert desk.ledger.floods() == []


def test_slow_or_licensed_matches_are_no_flood(desk, copies):
    desk = Desk(desk.catalogue, flood_matches=2)
    desk.catalogue.update("cat", Rights(holder_accounts=["studio"]))
    for number in range(4):
        desk.upload(f"own{number}", copies["cat"], {"cat": 0.99}, uploader="studio")
    for number in range(4):
        desk.upload(f"u{number}", copies["cat"], {"cat": 0.99}, uploader="other")
        desk.wait(hours=2)
    assert (desk.ledger.floods(), desk.ledger.tally("cat").matches) == ([], 8)


def test_withdrawing_a_flooding_reference_ends_its_alert(desk, copies):
    desk = Desk(desk.catalogue, flood_matches=1)
    for number in range(2):
        desk.upload(f"u{number}", copies["cat"], {"cat": 0.99})
    assert desk.ledger.floods()
    desk.catalogue.withdraw("cat")
    desk.revise()
    assert desk.ledger.floods() == []


@pytest.mark.parametrize("fault", [{"past_days": -1}, {"flood_matches": 0}, {"violation_score": 0.001}])
def test_a_senseless_policy_is_refused(fault):
    with pytest.raises(CopyhoundError):
        Policy(**fault)
