"""Training a hash and comparing hashes, from a folder of photos."""

import numpy as np
import pytest
from scipy import stats

from copyhound.errors import CopyhoundError
from copyhound.fingerprint.features import FINGERPRINT_SCALE, quantise
from copyhound.hashing import Partition, comparison, shipped_hasher, storage
from copyhound.hashing.samples import TRAINING_COPIES, Samples, edited_copies, reference_views
from copyhound.hashing.training import train_hasher
from copyhound.photos import shuffled_photos
from tests.pictures.making import scene


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for seed in range(60):
        scene(seed).save(folder / f"{seed}.jpg")
    (folder / "broken.jpg").write_bytes(b"no picture")
    return folder


def test_a_trained_hash_puts_copies_nearer_than_strangers(folder, tmp_path):
    train_hasher([folder], tmp_path)
    hasher = storage.load_hasher(tmp_path / "hash.npz")
    copies = edited_copies(shuffled_photos([folder]), 2, seed=5)
    codes = hasher.encode(copies.fingerprints)
    near, far = (np.bitwise_count(codes[::2] ^ np.roll(codes[1::2], shift, axis=0)).sum() for shift in (0, 1))
    assert hasher.bits == 256
    assert near < 0.9 * far
    assert len(storage.load_partition(tmp_path / "hash.npz")) == 60 * (1 + TRAINING_COPIES)


def test_too_few_photos_are_an_error(folder, tmp_path):
    with pytest.raises(CopyhoundError, match="no usable photos"):
        train_hasher([tmp_path], tmp_path)
    with pytest.raises(CopyhoundError, match="at least"):
        train_hasher([folder / "1.jpg"], tmp_path)
    with pytest.raises(CopyhoundError, match="512 photos"):
        comparison.compare_hashes([folder])


def test_the_comparison_has_every_hash_at_every_length(folder):
    result = comparison.compare_hashes([folder], queries=60, lengths=(8, 16))
    methods = ["random", "pca", "itq", "trace", "ils-start", "ils"]
    rows = {(row.method, row.bits): row for row in result.rows}
    assert list(rows) == [("exact", None), *((method, bits) for bits in (8, 16) for method in methods)]
    assert rows["itq", 8].gap[0] == pytest.approx(rows["ils", 8].recall - rows["itq", 8].recall)
    assert rows["ils", 16].flipped > 0
    assert rows["ils", 16].loss < min(rows["trace", 16].loss, rows["ils-start", 16].loss)


def test_a_reference_is_kept_only_among_the_nearest_views():
    references = Samples(np.arange(300.0)[:, None], np.arange(300) // 2)
    queries = Samples(np.ones((3, 1)), np.array([149, 100, 99]))
    assert comparison.kept(references, queries, lambda values: values).tolist() == [True, True, False]


def test_the_paired_interval_is_the_usual_one_and_gains_nothing_from_repeats():
    differences = np.random.default_rng(0).choice([-1.0, 0, 0, 1, 1], 2000)
    expected = (differences.mean(), *stats.ttest_1samp(differences, 0).confidence_interval())
    for repeats in (1, 3):
        found = comparison.paired_interval(differences.repeat(repeats), np.arange(2000).repeat(repeats))
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_code_does_not_depend_on_its_batch(folder):
    fingerprints = reference_views(shuffled_photos([folder])[:3]).fingerprints
    hasher = shipped_hasher()
    assert (
        hasher.encode(fingerprints) == np.vstack([hasher.encode(row[None]) for row in fingerprints])
    ).all()
    assert hasher.encode(fingerprints[:0]).shape == (0, 32)


def test_the_partition_ranks_first_the_list_it_assigns_and_fits_its_points():
    random = np.random.default_rng(0)
    points = (random.normal(size=(8, 256)).repeat(50, axis=0) + random.normal(0, 0.2, (400, 256))) / 16
    partition, stored = (
        Partition.fit(points, np.eye(256)[:, :64], lists=40),
        quantise(points, FINGERPRINT_SCALE),
    )
    lists = partition.assign(stored)
    assert (partition.rank(stored, 3)[:, 0] == lists).all()
    assert all(len(set(np.flatnonzero(lists == number) // 50)) == 1 for number in set(lists))


def test_a_hash_of_the_first_format_gives_the_lists_that_it_always_gave(tmp_path):
    random = np.random.default_rng(0)
    centre, centroids, points = (random.integers(-127, 128, (rows, 256), np.int8) for rows in (1, 50, 200))
    np.savez(tmp_path / "hash.npz", format=1, centre=centre[0], centroids=centroids)
    expected = np.argsort(-(points.astype(int) - centre) @ centroids.T, axis=1, kind="stable")
    assert (storage.load_partition(tmp_path / "hash.npz").rank(points, 99) == expected).all()


def test_a_hash_of_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "hash.npz", format=storage.FORMAT + 1)
    with pytest.raises(CopyhoundError, match="newer"):
        storage.load_hasher(tmp_path / "hash.npz")
