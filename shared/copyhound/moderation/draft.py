"""A transaction in the making, which commits only if nothing that it read has changed."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel

from copyhound.catalogue.store import Store, Transaction, commit_with_retries

_Record = TypeVar("_Record", bound=BaseModel)
_Result = TypeVar("_Result")


def load(store: Store, table: str, keys: list[str], kind: type[_Record]) -> list[_Record]:
    """Those of the records that exist, in the order of the keys."""
    return [kind.model_validate_json(value) for value in store.read(table, keys) if value] if keys else []


class Draft:
    def __init__(self, store: Store, transaction: Transaction) -> None:
        self.store = store
        self.transaction = transaction

    def read(self, table: str, key: str) -> str | None:
        """The value as it will be once this draft is committed."""
        address = table, key
        if address in self.transaction.writes:
            return self.transaction.writes[address]
        self.read_ahead(table, [key])
        return self.transaction.expected[address]

    def read_ahead(self, table: str, keys: list[str]) -> None:
        """Fetch in one request what will be read one by one."""
        expected = self.transaction.expected
        if unread := [key for key in keys if (table, key) not in expected]:
            expected.update(
                zip(((table, key) for key in unread), self.store.read(table, unread), strict=True)
            )

    def get(self, table: str, key: str, kind: type[_Record]) -> _Record | None:
        value = self.read(table, key)
        return kind.model_validate_json(value) if value else None

    def put(self, table: str, key: str, value: BaseModel | str) -> None:
        text = value if isinstance(value, str) else value.model_dump_json(exclude_defaults=True)
        self.transaction.writes[table, key] = text

    def delete(self, table: str, key: str) -> None:
        self.transaction.writes[table, key] = None


def transact(store: Store, prepare: Callable[[Draft], _Result], receipt: str | None = None) -> _Result:
    def fill(transaction: Transaction) -> _Result:
        transaction.receipt = receipt
        return prepare(Draft(store, transaction))

    return commit_with_retries(store, fill)
