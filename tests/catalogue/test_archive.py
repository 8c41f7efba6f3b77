import zipfile

import pytest

from copyhound import Catalogue, CopyhoundError, Licence, Rights, Scanner
from copyhound.catalogue import Request
from copyhound.catalogue.archive import CLASSIFIER, Archive, export_catalogue


@pytest.fixture
def exported(catalogue, photos, copies, tmp_path):
    licences = [Licence(uploader="shop", since="2024-01-01", until="2030-01-01")]
    catalogue.register("cat", photos["cat"], Rights(holder="Museum", title="猫", licences=licences))
    catalogue.register("claim", copies["cat"], Rights(holder="Agency"))
    catalogue.withdraw("old", Request(version=7))
    export_catalogue(catalogue, tmp_path / "all.zip")
    return tmp_path / "all.zip"


@pytest.fixture
def other(tmp_path):
    return Catalogue.open(tmp_path / "other", create=True)


def outcomes(path, catalogue):
    return [answer.outcome for answer in Archive(path).import_into(catalogue)]


def test_a_catalogue_arrives_whole(catalogue, exported, other, copies):
    assert outcomes(exported, other) == outcomes(exported, other) == ["indexed", "held"]
    assert list(other) == list(catalogue)
    assert list(other.withdrawals()) == list(catalogue.withdrawals())
    assert Scanner(other).check(copies["cat"], "shop") == Scanner(catalogue).check(copies["cat"], "shop")


def test_an_import_never_undoes_a_later_withdrawal(exported, other):
    other.withdraw("cat")
    assert outcomes(exported, other)[0] == "refused"
    assert other.get("cat") is None


def test_an_import_says_what_it_withdraws(exported, other, photos):
    other.register("old", photos["coffee"], request=Request(version=6))
    assert outcomes(exported, other) == ["removed", "indexed", "held"]


def test_an_import_never_replaces_another_picture(exported, other, photos):
    other.register("cat", photos["coffee"], request=Request(requested_at="2020-01-01"))
    assert outcomes(exported, other)[0] == "refused"
    assert other.works.original(other.get("cat").sha256) == photos["coffee"]


def test_an_import_is_guarded_like_a_registration(exported, other, photos):
    other.register("first", photos["cat"], Rights(holder="Gallery"))
    assert outcomes(exported, other) == ["held", "held"]
    assert other.get("cat").conflicts == ("first",)


def test_an_export_overwrites_nothing(catalogue, exported):
    with pytest.raises(CopyhoundError, match="exists"):
        export_catalogue(catalogue, exported)


@pytest.mark.parametrize(
    "fault", ["cut short", "swapped original", "newer format", "other json", "classifier"]
)
def test_a_damaged_archive_is_a_plain_error(exported, other, photos, fault):
    with zipfile.ZipFile(exported) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    if fault == "swapped original":
        members |= {name: photos["coffee"] for name in members if name.startswith("originals/")}
    elif fault == "classifier":
        members |= dict.fromkeys(CLASSIFIER, b"no network")
    elif fault != "cut short":
        members["catalogue.json"] = '{"format": 2}' if fault == "newer format" else "[]"
    with zipfile.ZipFile(exported, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    if fault == "cut short":
        exported.write_bytes(exported.read_bytes()[:5000])
    with pytest.raises(CopyhoundError, match=r"all\.zip"):
        outcomes(exported, other)
    assert len(other) == 0
