import os
from pathlib import Path

import pytest

from copyhound.errors import CopyhoundError, UnreadableError
from copyhound.files import find_pictures, read_file
from copyhound.pictures import MOST_BYTES
from tests.pictures.making import saved, scene

JPEG = saved(scene(), "JPEG")


def put(folder, *names, data=JPEG):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def listed(folder, *paths):
    found = find_pictures(paths or [folder])
    assert len(found) == len(list(found))
    return [path.relative_to(folder).as_posix() for path in found], found.skipped


def test_pictures_are_found_by_suffix_or_by_bytes_at_any_depth(tmp_path):
    names = [".dotted.jpg", "a/IMG_1.JPG", "a/b/c/no-extension", "b/IMG_1.JPG", "wrong.txt", "写真 ü\n.jpg"]
    put(tmp_path, *names)
    put(tmp_path, "z-failed.png", data=b"<html>")
    assert listed(tmp_path) == (sorted([*names, "z-failed.png"]), {})


def test_clutter_is_skipped_and_summed_up(tmp_path):
    put(tmp_path, "a.jpg", "._a.jpg", ".thumbnails/a.jpg", "@eaDir/a.jpg", "__MACOSX/a.jpg")
    put(tmp_path, ".DS_Store", "Thumbs.db", "a.xmp", "a.jpg.json", data=b"{}")
    os.mkfifo(tmp_path / "pipe.jpg")
    found = find_pictures([tmp_path])
    assert found.pictures == [tmp_path / "a.jpg"]
    assert found.summary == (
        "skipped 9: system file (5), not a picture (2), hidden folder (1), not a regular file (1)"
    )


def test_a_catalogue_among_the_pictures_is_not_walked(catalogue, tmp_path):
    put(tmp_path, "a.jpg", "catalogue/stored.jpg")
    assert listed(tmp_path) == (["a.jpg"], {"catalogue": 1})


def test_links_are_followed_and_loops_are_not(tmp_path):
    put(tmp_path, "top/z/a.jpg", "elsewhere/b.jpg", "outside.jpg")
    links = {
        "z/loop": "..",
        "alias": "z",
        "up": "..",
        "more": "../elsewhere",
        "self": "self",
        "gone.jpg": "x",
    }
    for name, target in links.items():
        (tmp_path / "top" / name).symlink_to(target)
    pictures, skipped = listed(tmp_path / "top")
    assert pictures == ["gone.jpg", "more/b.jpg", "z/a.jpg"]
    assert skipped == {"folder reached twice": 3, "broken link": 1}


def test_a_file_named_twice_is_listed_once(tmp_path):
    put(tmp_path, "sub/a.jpg", "b.jpg")
    paths = (tmp_path / "sub/a.jpg", tmp_path, tmp_path / "sub/../b.jpg")
    assert listed(tmp_path, *paths)[0] == ["sub/a.jpg", "b.jpg"]


def test_a_file_named_outright_is_never_skipped(tmp_path):
    put(tmp_path, "notes.txt", data=b"words")
    assert listed(tmp_path, tmp_path / "notes.txt") == (["notes.txt"], {})


def test_a_name_that_is_not_utf_8_comes_back_as_it_was(tmp_path):
    name = os.fsdecode(b"caf\xe9/\xff.jpg")
    put(tmp_path, name)
    assert listed(tmp_path) == ([name], {})


def test_a_missing_path_is_an_error(tmp_path):
    with pytest.raises(CopyhoundError, match="absent: No such file"):
        find_pictures([tmp_path / "absent"])


def test_a_closed_folder_is_reported_and_the_walk_goes_on(tmp_path, monkeypatch):
    put(tmp_path, "closed/a.jpg", "open/b.jpg")
    scandir = os.scandir

    def refusing(folder):
        # Permissions do not stop root, which CI runs as.
        if Path(folder).name == "closed":
            raise PermissionError(13, "Permission denied")
        return scandir(folder)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        assert listed(tmp_path) == (["open/b.jpg"], {"folder that cannot be opened": 1})
        with pytest.raises(CopyhoundError, match="Permission denied"):
            find_pictures([tmp_path / "closed"])


def test_a_vanished_or_oversized_file_is_unreadable(tmp_path):
    put(tmp_path, "a.jpg")
    assert read_file(tmp_path / "a.jpg") == JPEG
    os.truncate(tmp_path / "a.jpg", MOST_BYTES + 1)
    for name, reason in (("a.jpg", "over_limit"), ("gone.jpg", "not_found")):
        with pytest.raises(UnreadableError) as caught:
            read_file(tmp_path / name)
        assert caught.value.reason == reason
