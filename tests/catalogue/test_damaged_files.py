"""Whatever bytes of a file are overwritten, its reader gives a result or one plain line."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound import CopyhoundError
from copyhound.catalogue.archive import Archive
from copyhound.catalogue.manifest import read_manifest
from copyhound.evaluation.labelled_pairs import read_pairs

MANIFEST = 'path;title;licences\r\na.jpg;"Café; late";shop until 2030-01-01\r\n'
READERS = {
    "manifest": (MANIFEST.encode(), read_manifest),
    "UTF-16 manifest": (MANIFEST.encode("utf-16"), read_manifest),
    "pairs": (b"reference,upload,copy\na.jpg,b.jpg,yes\n", read_pairs),
    "archive": (
        Path(__file__).with_name("release-0.1.0").joinpath("export.zip").read_bytes(),
        lambda path: Archive(path).contents.references,
    ),
}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("damaged") / "file"


@pytest.mark.parametrize("kind", READERS)
@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.tuples(st.integers(-450, 700), st.binary(min_size=1, max_size=3)), max_size=4))
def test_a_damaged_file_is_read_or_refused(path, kind, overwrites):
    sound, read = READERS[kind]
    data = bytearray(sound)
    for place, junk in overwrites:
        start = place % len(data)
        data[start : start + len(junk)] = junk
    path.write_bytes(data)
    try:
        assert read(path)
    except CopyhoundError as error:
        assert overwrites
        assert str(path) in str(error)
        assert "\n" not in str(error)
