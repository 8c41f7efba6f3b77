import io
import itertools

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from copyhound.catalogue import Rights
from copyhound.moderation import UnknownError
from copyhound.moderation.cases import Case
from copyhound.moderation.evidence import read_preview


def every_page(read):
    page = read("")
    return [*page.items, *(every_page(lambda after: read(after or page.after)) if page.after else ())]


def test_queues_are_ordered_by_score_and_by_age(desk, copies):
    for number, score in enumerate([0.5, 0.8, 0.4, 0.8, 0.6]):
        desk.upload(str(number), copies["cat"], {"cat": score})
        desk.wait(seconds=1)

    def queue(order):
        cases = every_page(lambda after: desk.ledger.cases.page("review", order, after=after, limit=2))
        return "".join(case.upload_id for case in cases)

    assert [queue(order) for order in ("score", "oldest", "newest")] == ["13402", "01234", "43210"]


def test_groups_come_largest_first(desk, photos, copies):
    desk.register("a coffee", photos["coffee"], holder="Studio")
    for number, name in enumerate(["cat", "a coffee", "cat", "cat", "a coffee"]):
        desk.upload(str(number), copies["cat"], {name: 0.5})
    assert desk.ledger.cases.groups().items == [("cat", 3), ("a coffee", 2)]
    for upload_id in "02":
        desk.ledger.decide(upload_id, "cat", 1, "confirmed", "first")
    assert desk.ledger.cases.groups().items == [("a coffee", 2), ("cat", 1)]
    assert [case.upload_id for case in desk.ledger.cases.page(reference_id="cat").items] == ["3"]


def test_evidence_stays_as_it_was_when_the_verdict_was_issued(desk, photos, copies):
    desk.upload("u", copies["cat"], {"cat": 0.99})
    (case,) = desk.ledger.cases.page("violation").items
    preview = read_preview(desk.store, case.id, "reference")
    desk.catalogue.update("cat", Rights(title="Renamed"))
    desk.register("cat", photos["coffee"])
    desk.revise()
    later = desk.ledger.cases.get(case.id)
    assert (later.status, later.evidence, later.evidence.match.rights.title) == (
        "closed",
        case.evidence,
        "Chelsea",
    )
    assert read_preview(desk.store, case.id, "reference") == preview


def test_previews_carry_nothing_of_the_file_but_its_pixels(desk, copies):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x010E] = "home address"
    Image.open(io.BytesIO(copies["cat"])).save(file, "JPEG", exif=exif, comment="home address")
    desk.upload("u", file.getvalue() + b"home address", {"cat": 0.99})
    (case,) = desk.ledger.cases.page("violation").items
    assert b"home address" not in read_preview(desk.store, case.id, "upload")


ACTIONS = st.tuples(
    st.sampled_from(["upload", "recheck", "confirmed", "not_a_copy", "permitted", "erase", "wait"]),
    st.sampled_from("ab"),
    st.sampled_from(["cat", "coffee"]),
    st.sampled_from([0.1, 0.5, 0.99]),
)


def test_revisions_rise_and_queues_agree_with_cases_whatever_happens(desk, copies):
    runs = itertools.count()

    @settings(
        max_examples=25,
        deadline=None,
        derandomize=True,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.lists(ACTIONS, min_size=4, max_size=12))
    def run(actions):
        prefix, revisions = next(runs), {}
        for action, name, picture, score in actions:
            upload_id, issued = f"{prefix}{name}", None
            if action in ("upload", "recheck"):
                issued = desk.upload(upload_id, copies[picture], {"cat": score}, cause=action)
            elif action == "erase":
                desk.ledger.erase(upload_id)
            elif action == "wait":
                desk.wait(days=400 * score)
                desk.expire()
            else:
                try:
                    issued = desk.ledger.decide(
                        upload_id, "cat", revisions.get(upload_id, 0), action, "first"
                    )
                except UnknownError:
                    continue
            if issued:
                assert issued.revision > revisions.get(upload_id, 0)
                revisions[upload_id] = issued.revision
        cases = [Case.model_validate_json(value) for _, _, value in desk.rows("cases")]
        for status in ("review", "violation", "decided", "closed"):
            wanted = sorted(case.id for case in cases if case.status == status)
            for order in ("score", "oldest", "newest"):
                assert sorted(case.id for case in desk.ledger.cases.page(status, order).items) == wanted
            assert sum(group.size for group in desk.ledger.cases.groups(status).items) == len(wanted)
        assert len(list(desk.store.folder.rglob("*.jpg"))) == sum(len(c.evidence.previews) for c in cases)

    run()
    desk.wait(days=366)
    desk.expire()
    assert desk.rows("uploads", "past", "expiry", "matches", "cases", "queue") == []
