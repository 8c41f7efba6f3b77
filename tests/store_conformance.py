"""What every store must do. A backend's tests subclass `StoreConformance` and supply an empty `store`."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from copyhound.catalogue.store import ConflictError, Transaction, commit_with_retries, records

AWKWARD_KEYS = [
    "A",
    "a",
    "a b",
    "a%",
    "a*",
    "a/1",
    "a/2",
    "a0",
    "a_",
    "aé",
    "a\U0010ffffz",
    "b",
    "é",
    "猫",
    "🙂",
]


def put(store, table, values):
    return store.commit(Transaction(writes={(table, key): value for key, value in values.items()}))


class StoreConformance:
    def test_a_new_store_is_empty(self, store):
        assert store.read("t", ["a"]) == [None]
        assert store.read("t", []) == []
        assert (store.page("t"), store.count("t"), store.head(), store.changes(0)) == ([], 0, 0, [])

    def test_records_are_written_replaced_and_deleted(self, store):
        put(store, "t", {"a": "1", "b": "2", "c": ""})
        put(store, "t", {"a": "猫\n", "b": None, "never written": None})
        assert store.read("t", ["c", "b", "a"]) == ["", None, "猫\n"]
        assert store.page("t") == [("a", "猫\n"), ("c", "")]
        assert store.count("t") == 2

    def test_tables_are_apart(self, store):
        put(store, "t", {"a": "1"})
        put(store, "ta", {"a": "2"})
        assert (store.page("t"), store.page("ta")) == ([("a", "1")], [("a", "2")])

    def test_keys_come_in_byte_order(self, store):
        put(store, "t", dict.fromkeys(reversed(AWKWARD_KEYS), "x"))
        assert [key for key, _ in store.page("t")] == sorted(AWKWARD_KEYS, key=str.encode)

    @pytest.mark.parametrize("prefix", ["", "a", "a/", "a%", "a*", "é", "z"])
    @pytest.mark.parametrize("after", ["", "A", "a", "a/1", "a/15", "b"])
    def test_a_page_keeps_to_its_prefix_and_start(self, store, prefix, after):
        put(store, "t", dict.fromkeys(AWKWARD_KEYS, "x"))
        with_prefix = sorted(key for key in AWKWARD_KEYS if key.startswith(prefix))
        wanted = [key for key in with_prefix if key > after]
        assert [key for key, _ in store.page("t", prefix, after)] == wanted
        assert [key for key, _ in store.page("t", prefix, after, limit=2)] == wanted[:2]
        assert store.count("t", prefix) == len(with_prefix)

    def test_a_long_table_is_read_whole(self, store):
        values = {f"{number:05}": str(number) for number in range(2500)}
        put(store, "t", values)
        assert dict(records(store, "t")) == values

    @pytest.mark.parametrize("expected", [{"a": "other"}, {"a": None}, {"absent": "1"}, {"absent": ""}])
    def test_a_failed_expectation_changes_nothing(self, store, expected):
        put(store, "t", {"a": "1"})
        guarded = {("t", key): value for key, value in expected.items()}
        with pytest.raises(ConflictError):
            store.commit(Transaction(guarded, {("t", "a"): "2", ("t", "b"): "3"}, changed=["a"]))
        assert (store.page("t"), store.head()) == ([("a", "1")], 0)

    def test_a_met_expectation_commits(self, store):
        put(store, "t", {"a": "1"})
        store.commit(Transaction({("t", "a"): "1", ("t", "b"): None}, {("t", "b"): "2"}))
        assert store.read("t", ["b"]) == ["2"]

    def test_racing_writers_lose_no_update(self, store):
        def increment(transaction):
            (value,) = store.read("t", ["count"])
            transaction.expected["t", "count"] = value
            transaction.writes["t", "count"] = str(int(value or 0) + 1)

        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda _: commit_with_retries(store, increment), range(40)))
        assert store.read("t", ["count"]) == ["40"]

    def test_the_log_numbers_every_change(self, store):
        assert store.commit(Transaction(changed=["a", "猫"])) == 2
        assert store.commit(Transaction(changed=["a"])) == 3
        assert put(store, "t", {"a": "1"}) == store.head() == 3
        assert store.changes(0) == [(1, "a"), (2, "猫"), (3, "a")]
        assert store.changes(1, limit=1) == [(2, "猫")]
        assert store.changes(3) == []

    def test_trimming_the_log_never_restarts_its_numbers(self, store):
        store.commit(Transaction(changed=["a", "b", "c"]))
        store.trim_log(2)
        assert store.changes(0) == [(3, "c")]
        store.trim_log(3)
        assert (store.changes(0), store.head()) == ([], 3)
        assert store.commit(Transaction(changed=["d"])) == 4

    def test_blobs_are_written_replaced_and_deleted(self, store):
        assert store.read_blob("a/b.bin") is None
        store.write_blob("a/b.bin", bytes(range(256)))
        assert store.read_blob("a/b.bin") == bytes(range(256))
        store.write_blob("a/b.bin", b"")
        assert store.read_blob("a/b.bin") == b""
        store.delete_blob("a/b.bin")
        store.delete_blob("a/b.bin")
        assert store.read_blob("a/b.bin") is None
