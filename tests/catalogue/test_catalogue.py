import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from copyhound import Catalogue, CopyhoundError, Rights, Scanner, methods
from copyhound.catalogue import IndexFollower, Request, works
from copyhound.catalogue.store import ConflictError, Transaction
from copyhound.pictures import decode
from copyhound.pipeline import upload_features

MUSEUM, AGENCY = Rights(holder="Museum"), Rights(holder="Agency")


def named(catalogue, upload):
    return [match.reference_id for match in Scanner(catalogue).check(upload).matches]


def test_a_reference_matches_until_it_is_withdrawn(catalogue, photos, copies):
    assert catalogue.register("cat", photos["cat"]).outcome == "indexed"
    scanner = Scanner(catalogue)
    assert scanner.check(copies["coffee"]).verdict == "clear"
    catalogue.register("coffee", photos["coffee"])
    assert scanner.check(copies["coffee"]).verdict == "violation"
    assert catalogue.withdraw("coffee").outcome == "removed"
    assert scanner.check(copies["coffee"]).verdict == "clear"
    assert [reference.id for reference in catalogue] == ["cat"]


def test_blank_and_broken_pictures_are_refused_with_a_reason(catalogue, blank):
    assert "blank" in catalogue.register("blank", blank).reason
    assert catalogue.register("broken", b"no picture").outcome == "refused"
    assert (len(catalogue), catalogue.store.head()) == (0, 0)


def test_rights_change_without_describing_the_picture_again(catalogue, photos, monkeypatch):
    catalogue.register("cat", photos["cat"], Rights(holder="Museum", title="Cat"))
    monkeypatch.delattr(works, "decode")
    catalogue.update("cat", Rights(shadow=True, title=None))
    catalogue.register("cat", photos["cat"], Rights(holder_accounts=["museum"]))
    assert dict(catalogue.get("cat").rights) == dict(
        Rights(holder="Museum", shadow=True, holder_accounts=["museum"])
    )
    assert catalogue.update("dog", MUSEUM).outcome == "refused"


def test_a_search_looks_at_ids_titles_and_holders_only(catalogue, photos):
    catalogue.register("a", photos["cat"], Rights(title='"Straße" 7'))
    catalogue.register("b", photos["cat"], Rights(holder="Museum", holder_accounts=["shop"]))
    for text, wanted in {'"STRASSE"': "a", "muse": "b", "b": "b", "shop": "", "": "ab"}.items():
        assert "".join(reference.id for reference in catalogue.search(text)) == wanted


def test_repeating_a_registration_logs_nothing(catalogue, photos):
    catalogue.register("cat", photos["cat"], MUSEUM)
    first = catalogue.get("cat")
    assert catalogue.register("cat", photos["cat"], MUSEUM).outcome == "indexed"
    assert (catalogue.store.head(), catalogue.get("cat").registered_at) == (1, first.registered_at)


@pytest.mark.parametrize("stamp", [lambda n: {"version": n}, lambda n: {"requested_at": f"2024-01-0{n}"}])
@pytest.mark.parametrize("last", ["register", "withdraw"])
def test_the_latest_request_wins_in_whatever_order_they_arrive(catalogue, photos, stamp, last):
    sha256 = catalogue.works.deposit(photos["cat"], descriptors=False)
    for name, order in enumerate(
        permutations([(1, "register"), (2, "withdraw"), (3, "register"), (4, last)])
    ):
        for number, action in order:
            if action == "register":
                catalogue.enrol(str(name), sha256, Rights(title=str(number)), Request(**stamp(number)))
            else:
                catalogue.withdraw(str(name), Request(**stamp(number)))
    assert [reference.rights.title for reference in catalogue] == (["4"] * 24 if last == "register" else [])


def test_withdrawing_an_unknown_id_leaves_the_log_empty(catalogue):
    assert catalogue.withdraw("cat").outcome == "removed"
    assert catalogue.store.head() == 0


def test_a_change_is_announced_and_acknowledged_in_its_own_transaction(catalogue, photos, monkeypatch):
    committed, commit = [], catalogue.store.commit
    monkeypatch.setattr(catalogue.store, "commit", lambda each: committed.append(each) or commit(each))
    catalogue.register("cat", photos["cat"], request=Request(request_id="event", receipt="entry"))
    (transaction,) = committed
    (announcement,) = transaction.announcements
    assert (transaction.changed, transaction.receipt, announcement.type) == (
        ["cat"],
        "entry",
        "reference.indexed.v1",
    )
    assert json.loads(announcement.data) == {"reference_id": "cat", "request_id": "event"}


def test_a_guarded_transaction_fails_once_its_reference_changes(catalogue, photos):
    catalogue.register("cat", photos["cat"])
    transaction = Transaction()
    catalogue.references(["cat"], guard=transaction)
    catalogue.update("cat", MUSEUM)
    with pytest.raises(ConflictError):
        catalogue.store.commit(transaction)


def test_a_copy_of_another_holders_work_is_held_until_it_is_settled(catalogue, photos, copies):
    catalogue.register("original", photos["cat"], MUSEUM)
    assert catalogue.register("unrelated", photos["coffee"], AGENCY).outcome == "indexed"
    for _ in range(2):
        assert catalogue.register("claim", copies["cat"], AGENCY).outcome == "held"
    assert [(each.id, each.conflicts) for each in catalogue.conflicts()] == [("claim", ("original",))]
    assert named(catalogue, copies["cat"]) == ["original"]

    assert catalogue.settle("claim", accept=True, by="desk").outcome == "indexed"
    assert catalogue.settle("claim", accept=False, by="late").outcome == "refused"
    assert catalogue.register("claim", copies["cat"], AGENCY).outcome == "indexed"
    assert (catalogue.conflicts(), catalogue.get("claim").settled_by) == ([], "desk")
    assert sorted(named(catalogue, copies["cat"])) == ["claim", "original"]


def test_a_rejected_claim_is_withdrawn(catalogue, photos, copies):
    catalogue.register("original", photos["cat"], MUSEUM)
    assert catalogue.register("claim", copies["cat"]).outcome == "held"
    assert catalogue.settle("claim", accept=False, by="desk").outcome == "removed"
    assert (catalogue.get("claim"), catalogue.conflicts()) == (None, [])


def test_a_holder_may_register_a_work_twice(catalogue, photos, copies):
    catalogue.register("other", photos["coffee"], AGENCY)
    catalogue.register("large", photos["cat"], MUSEUM)
    assert catalogue.register("small", copies["cat"], MUSEUM).outcome == "indexed"


def test_free_content_cannot_be_claimed_nor_a_claim_made_free(catalogue, photos, copies):
    catalogue.register("template", photos["cat"], Rights(free=True))
    assert "free content" in catalogue.register("claim", copies["cat"], AGENCY).reason
    assert catalogue.get("claim") is None
    catalogue.register("coffee", photos["coffee"], MUSEUM)
    assert catalogue.register("gift", copies["coffee"], Rights(free=True)).outcome == "held"


@pytest.mark.parametrize("earlier", [None, MUSEUM, AGENCY, Rights(holder="Gallery")])
def test_of_two_claims_at_the_same_instant_one_is_held(catalogue, photos, copies, monkeypatch, earlier):
    if earlier:
        catalogue.register("unrelated", photos["coffee"], earlier)
    commit = catalogue.store.commit

    def overtaken(transaction):
        monkeypatch.setattr(catalogue.store, "commit", commit)
        assert Catalogue.open(catalogue.folder).register("first", photos["cat"], MUSEUM).outcome == "indexed"
        return commit(transaction)

    monkeypatch.setattr(catalogue.store, "commit", overtaken)
    assert catalogue.register("second", copies["cat"], AGENCY).outcome == "held"
    assert catalogue.get("second").conflicts == ("first",)


@pytest.mark.parametrize("change", [AGENCY, Rights(free=True), Rights(holder=None)])
@pytest.mark.parametrize("way", ["update", "register"])
def test_a_change_of_holder_is_checked_like_a_registration(catalogue, photos, copies, change, way):
    catalogue.register("large", photos["cat"], MUSEUM)
    catalogue.register("small", copies["cat"], MUSEUM)
    if way == "update":
        assert catalogue.update("small", change).outcome == "held"
    else:
        assert catalogue.register("small", copies["cat"], change).outcome == "held"
    assert named(catalogue, copies["cat"]) == ["large"]
    assert catalogue.update("small", Rights(title="Cat")).outcome == "held"
    assert catalogue.update("small", Rights(holder="Museum", free=False)).outcome == "indexed"


def test_a_copy_of_free_content_cannot_be_claimed_later(catalogue, photos, copies):
    catalogue.register("template", photos["cat"], Rights(free=True))
    catalogue.register("copy", copies["cat"], Rights(free=True))
    assert catalogue.update("copy", Rights(free=False, holder="Agency")).outcome == "refused"
    assert catalogue.get("copy").rights.free


def test_descriptors_that_were_left_out_are_filled_in_when_needed(catalogue, photos):
    sha256 = catalogue.works.deposit(photos["cat"], descriptors=False)
    blob = f"descriptors/{sha256[:2]}/{sha256}"
    assert catalogue.store.read_blob(blob) is None
    assert catalogue.works.descriptors(sha256).keys() == methods.METHODS.keys()
    assert methods.unpack(catalogue.store.read_blob(blob)).keys() == methods.METHODS.keys()


def test_a_reference_takes_under_100_kb_beside_its_original(catalogue, photos):
    for name in ("astronaut", "tissue", "galaxies"):
        catalogue.register(name, photos[name])
        sha256 = catalogue.get(name).sha256
        derived = [path for path in catalogue.folder.rglob(sha256) if "originals" not in path.parts]
        assert len(derived) == 3
        assert sum(path.stat().st_size for path in derived) < 96_000, "4 kB are for the index and the record"


def test_a_model_that_has_no_features_yet_makes_them_from_the_originals(catalogue, photos, copies):
    catalogue.register("cat", photos["cat"])
    shutil.rmtree(catalogue.folder / "blobs" / "features")
    assert named(catalogue.folder, copies["cat"]) == ["cat"]


@pytest.mark.parametrize("length", [0, 5, 1000])
def test_features_that_were_cut_short_are_made_again(catalogue, photos, copies, length):
    catalogue.register("cat", photos["cat"])
    (features,) = catalogue.folder.glob("blobs/features/*/*/*")
    os.truncate(features, length)
    assert named(catalogue.folder, copies["cat"]) == ["cat"]


def test_a_lost_picture_is_an_error_and_never_clear(catalogue, photos, copies):
    catalogue.register("cat", photos["cat"])
    shutil.rmtree(catalogue.folder / "blobs")
    with pytest.raises(CopyhoundError, match="damaged"):
        named(catalogue.folder, copies["cat"])


@pytest.mark.parametrize("fault", ["none", "trimmed log", "damaged snapshot", "snapshot from the future"])
def test_a_follower_reaches_the_catalogue_from_any_snapshot(catalogue, photos, copies, tmp_path, fault):
    for name in ("cat", "coffee"):
        catalogue.register(name, photos[name])
    earlier = IndexFollower(catalogue, tmp_path / "snapshots")
    earlier.catch_up()
    earlier.save()
    catalogue.withdraw("cat")
    catalogue.register("rocket", photos["rocket"])
    if fault == "trimmed log":
        catalogue.store.trim_log(3)
    elif fault == "damaged snapshot":
        next(earlier.folder.iterdir()).write_bytes(b"damaged")
    elif fault == "snapshot from the future":
        earlier.index.save(earlier.folder, 99)

    follower = IndexFollower(catalogue, tmp_path / "snapshots")
    assert follower.sequence == {"damaged snapshot": 0, "snapshot from the future": 99}.get(fault, 2)
    assert follower.search(upload_features(decode(copies["rocket"])))[0].reference_id == "rocket"
    assert (follower.sequence, len(follower.index), "cat" in follower.index) == (4, 2, False)


def test_a_follower_answers_while_it_saves(catalogue, photos, copies, monkeypatch):
    catalogue.register("cat", photos["cat"])
    follower, features = catalogue.follower, upload_features(decode(copies["coffee"]))
    follower.catch_up()
    save = follower.index.save

    def save_late(*arguments):
        catalogue.register("coffee", photos["coffee"])
        assert pool.submit(follower.search, features).result(60)[0].reference_id == "coffee"
        save(*arguments)

    monkeypatch.setattr(follower.index, "save", save_late)
    with ThreadPoolExecutor(1) as pool:
        follower.save()
    later = Catalogue.open(catalogue.folder).follower
    assert (later.sequence, later.catch_up(), len(later.index)) == (1, 2, 2)


def test_a_catalogue_of_another_format_is_refused(catalogue):
    catalogue.store.commit(Transaction(writes={("about", "format"): "2"}))
    with pytest.raises(CopyhoundError, match="format 2"):
        Catalogue.open(catalogue.folder)
