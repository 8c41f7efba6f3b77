import pytest

from copyhound.catalogue import Rights
from copyhound.catalogue.manifest import Entry
from copyhound.catalogue.sqlite import SqliteStore
from copyhound.catalogue.store import Transaction
from copyhound.moderation.rehearsal import rehearse
from copyhound.moderation.sandbox import Sandbox
from tests.moderation.desk import Desk


@pytest.fixture
def foresee(tmp_path):
    def foresee(desk, **works):
        entries = []
        for name, (data, rights) in works.items():
            (tmp_path / name).write_bytes(data)
            entries.append(Entry(tmp_path / name, name, Rights(published_at="2020-01-01", **rights)))
        return rehearse(desk.ledger, lambda upload: desk.bucket.get(upload.key), entries)

    return foresee


def moves(forecast):
    return {issued.upload_id: (before, issued.verdict) for before, issued in forecast.revised}


def test_it_counts_new_matches_and_changes_nothing(desk, foresee, photos, copies):
    desk.upload("thief", copies["coffee"], uploader="thief")
    desk.upload("owner", copies["coffee"], uploader="studio")
    desk.upload("other", copies["rocket"])

    def stored():
        return desk.rows("references", "uploads", "past", "ledger"), sorted(desk.store.folder.rglob("*"))

    before = stored()
    forecast = foresee(desk, work=(photos["coffee"], {"holder_accounts": ["studio"]}))
    assert moves(forecast) == {"thief": ("clear", "violation"), "owner": ("clear", "licensed")}
    assert (forecast.past_uploads, stored()) == (3, before)


def test_it_foresees_conflicts_with_the_catalogue_and_within_the_import(desk, foresee, photos, copies):
    desk.upload("u", copies["cat"])
    forecast = foresee(
        desk,
        rival=(copies["cat"], {"holder": "Rival"}),
        first=(photos["coffee"], {"holder": "Ann"}),
        second=(copies["coffee"], {"holder": "Bob"}),
        text=(b"no picture", {}),
    )
    assert [answer.outcome for answer in forecast.answers] == ["held", "indexed", "held", "refused"]
    assert forecast.revised == []


def test_it_foresees_a_flood(desk, foresee, photos, copies):
    desk = Desk(desk.catalogue, flood_matches=2)
    for number in range(4):
        desk.upload(str(number), copies["coffee"], {})
    forecast = foresee(desk, work=(photos["coffee"], {}))
    assert forecast.floods == ["work"]
    assert sorted(issued.verdict for _, issued in forecast.revised) == ["review"] * 2 + ["violation"] * 2
    assert desk.ledger.floods() == []


def test_it_counts_a_new_licence_but_not_what_was_already_due(desk, foresee, photos, copies):
    desk.upload("licensee", copies["cat"], uploader="ann")
    desk.upload("due", copies["rocket"])
    desk.register("rocket", photos["rocket"], holder="Studio")
    forecast = foresee(desk, cat=(photos["cat"], {"licences": [{"uploader": "ann"}]}))
    assert moves(forecast) == {"licensee": ("violation", "licensed")}


def test_a_sandbox_lays_its_changes_over_a_store_that_moves_on(tmp_path):
    below = SqliteStore(tmp_path / "below")
    below.commit(Transaction(writes={("t", key): "old" for key in "abd"}, changed=["x"]))
    below.write_blob("kept", b"1")
    sandbox = Sandbox(below, SqliteStore(tmp_path / "scratch"))
    sandbox.commit(Transaction({("t", "d"): "old"}, {("t", "a"): None, ("t", "c"): "new"}, ["y"]))
    sandbox.delete_blob("kept")
    below.commit(Transaction(changed=["z"]))
    assert (sandbox.page("t"), sandbox.count("t")) == ([("b", "old"), ("c", "new"), ("d", "old")], 3)
    assert (sandbox.changes(0), sandbox.changes(1), sandbox.head()) == ([(1, "x")], [(2, "y")], 2)
    assert (sandbox.read_blob("kept"), below.read_blob("kept"), below.count("t")) == (None, b"1", 3)
