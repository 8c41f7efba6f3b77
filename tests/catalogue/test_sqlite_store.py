import pytest

from copyhound.catalogue.sqlite import SqliteStore
from copyhound.errors import CopyhoundError
from copyhound.files import CATALOGUE_FILE
from tests.store_conformance import StoreConformance, put


class TestSqliteStore(StoreConformance):
    @pytest.fixture
    def store(self, tmp_path):
        return SqliteStore(tmp_path / "store")


def test_another_connection_sees_a_commit(tmp_path):
    reader, writer = SqliteStore(tmp_path), SqliteStore(tmp_path)
    put(writer, "t", {"a": "1"})
    assert reader.read("t", ["a"]) == ["1"]


def test_a_damaged_database_is_a_plain_error(tmp_path):
    (tmp_path / CATALOGUE_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(CopyhoundError, match="cannot use the catalogue"):
        SqliteStore(tmp_path)
