from dataclasses import replace

import pytest

from copyhound.catalogue import Rights
from copyhound.moderation import Reviser
from tests.moderation.desk import Desk, listen

OLD = {"holder": "Studio", "published_at": "2020-01-01"}


def test_a_new_reference_finds_its_past_copies(desk, photos, copies, monkeypatch):
    for name in ("coffee", "rocket", "astronaut"):
        assert desk.upload(name, copies[name]).verdict == "clear"
    heard = listen(desk.store, monkeypatch)
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert [(v["upload_id"], v["verdict"], v["revision"], v["cause"]) for v in heard] == [
        ("coffee", "violation", 2, "reference_registered")
    ]
    (case,) = desk.ledger.cases.page("violation").items
    assert case.evidence.previews.keys() == {"upload", "reference"}
    assert Reviser.position(desk.store) == desk.store.head()


def test_an_upload_older_than_the_work_is_only_reviewed(desk, photos, copies):
    desk.upload("u", copies["coffee"])
    desk.register("work", photos["coffee"], holder="Studio")
    desk.revise()
    assert desk.ledger.latest("u").reason == "uploaded_before_publication"


def test_every_one_of_many_past_copies_is_found(desk, photos, copies):
    for number in range(40):
        desk.upload(f"u{number}", copies["coffee"], {})
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert desk.ledger.cases.count("violation", "work") == 40


@pytest.mark.parametrize("restart", [False, True])
def test_an_upload_in_flight_during_the_search_is_not_missed(desk, photos, copies, restart):
    event, checked = desk.event("u"), desk.check(copies["coffee"])
    desk.bucket["u"] = copies["coffee"]
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert desk.ledger.issue(event, checked).verdict == "clear"
    if restart:
        desk.reviser = desk.new_reviser()
    desk.revise()
    assert desk.ledger.latest("u").verdict == "violation"


def issue_by_an_older_model(desk, upload_id, data):
    checked, desk.bucket[upload_id] = desk.check(data), data
    older = replace(checked.features, model="older")
    desk.ledger.issue(desk.event(upload_id), replace(checked, features=older))


def test_a_new_model_describes_past_uploads_again_and_revises_nothing(desk, photos, copies):
    issue_by_an_older_model(desk, "u", copies["coffee"])
    desk.revise()
    assert desk.ledger.latest("u").revision == 1
    assert "older" not in str(desk.rows("past"))
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert desk.ledger.latest("u").verdict == "violation"


def test_an_outage_delays_the_search_and_loses_nothing(desk, photos, copies):
    desk.upload("u", copies["coffee"])
    desk.register("work", photos["coffee"], **OLD)

    def unreachable(_):
        raise ConnectionError

    with pytest.raises(ConnectionError):
        Reviser(desk.ledger, unreachable).step()
    desk.revise()
    assert desk.ledger.latest("u").verdict == "violation"


def test_a_trimmed_log_loses_no_change(desk, photos, copies):
    desk.upload("u", copies["coffee"])
    desk.upload("v", copies["cat"])
    desk.register("work", photos["coffee"], **OLD)
    desk.catalogue.withdraw("cat")
    desk.store.trim_log(desk.store.head())
    desk.revise()
    assert [desk.ledger.latest(name).verdict for name in "uv"] == ["violation", "clear"]


def test_an_upload_overwritten_since_is_not_accused(desk, photos, copies):
    desk.upload("u", copies["coffee"])
    desk.bucket["u"] = photos["coffee"]
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert desk.ledger.latest("u").revision == 1


@pytest.mark.parametrize("past_days", [0, 30])
def test_uploads_past_their_time_are_not_searched(desk, photos, copies, past_days):
    desk = Desk(desk.catalogue, past_days=past_days)
    desk.upload("u", copies["coffee"])
    desk.revise()
    desk.wait(days=past_days, seconds=1)
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert (desk.ledger.latest("u").verdict, len(desk.reviser.past)) == ("clear", 0)


def test_a_held_reference_accuses_nobody_until_it_is_settled(desk, photos, copies):
    desk.upload("u", copies["cat"])
    assert desk.register("rival", copies["cat"], holder="Rival").outcome == "held"
    desk.revise()
    assert [match.reference_id for match in desk.ledger.latest("u").matches] == ["cat"]
    desk.catalogue.settle("rival", accept=True, by="admin")
    desk.revise()
    assert {match.reference_id for match in desk.ledger.latest("u").matches} == {"cat", "rival"}


def test_a_reference_that_comes_while_the_past_is_described_again_misses_nothing(
    desk, photos, copies, monkeypatch
):
    monkeypatch.setattr("copyhound.moderation.reviser.RENEWALS_A_STEP", 1)
    for name in ("coffee", "rocket", "astronaut"):
        issue_by_an_older_model(desk, name, copies[name])
    desk.register("work", photos["coffee"], **OLD)
    desk.reviser.step()
    assert desk.ledger.latest("coffee").verdict == "clear"
    desk.reviser = desk.new_reviser()
    desk.revise()
    assert (desk.ledger.latest("coffee").verdict, desk.rows("searches", "repeats")) == ("violation", [])


@pytest.mark.parametrize("ahead", ["deleted", "one look-alike"])
def test_uploads_ahead_of_a_copy_do_not_hide_it(desk, photos, copies, monkeypatch, ahead):
    """Each has the work's own fingerprints, so it is nearer than the copy."""
    monkeypatch.setattr("copyhound.moderation.hindsight.LEAST_PATIENCE", 2)
    nearest = desk.check(photos["coffee"]).features
    for name in "abc":
        desk.ledger.issue(desk.event(name), replace(desk.check(photos["rocket"]), features=nearest))
        if ahead == "one look-alike":
            desk.bucket[name] = photos["rocket"]
    desk.upload("copy", copies["coffee"])
    desk.register("work", photos["coffee"], **OLD)
    desk.revise()
    assert [desk.ledger.latest(name).verdict for name in ("a", "copy")] == ["clear", "violation"]


def test_an_import_holds_up_no_withdrawal(desk, photos, copies, monkeypatch):
    monkeypatch.setattr("copyhound.moderation.reviser.SEARCHES_A_STEP", 1)
    desk.upload("u", copies["cat"])
    for name in ("coffee", "rocket", "astronaut"):
        desk.register(name, photos[name], **OLD)
    desk.catalogue.withdraw("cat")
    desk.reviser.step()
    assert (desk.ledger.latest("u").verdict, Reviser.backlog(desk.store)) == ("clear", 2)


def test_a_withdrawal_revises_the_verdicts_that_named_the_reference(desk, copies):
    desk.upload("u", copies["cat"], {"cat": 0.99})
    desk.catalogue.withdraw("cat")
    desk.revise()
    latest = desk.ledger.latest("u")
    assert (latest.verdict, latest.cause, latest.previous_verdict) == (
        "clear",
        "reference_withdrawn",
        "violation",
    )
    assert (desk.ledger.cases.count("closed"), desk.rows("matches")) == (1, [])


def test_a_licence_undoes_only_the_verdicts_that_it_covers(desk, copies):
    for name, uploader, day in (
        ("in", "ann", "2024-06-01"),
        ("out", "ann", "2025-06-01"),
        ("other", "bo", "2024-06-01"),
    ):
        desk.upload(name, copies["cat"], {"cat": 0.99}, uploader=uploader, uploaded_at=day)
    desk.catalogue.update("cat", Rights(licences=[{"uploader": "ann", "until": "2024-12-31"}]))
    desk.revise()
    latest = [desk.ledger.latest(name) for name in ("in", "out", "other")]
    assert [(v.verdict, v.revision) for v in latest] == [("licensed", 2), ("violation", 1), ("violation", 1)]


def test_taking_a_licence_back_opens_a_case_with_its_evidence(desk, copies):
    desk.catalogue.update("cat", Rights(licences=[{"uploader": "ann"}]))
    assert desk.upload("u", copies["cat"], {"cat": 0.99}, uploader="ann").verdict == "licensed"
    desk.catalogue.update("cat", Rights(licences=[]))
    desk.revise()
    (case,) = desk.ledger.cases.page("violation").items
    assert "upload" in case.evidence.previews


def test_a_pause_spares_uploads_made_during_it_and_undoes_nothing(desk, copies):
    desk.upload("before", copies["cat"], {"cat": 0.99})
    desk.catalogue.update("cat", Rights(paused_until="2999-01-01"))
    desk.revise()
    assert desk.upload("during", copies["cat"], {"cat": 0.99}).verdict == "clear"
    desk.catalogue.update("cat", Rights(paused_until=None))
    desk.revise()
    assert [desk.ledger.latest(name).revision for name in ("before", "during")] == [1, 1]


def test_a_reference_given_another_picture_drops_its_old_matches(desk, photos, copies):
    desk.upload("old", copies["cat"])
    desk.upload("new", copies["coffee"])
    desk.register("cat", photos["coffee"])
    desk.revise()
    assert [desk.ledger.latest(name).verdict for name in ("old", "new")] == ["clear", "violation"]
