import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("folders")


def listed(run, *options, catalogue="catalogue"):
    return run("list", catalogue, "--format", "csv", *options)


def verdict(run, *options):
    return run("scan", "catalogue", "uploads/copy.jpg", *options).rows[0]["verdict"]


def test_pictures_are_registered_listed_and_withdrawn(run):
    assert run("register", "catalogue", "works", "--holder", "Museum").err == "2 registered\n"
    cat, coffee = (str(Path("works", name).absolute()) for name in ("cat.jpg", "coffee.jpg"))
    assert listed(run).columns("id", "holder") == [(cat, "Museum"), (coffee, "Museum")]
    assert listed(run, "COFFEE").columns("id") == [(coffee,)]
    assert verdict(run) == "violation"
    assert run("withdraw", "catalogue", coffee, "typo").failed_with("typo")
    assert run("withdraw", "catalogue", "works/cat.jpg").status == 0
    assert (verdict(run), listed(run).columns("id")) == ("clear", [(coffee,)])


def test_a_refused_picture_does_not_stop_the_rest(run, write, blank):
    write("works/blank.jpg", blank)
    result = run("register", "catalogue", "works")
    assert (result.status, result.err) == (0, "1 refused, 2 registered\n")
    assert "blank.jpg  (the picture is blank" in result.out
    assert run("register", "catalogue", "works/blank.jpg").status == 2


@pytest.mark.parametrize("target", ["uploads", "uploads/copy.jpg"])
def test_nothing_is_written_into_a_folder_of_pictures(run, target):
    assert run("register", target, "works").failed_with("neither a catalogue nor an empty folder")
    assert sorted(path.name for path in Path("uploads").iterdir()) == ["copy.jpg", "other.jpg"]


def test_a_mistake_leaves_no_catalogue_behind(run, write):
    write("works.csv", b"path,free\nworks/cat.jpg,yes\nworks/coffee.jpg,perhaps\n")
    assert run("register", "catalogue", "missing").failed_with("missing")
    assert run("register", "catalogue", "--manifest", "works.csv").failed_with("line 3")
    assert run("list", "catalogue").failed_with("not a catalogue")
    assert not Path("catalogue").exists()


def test_a_catalogue_among_the_pictures_is_not_taken_for_pictures(run):
    for _ in range(2):
        assert run("register", "works/catalogue", "works").err.endswith("2 registered\n")


def test_files_of_one_name_never_replace_each_other(run, write, photos, monkeypatch, tmp_path):
    for folder, name in [("a", "cat"), ("b", "coffee"), ("b", "rocket"), ("b", "rocket")]:
        monkeypatch.chdir(write(f"{folder}/IMG_0001.jpg", photos[name]).parent)
        run("register", tmp_path / "catalogue", "IMG_0001.jpg")
    hashes = listed(run, catalogue=tmp_path / "catalogue").columns("sha256")
    assert len(hashes) == len(set(hashes)) == 3


def test_a_path_may_be_longer_than_an_id(run, write, photos):
    deep = [
        write("/".join(["deep", *["x" * 200] * 3, part, *["y" * 200] * 3, "a.jpg"]), photos[part])
        for part in ("cat", "coffee")
    ]
    assert run("register", "catalogue", "deep").err == "2 registered\n"
    assert run("withdraw", "catalogue", deep[1]).err == "1 withdrawn\n"
    for references in ("catalogue", "deep"):
        assert run("scan", references, "uploads/copy.jpg").columns("verdict") == [("violation",)]


def test_a_slip_in_the_arguments_takes_in_no_pictures(run):
    assert run("register", "catalogue", "").failed_with("a path is empty")
    run("register", "catalogue", "works")
    assert run("scan", "uploads", "catalogue").failed_with("is a catalogue")


def test_a_manifest_gives_ids_and_rights(run, write):
    write("works/list.csv", b"File;ID;Title;Licences\r\ncat.jpg;W-1;=Cat;shop\r\nlost.jpg;W-2;;\r\n")
    result = run("register", "catalogue", "--manifest", "works/list.csv", "--holder", "Museum")
    assert result.err == "1 registered, 1 refused\n"
    result = run("scan", "catalogue", "uploads/copy.jpg", "--uploader", "shop")
    assert result.columns("reference", "verdict", "holder", "title") == [
        ("W-1", "licensed", "Museum", "'=Cat")
    ]


def test_rights_change_the_verdict(run):
    run("register", "catalogue", "works", "--licence", "shop until 2999-01-01")
    for change, uploader, wanted in [
        (["--licence", "blog"], "shop", "licensed"),
        (["--revoke", "shop"], "shop", "violation"),
        (["--account", "own"], "blog", "licensed"),
        (["--licence", ""], "blog", "violation"),
        (["--paused-until", "2999-01-01"], "blog", "clear"),
        (["--paused-until", ""], "own", "licensed"),
        (["--free"], "blog", "clear"),
        (["--no-free", "--shadow"], "blog", "clear"),
    ]:
        assert run("rights", "catalogue", "works/cat.jpg", *change).status == 0
        assert verdict(run, "--uploader", uploader) == wanted, change
    assert "cat.jpg matched 1 of the uploads" in run("scan", "catalogue", "uploads").err
    assert run("rights", "catalogue", "works/cat.jpg").failed_with("say what to change")


def test_a_conflict_is_listed_and_settled(run):
    run("register", "catalogue", "works", "--holder", "Museum")
    assert "1 held, 1 registered" in run("register", "catalogue", "uploads", "--holder", "Agency").err
    assert listed(run, "--held").columns("conflicts") == [(str(Path("works/cat.jpg").absolute()),)]
    run("settle", "catalogue", "accept", "uploads/copy.jpg", "--by", "desk")
    record = json.loads(run("list", "catalogue", "copy.jpg", "--format", "jsonl").out)
    assert (record["state"], record["settled_by"]) == ("active", "desk")


def test_works_that_change_hands_together_are_no_rivals(run):
    run("register", "catalogue", "works/cat.jpg", "uploads/copy.jpg", "--holder", "Museum")
    assert (
        run("rights", "catalogue", "works/cat.jpg", "uploads/copy.jpg", "--holder", "A").err == "2 updated\n"
    )
    assert run("rights", "catalogue", "uploads/copy.jpg", "--holder", "B").err.startswith("1 held\n")


def test_a_second_holder_cannot_take_over_a_file(run):
    for holder in ("Museum", "Agency", "Agency"):
        run("register", "catalogue", "works/cat.jpg", "--holder", holder)
    assert listed(run).columns("holder", "state") == [("Museum", "active"), ("Agency", "held")]


def test_an_export_imports_into_a_new_catalogue(run):
    run("register", "catalogue", "works", "--holder", "Museum")
    run("export", "catalogue", "all.zip")
    assert run("import", "second", "all.zip").err == "2 imported\n"
    assert listed(run, catalogue="second").out == listed(run).out
    assert run("import", "third", "works/cat.jpg").failed_with("not a sound copyhound archive")
