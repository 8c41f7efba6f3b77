from copyhound.moderation.packing import unpack
from tests.moderation.desk import Desk

TABLES = ("uploads", "past", "expiry", "matches", "cases", "queue", "decisions", "dismissals")


def previews(desk):
    return list(desk.store.folder.rglob("*.jpg"))


def test_erasure_leaves_nothing_but_the_id_and_its_revision(desk, copies):
    issued = desk.upload("u", copies["cat"], {"cat": 0.5}, uploader="somebody")
    desk.ledger.decide("u", "cat", 1, "not_a_copy", "first")
    desk.upload("u", copies["coffee"], {})
    desk.revise()
    assert (len(previews(desk)), len(desk.reviser.past)) == (2, 1)

    desk.ledger.erase("u")
    desk.revise()
    (_, _, tombstone), (_, _, row) = desk.rows(*TABLES)
    assert issued.sha256 not in unpack(tombstone) and "somebody" not in unpack(tombstone) and row == "-"
    assert (previews(desk), len(desk.reviser.past), desk.ledger.latest("u")) == ([], 0, None)


def test_an_event_in_flight_does_not_bring_an_erased_upload_back(desk, copies):
    event = desk.event("u")
    desk.upload("u", copies["cat"], {"cat": 0.99})
    desk.ledger.erase("u")
    assert desk.ledger.issue(event, desk.check(copies["cat"], {"cat": 0.99}), cause="recheck") is None
    assert desk.upload("u", copies["cat"], {"cat": 0.99}).revision == 2


def test_an_upload_erased_while_it_waits_gets_one_verdict_and_is_not_kept(desk, copies):
    event, checked = desk.event("u"), desk.check(copies["cat"], {"cat": 0.99})
    desk.ledger.erase("u")
    assert desk.ledger.issue(event, checked).verdict == "violation"
    assert desk.ledger.issue(event, checked) is None
    assert (desk.ledger.latest("u"), previews(desk), desk.rows("cases", "matches")) == (None, [], [])


def test_a_delayed_erasure_spares_a_later_upload(desk, copies):
    asked = desk.now()
    desk.upload("u", copies["coffee"], {})
    desk.ledger.erase("u", at=asked)
    assert desk.ledger.latest("u")


def test_everything_expires_at_its_stated_time(desk, copies):
    desk.upload("copy", copies["cat"], {"cat": 0.99})
    desk.upload("other", copies["coffee"], {})
    desk.ledger.erase("never seen")
    desk.wait(days=29)
    desk.expire()
    assert len(desk.rows("past")) == 3
    desk.wait(days=2)
    desk.expire()
    assert [key for _, key, _ in desk.rows("uploads", "past")] == ["copy"]
    desk.wait(days=333)
    desk.expire()
    assert len(previews(desk)) == 2
    desk.wait(days=2)
    desk.expire()
    assert (desk.rows(*TABLES), previews(desk)) == ([], [])


def test_revisions_do_not_restart_once_an_upload_is_forgotten(desk, copies):
    desk.upload("u", copies["coffee"], {})
    desk.upload("u", copies["rocket"], {})
    desk.wait(days=31)
    desk.expire()
    assert desk.rows("uploads") == []
    issued = desk.upload("u", copies["coffee"], {})
    assert (issued.revision, issued.previous_verdict) == (3, None)


def test_duplicates_are_remembered_though_no_fingerprints_are(desk, copies):
    desk = Desk(desk.catalogue, past_days=0)
    desk.upload("u", copies["coffee"], {})
    desk.wait(days=1)
    desk.expire()
    assert desk.upload("u", copies["coffee"], {}) is None
    desk.wait(days=7)
    desk.expire()
    assert desk.rows(*TABLES) == []
