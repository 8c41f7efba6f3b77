import os
import struct
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound.errors import CopyhoundError
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, quantise
from copyhound.hashing import shipped_hasher, shipped_partition
from copyhound.shortlist import Index, SnapshotError, column, inverted, snapshot
from copyhound.shortlist import index as index_module
from copyhound.shortlist.hamming import NEIGHBOURS
from copyhound.shortlist.index import FILE_NAME, MOST_CANDIDATES, REACH
from copyhound.shortlist.rows import SPILLED_ROWS
from copyhound.weights import model_version

SMALL_REACH = 600


@pytest.fixture(scope="module", autouse=True)
def small_scale():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inverted, "LIST_COST", 1)
        for module in (inverted, index_module):
            patch.setattr(module, "FILING_BATCH", 3)
        patch.setattr(inverted, "_LOADING_BATCH", 7)
        patch.setattr(index_module, "_SAVING_BATCH", 100)
        patch.setattr(column, "MOST_IN_MEMORY", 30_000)
        yield


def picture(seed, parts=9, noise=0.0):
    """Features of made-up fingerprints. With noise, those of an edited copy."""
    vectors = np.random.default_rng(seed).normal(size=(parts, 256))
    vectors += noise * np.random.default_rng([seed, 1]).normal(size=vectors.shape)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    fingerprints = quantise(vectors, FINGERPRINT_SCALE)
    return Features.for_search(model_version(), fingerprints, shipped_hasher().encode(vectors))


def filled(pictures, reach=REACH):
    index = Index(reach)
    for name, features in pictures.items():
        index.add(name, features)
    return index


def ranked(rows, query):
    best = {}
    for name, _, fingerprint in rows:
        cosine = (query.fingerprints.astype(int) @ fingerprint).max() / FINGERPRINT_SCALE**2
        best[name] = max(cosine, best.get(name, -2))
    return sorted(best.items(), key=lambda item: (-item[1], item[0]))


def rows_of(pictures):
    return [
        (name, code, fingerprint)
        for name, features in pictures.items()
        for code, fingerprint in zip(features.codes, features.fingerprints, strict=True)
    ]


def rows_in_reach(pictures, query, reach):
    """For each region, a row comes once for each of its lists that is read."""
    partition, every = shipped_partition(), list(pictures.values())
    nearest = partition.rank(np.concatenate([features.fingerprints for features in every]), 9)
    further = np.array([SPILLED_ROWS.count(row) for features in every for row in range(len(features))])
    owners, places = np.nonzero(np.arange(9) <= further[:, None])
    lists = nearest[owners, places]
    costs = np.bincount(lists, minlength=len(partition)) + inverted.LIST_COST
    for order in partition.rank(query.fingerprints, len(partition)):
        last = costs[order].cumsum().searchsorted(inverted.reach_of_each(reach, len(query)))
        yield owners[np.isin(lists, order[: last + 1])]


def brute_force(pictures, query, reach=REACH):
    """What `search` promises, with no FAISS and no stored state."""
    rows, near = rows_of(pictures), []
    if not rows:
        return []
    codes = np.array([code for _, code, _ in rows])
    reads = (
        rows_in_reach(pictures, query, reach)
        if len(rows) > 2 * reach
        else [np.arange(len(rows))] * len(query)
    )
    for code, read in zip(query.codes, reads, strict=True):
        distances = np.bitwise_count(codes[read] ^ code).sum(axis=1)
        if len(read) >= NEIGHBOURS:
            cutoff = np.sort(distances)[NEIGHBOURS - 1]
            enough = (distances < cutoff).sum() >= NEIGHBOURS // 4
            read = read[distances < cutoff if enough else distances <= cutoff]
        near += [rows[number] for number in read]
    return ranked(near, query)[:MOST_CANDIDATES]


@pytest.fixture(scope="module")
def pictures():
    return {f"work {seed}": picture(seed) for seed in range(300)}


@pytest.mark.parametrize("reach", [REACH, SMALL_REACH])
def test_search_agrees_with_brute_force_and_puts_the_original_first(pictures, reach):
    index = filled(pictures, reach)
    for seed in range(6):
        query = picture(seed, parts=3, noise=0.3)
        found = index.search(query)
        assert found == brute_force(pictures, query, reach)
        assert found[0] == (f"work {seed}", pytest.approx(0.96, abs=0.02))


def test_a_large_index_reads_only_some_lists(pictures):
    stranger = picture(999, parts=1)
    assert filled(pictures, SMALL_REACH).search(stranger) != filled(pictures).search(stranger)


CHANGES = st.one_of(
    st.tuples(st.just("add"), st.integers(0, 25), st.integers(0, 9), st.integers(0, 40)),
    st.tuples(st.just("remove"), st.integers(0, 25)),
    st.tuples(st.sampled_from(["save", "reload", "search"])),
)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(CHANGES, max_size=40), st.sampled_from([REACH, 200, 20]))
def test_results_depend_on_the_contents_and_not_on_their_history(tmp_path_factory, changes, reach):
    folder, query = tmp_path_factory.mktemp("index"), picture(3, parts=2, noise=0.5)
    pictures = {str(name): picture(name % 10, 30) for name in range(15)}
    index = filled(pictures, reach)
    for change in [*changes, ("search",)]:
        match change:
            case "add", name, seed, parts:
                pictures[str(name)] = picture(seed, parts)
                index.add(str(name), pictures[str(name)])
            case "remove", name:
                pictures.pop(str(name), None)
                index.remove(str(name))
            case ("search",):
                assert index.search(query) == brute_force(pictures, query, reach)
            case (action,):
                index.save(folder, 7)
                index = Index.load(folder, reach) if action == "reload" else index
    assert len(index) == len(pictures)
    assert index.search_all(query, -2) == ranked(rows_of(pictures), query)


@pytest.mark.parametrize("reach", [REACH, SMALL_REACH])
def test_hundreds_of_identical_pictures_do_not_hide_each_other(pictures, reach):
    twins = {f"twin {number:03}": picture(500, 2) for number in reversed(range(700))}
    index, query = filled(pictures | twins, reach), picture(500, 1)
    assert [name for name, _ in index.search(query)] == sorted(twins)[:MOST_CANDIDATES]
    assert [name for name, _ in index.search_all(query, 0.9)] == sorted(twins)
    for name in sorted(twins)[:-1]:
        index.remove(name)
    assert index.search(query)[0].reference_id == "twin 699"


@pytest.mark.parametrize("reach", [REACH, SMALL_REACH])
def test_removing_nearly_everything_leaves_the_rest_findable(pictures, reach):
    index = filled(pictures, reach)
    for name in list(pictures)[5:]:
        index.remove(name)
    query = picture(2, parts=2)
    assert index.search(query) == brute_force(dict(list(pictures.items())[:5]), query)
    assert "work 4" in index
    assert "work 5" not in index


def test_rows_move_to_disk_as_they_are_added_and_stay_in_memory_if_they_cannot(
    pictures, monkeypatch, tmp_path
):
    def memory_and_shortlist():
        tracemalloc.start()
        index = filled(pictures)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return held, index.search(picture(7, 2))

    roomy = memory_and_shortlist()
    (tmp_path / "no folder").touch()
    monkeypatch.setenv("COPYHOUND_CACHE", str(tmp_path / "no folder"))
    cramped = memory_and_shortlist()
    assert roomy[0] < cramped[0] / 3
    assert roomy[1] == cramped[1] == brute_force(pictures, picture(7, 2))


def test_an_empty_index_or_query_finds_nothing(pictures, tmp_path):
    Index().save(tmp_path, 0)
    for index, query in ((Index.load(tmp_path), picture(1)), (filled(pictures), picture(1, parts=0))):
        assert index.search(query) == index.search_all(query, -1) == []


def test_features_of_another_model_are_never_compared():
    foreign = replace(picture(0), model="another")
    for use in (lambda: Index().add("a", foreign), lambda: Index().search(foreign)):
        with pytest.raises(CopyhoundError, match="another"):
            use()


def test_threads_may_search_while_others_change_it(pictures):
    index = filled(pictures, SMALL_REACH)

    def work(seed):
        index.add(f"new {seed}", picture(1000 + seed))
        found = [index.search(picture(1000 + seed, 1))[0], index.search_all(picture(1000 + seed, 1), 0.9)[0]]
        index.remove(f"new {seed}")
        return {name for name, _ in found}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(60))) == [{f"new {seed}"} for seed in range(60)]


@pytest.mark.parametrize("removed", [1, 250])
def test_others_search_and_change_it_during_a_save_which_holds_none_of_that(
    pictures, tmp_path, monkeypatch, removed
):
    index, write = filled(pictures, SMALL_REACH), snapshot.write
    later = dict(list(pictures.items())[removed:]) | {"new": picture(1000)}

    def meddle():
        index.add("new", later["new"])
        for name in pictures.keys() - later.keys():
            index.remove(name)
        return index.search(later["new"])[0].reference_id

    def interrupted(pieces):
        yield next(pieces)
        assert pool.submit(meddle).result(timeout=30) == "new"
        yield from pieces

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(
            snapshot,
            "write",
            lambda path, facts, arrays: write(path, facts, arrays | {"codes": interrupted(arrays["codes"])}),
        )
        index.save(tmp_path, 1)
    for query in (picture(0, 2), picture(299, 2), picture(1000, 2)):
        assert index.search(query) == brute_force(later, query, SMALL_REACH)
        assert Index.load(tmp_path, SMALL_REACH).search(query) == brute_force(pictures, query, SMALL_REACH)


def test_a_snapshot_keeps_nothing_of_a_removed_picture(tmp_path):
    works = {f"work {seed}": picture(seed) for seed in range(3)}
    index = filled(works)
    index.remove("work 1")
    index.save(tmp_path, 1)
    stored = (tmp_path / FILE_NAME).read_bytes()
    for name, features in works.items():
        traces = (name.encode(), features.fingerprints[0].tobytes(), features.codes[0].tobytes())
        assert {trace in stored for trace in traces} == {name != "work 1"}


def test_a_snapshot_keeps_its_sequence_and_any_id_and_outlives_its_file(tmp_path):
    name = '写真\n"\udcff'
    filled({name: picture(1)}).save(tmp_path, 41)
    index = Index.load(tmp_path)
    Index().save(tmp_path, 42)
    assert (index.sequence, index.search(picture(1))[0].reference_id) == (41, name)


def test_damage_anywhere_in_a_snapshot_is_noticed(tmp_path):
    filled({"a": picture(1, parts=1)}).save(tmp_path, 1)
    whole = (tmp_path / FILE_NAME).read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for damaged in [*flipped, b"", whole[:10], whole[:-1], whole + b"\0"]:
        (tmp_path / FILE_NAME).write_bytes(damaged)
        with pytest.raises(SnapshotError):
            Index.load(tmp_path)


def test_a_missing_outdated_or_foreign_snapshot_is_refused(tmp_path):
    with pytest.raises(SnapshotError, match="cannot be read"):
        Index.load(tmp_path)
    snapshot.write(tmp_path / FILE_NAME, {"model": "another"}, {})
    with pytest.raises(SnapshotError, match="another model"):
        Index.load(tmp_path)
    snapshot.write(tmp_path / FILE_NAME, {"model": model_version(), "partition": "another"}, {})
    with pytest.raises(SnapshotError, match="another partition"):
        Index.load(tmp_path)
    (tmp_path / FILE_NAME).write_bytes(snapshot.MAGIC + struct.pack("<IQI", 1, 0, 0))
    with pytest.raises(SnapshotError, match="format 1"):
        Index.load(tmp_path)


def test_a_failed_save_keeps_the_old_snapshot_and_leaves_no_litter(tmp_path):
    def failing():
        yield np.zeros(3)
        raise OSError("disk full")

    filled({"a": picture(1)}).save(tmp_path, 1)
    (tmp_path / ".partial-of-a-killed-writer").touch()
    os.utime(tmp_path / ".partial-of-a-killed-writer", (0, 0))
    with pytest.raises(OSError, match="disk full"):
        snapshot.write(tmp_path / FILE_NAME, {}, {"codes": failing()})
    assert [path.name for path in tmp_path.iterdir()] == [FILE_NAME]
    assert "a" in Index.load(tmp_path)
