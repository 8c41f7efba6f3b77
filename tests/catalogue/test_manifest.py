import csv
import io
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound import CopyhoundError, Licence, Rights
from copyhound.catalogue.intake import entries
from copyhound.catalogue.manifest import Entry, read_manifest

PLAIN = "path,id,title,published_at\nsub/a.jpg,007,Café,2024-03-31\n"
ENTRY = Entry(Path("sub/a.jpg"), "007", Rights(title="Café", published_at="2024-03-31"))
SEEDED = settings(derandomize=True, deadline=None, max_examples=200)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("manifest") / "works.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_manifest(path, **options)

    return read


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "sep=;\n" + PLAIN.replace(",", ";"),
        "Our works,,,\n\n" + PLAIN + ",,,\n\n",
        PLAIN.replace("\n", ",,\n").replace(",", " , "),
        PLAIN.replace("path,id,title,published_at", '"File name","ID","Title","Published At"'),
        PLAIN.replace("sub/", "sub\\"),
        PLAIN + PLAIN,
        *(PLAIN.replace("2024-03-31", date) for date in ("31/03/2024", "3/31/24", "31.03.2024", "31-Mar-24")),
        *(PLAIN.replace("2024-03-31", date) for date in ('"March 31, 2024"', "2024-03-31T02:00+02:00")),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == [ENTRY]


def test_a_legacy_encoding_is_named_and_never_guessed(read):
    with pytest.raises(CopyhoundError, match=r"line 2 .* --encoding cp1252"):
        read(PLAIN.encode("cp1252"))
    assert read(PLAIN.encode("cp1252"), encoding="cp1252") == [ENTRY]


def test_an_ambiguous_date_needs_its_order(read):
    text = PLAIN.replace("2024-03-31", "01/02/2024")
    with pytest.raises(CopyhoundError, match=r"line 2: published_at: '01/02/2024' .* --date-order"):
        read(text)
    assert [read(text, date_order=order)[0].rights.published_at.month for order in ("dmy", "mdy")] == [2, 1]
    assert read(text.replace("01/02/", "01.02."))[0].rights.published_at.month == 2
    assert read(PLAIN.replace("03-31", "01-02"), date_order="dmy")[0].rights.published_at.month == 1


def test_lists_and_flags_are_read(read):
    (entry,) = read(
        'path,accounts,licenses,free,shadow\na.jpg,"a, b","shop until March 3, 2030; blog",TRUE,\n'
    )
    assert entry.rights == Rights(
        holder_accounts=["a", "b"],
        licences=[Licence(uploader="shop", until="2030-03-03"), Licence(uploader="blog")],
        free=True,
        shadow=False,
    )


def test_an_unknown_column_is_mentioned(read, caplog):
    assert len(read("path,licenceees\na.jpg,shop\n")) == 1
    assert "licenceees" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "named `path`"),
        ("path,title\n", "no row"),
        (b"PK\3\4rest", "workbook"),
        ("path,file\na,b\n", "two columns"),
        ("path,title\na.jpg,Salt, pepper\n", "line 2: there are more cells"),
        ('path,title\na.jpg,"Salt\nb.jpg,Pepper\n', "unexpected end"),
        ("path,id\na.jpg,1\nb.jpg,1\n", "line 3: an earlier row"),
        ("path,title\n,Salt\n", "path is empty"),
        ("path,free\na.jpg,perhaps\n", "neither yes nor no"),
        ("path,version\na.jpg,1.5\n", "whole number"),
        ("path,published\na.jpg,2024\n", "not a whole date"),
        ("path,published\na.jpg,45382\n", "not a whole date"),
        ("path,published\na.jpg,2024-13-01\n", "not a whole date"),
        ("path,licences\na.jpg,shop from 2025-01-01 until 2024-01-01\n", "ends before"),
    ],
)
def test_a_bad_manifest_names_its_fault(read, content, cause):
    with pytest.raises(CopyhoundError, match=cause):
        read(content)


def test_rows_find_their_pictures_and_options_fill_empty_cells(read, tmp_path):
    pictures = [tmp_path / "deep" / name for name in ("a.jpg", "e\u0301.jpg", "unlisted.jpg")]
    rows = read("path,holder\na.jpg,Museum\n\u00e9.jpg,\n")
    found = entries(pictures, Rights(holder="Agency"), rows, tmp_path)
    assert [(entry.path, entry.rights.holder) for entry in found] == list(
        zip(pictures, ["Museum", "Agency", "Agency"], strict=True)
    )
    with pytest.raises(CopyhoundError, match="give its folder"):
        entries([*pictures, tmp_path / "other" / "a.jpg"], None, rows, tmp_path)


@SEEDED
@given(st.text(min_size=1, max_size=30).map(str.strip).filter(bool), st.sampled_from(",;\t"))
def test_any_title_survives_a_spreadsheet(read, title, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([["path", "title"], ["a.jpg", title]])
    assert [entry.rights.title for entry in read(text.getvalue())] == [title]


@SEEDED
@given(
    st.lists(
        st.sampled_from([*',;"\n\r\0 -/:+1²', "2024", "99", "a", " from ", " until ", "May", "Z", "1e999"])
    )
)
def test_no_text_crashes_the_reader(read, pieces):
    for column in ("published_at", "licences", "version"):
        with suppress(CopyhoundError):
            assert read(f"path,{column}\na.jpg,{''.join(pieces)}")[0].path == Path("a.jpg")
