"""The local store: records in one SQLite file, and blobs as files beside it."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from copyhound.catalogue.store import ConflictError, Transaction
from copyhound.errors import CopyhoundError
from copyhound.files import CATALOGUE_FILE

_SCHEMA = """
PRAGMA synchronous = FULL;
CREATE TABLE IF NOT EXISTS records (
    name TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (name, key)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS log (sequence INTEGER PRIMARY KEY AUTOINCREMENT, reference_id TEXT NOT NULL);
"""
# No byte of UTF-8 is FF, so the keys with a prefix are those from it up to it followed by FF.
_WITH_PREFIX = "name = ? AND key >= ? AND key < ? || x'ff'"


class SqliteStore:
    """Threads may share one. Each process opens its own. It has no listeners, so it announces nothing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self._blobs = self.folder / "blobs"
        self._lock = threading.RLock()
        folder.mkdir(parents=True, exist_ok=True)
        with self._exclusive():
            self._database = sqlite3.connect(
                folder / CATALOGUE_FILE, timeout=60, isolation_level=None, check_same_thread=False
            )
            # When two processes start one database at once, SQLite turns one away without waiting.
            # The other then sets the mode, which is kept in the file.
            with suppress(sqlite3.OperationalError):
                self._database.execute("PRAGMA journal_mode = WAL")
            self._database.executescript(_SCHEMA)

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.DatabaseError as error:
            raise CopyhoundError(f"cannot use the catalogue {self.folder}: {error}") from error

    def _query(self, statement: str, *values: str | int) -> list[Any]:
        with self._exclusive():
            return self._database.execute(statement, values).fetchall()

    def close(self) -> None:
        self._database.close()

    def read(self, table: str, keys: Sequence[str]) -> list[str | None]:
        found = (self._query("SELECT value FROM records WHERE name = ? AND key = ?", table, k) for k in keys)
        return [rows[0][0] if rows else None for rows in found]

    def page(self, table: str, prefix: str = "", after: str = "", limit: int = 1000) -> list[tuple[str, str]]:
        statement = f"SELECT key, value FROM records WHERE {_WITH_PREFIX} AND key != ? ORDER BY key LIMIT ?"
        return self._query(statement, table, max(prefix, after), prefix, after, limit)

    def count(self, table: str, prefix: str = "") -> int:
        statement = f"SELECT count(*) FROM records WHERE {_WITH_PREFIX}"
        return int(self._query(statement, table, prefix, prefix)[0][0])

    def commit(self, transaction: Transaction) -> int:
        with self._exclusive(), self._database:
            self._query("BEGIN IMMEDIATE")
            for (table, key), value in transaction.expected.items():
                if self.read(table, [key]) != [value]:
                    raise ConflictError(f"{key!r} in {table} changed after it was read")
            for (table, key), value in transaction.writes.items():
                if value is None:
                    self._query("DELETE FROM records WHERE name = ? AND key = ?", table, key)
                else:
                    self._query("REPLACE INTO records VALUES (?, ?, ?)", table, key, value)
            for reference_id in transaction.changed:
                self._query("INSERT INTO log (reference_id) VALUES (?)", reference_id)
            return self.head()

    def head(self) -> int:
        return int(self._query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'log'")[0][0])

    def changes(self, after: int, limit: int = 1000) -> list[tuple[int, str]]:
        return self._query("SELECT * FROM log WHERE sequence > ? ORDER BY sequence LIMIT ?", after, limit)

    def trim_log(self, through: int) -> None:
        self._query("DELETE FROM log WHERE sequence <= ?", through)

    def read_blob(self, name: str) -> bytes | None:
        try:
            # Most uploads read a blob or two, and joining paths with pathlib would double the cost.
            with open(f"{self._blobs}/{name}", "rb", buffering=0) as file:  # noqa: PTH123
                return file.readall()
        except FileNotFoundError:
            return None

    def write_blob(self, name: str, data: bytes) -> None:
        path = self._blobs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid4().hex}")
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def delete_blob(self, name: str) -> None:
        (self._blobs / name).unlink(missing_ok=True)
