"""What earlier releases stored opens whole.

Each `release-*` folder has a catalogue and its export, written by that release from three of scikit-image's
photos at 256 px. They are never made again.
"""

import shutil
from pathlib import Path

import pytest

from copyhound import Catalogue, Licence, Rights, Scanner
from copyhound.catalogue import Request
from copyhound.catalogue.archive import Archive
from copyhound.catalogue.upgrading import bring_up_to_date
from copyhound.weights import model_version

CAT = Rights(
    title="猫",
    holder="Museum",
    holder_accounts=["museum"],
    published_at="2015-02-11",
    licences=[Licence(uploader="shop", since="2024-01-01", until="2999-12-31")],
)


@pytest.fixture(params=["0.1.0", "0.2.0"])
def release(request):
    return Path(__file__).with_name(f"release-{request.param}")


@pytest.fixture(params=["catalogue", "export"])
def released(request, release, catalogue, tmp_path):
    if request.param == "export":
        list(Archive(release / "export.zip").import_into(catalogue))
        return catalogue
    shutil.unpack_archive(release / "catalogue.zip", tmp_path / "released")
    return Catalogue.open(tmp_path / "released")


def test_its_records_are_all_there(released, photos):
    assert {reference.id: dict(reference.rights) for reference in released} == {
        "cat": dict(CAT),
        "claim": dict(Rights(holder="Agency")),
        "coffee": dict(Rights(holder="Agency", shadow=True)),
    }
    assert [(each.id, each.conflicts) for each in released.conflicts()] == [("claim", ("cat",))]
    assert released.update("cat", Rights(title="Stale"), Request(version=2)).outcome == "refused"
    assert released.register("gone", photos["rocket"], request=Request(version=6)).outcome == "refused"


def test_it_finds_copies_and_guards_its_holders(released, copies):
    scanner = Scanner(released)
    (match,) = scanner.check(copies["cat"], "someone").matches
    assert (match.reference_id, match.verdict) == ("cat", "violation")
    assert match.metrics["histogram"] is not None
    assert scanner.check(copies["cat"], "shop").verdict == "licensed"
    assert scanner.check(copies["coffee"]).shadowed == ("coffee",)
    assert scanner.check(copies["rocket"]).verdict == "clear"
    assert released.register("late", copies["cat"], Rights(holder="Gallery")).outcome == "held"
    released.settle("claim", accept=True, by="desk")
    assert {match.reference_id for match in scanner.check(copies["cat"]).matches} == {"cat", "claim"}


def test_an_interrupted_upgrade_goes_on_where_it_stopped(catalogue, photos):
    for name in ("cat", "coffee", "rocket"):
        catalogue.enrol(name, catalogue.works.deposit(photos[name], descriptors=False))
    features = catalogue.folder / "blobs" / "features"
    (features / model_version()).rename(features / "earlier")

    def interrupt(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bring_up_to_date(catalogue, progress=interrupt)
    assert (features / "earlier").exists()
    heard = []
    Scanner(catalogue.folder, progress=lambda *counts: heard.append(counts))
    assert heard == [(1, 2), (2, 2)]
    assert [path.name for path in features.iterdir()] == [model_version()]
