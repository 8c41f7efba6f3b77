"""Training a hash and comparing hashes, from a folder of photos."""

import numpy as np
import pytest
from scipy import stats

from copyhound.errors import CopyhoundError
from copyhound.evaluation import hash_comparison
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, quantise
from copyhound.hashing import Hasher, Partition, samples, shipped_hasher, storage
from copyhound.hashing.training import train_hasher
from copyhound.photos import shuffled_photos
from copyhound.weights import model_version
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
    hasher = storage.load_hasher(tmp_path)
    uploads = samples.edited_uploads(shuffled_photos([folder]), 1, seed=5)
    works = samples.references(shuffled_photos([folder]))

    def distance(number, upload):
        shown, held = (hasher.encode(each.unit_fingerprints) for each in (upload, works[number]))
        return np.bitwise_count(shown[:, None] ^ held).sum(axis=2).min()

    near = sum(distance(number, upload) for number, upload in uploads)
    far = sum(distance(uploads[place - 1][0], upload) for place, (_, upload) in enumerate(uploads))
    assert hasher.bits == 256
    assert near < 0.9 * far
    trained_on = samples.training_samples(shuffled_photos([folder])).sources
    assert len(storage.load_partition(tmp_path)) == len(trained_on) > 60 * (1 + samples.TRAINING_COPIES)


def test_each_training_copy_follows_the_view_that_is_nearest_to_it(folder):
    fingerprints, sources = samples.training_samples([folder / "1.jpg"])
    views = samples.references([folder / "1.jpg"])[0].unit_fingerprints
    firsts = np.unique(sources, return_index=True)[1]
    assert len(sources) - len(firsts) == samples.TRAINING_COPIES
    assert (views[(fingerprints @ views.T).argmax(axis=1)] == fingerprints[firsts[sources]]).all()


def test_too_few_photos_are_an_error(folder, tmp_path):
    with pytest.raises(CopyhoundError, match="no usable photos"):
        train_hasher([tmp_path], tmp_path)
    with pytest.raises(CopyhoundError, match="at least"):
        train_hasher([folder / "1.jpg"], tmp_path)
    with pytest.raises(CopyhoundError, match="512 photos"):
        hash_comparison.compare_hashes([folder])


def test_the_comparison_has_every_hash_at_every_length(folder):
    result = hash_comparison.compare_hashes([folder], queries=60, lengths=(8, 16))
    methods = ["random", "pca", "itq", "trace", "ils-start", "ils"]
    rows = {(row.method, row.bits): row for row in result.rows}
    assert list(rows) == [("exact", None), *((method, bits) for bits in (8, 16) for method in methods)]
    assert rows["itq", 8].gap[0] == pytest.approx(rows["ils", 8].recall - rows["itq", 8].recall)
    assert rows["ils", 16].flipped > 0
    assert rows["ils", 16].loss < min(rows["trace", 16].loss, rows["ils-start", 16].loss)


def test_a_hash_loses_a_reference_that_it_ranks_behind_the_others_and_exact_search_does_not():
    random = np.random.default_rng(0)

    def features(first, second):
        vector = quantise(np.r_[first, second, random.normal(0, 0.01, 254)][None], FINGERPRINT_SCALE)
        return Features.for_search(model_version(), vector, np.zeros((1, 32), np.uint8))

    works = {number: features(-0.1, 0.3) for number in range(300)} | {300: features(0.3, -0.1)}
    uploads = [(300, features(0.3, 0.1)), (300, features(-0.3, 0.1))]
    first, second = (Hasher(np.eye(256)[:, [axis] * 8], np.zeros(8)) for axis in (0, 1))
    assert hash_comparison.kept_exactly(works, uploads).tolist() == [True, False]
    assert hash_comparison.kept(works, uploads, first).tolist() == [True, False]
    assert hash_comparison.kept(works, uploads, second).tolist() == [False, False]


def test_the_interval_of_a_ratio_is_what_resampling_gives():
    random = np.random.default_rng(0)
    theirs = random.random(5000) < 0.2
    ours = random.random(5000) < np.where(theirs, 0.3, 0.05)
    draws = random.integers(5000, size=(1000, 5000))
    expected = np.quantile(ours[draws].sum(axis=1) / theirs[draws].sum(axis=1), [0.5, 0.025, 0.975])
    assert hash_comparison.paired_ratio(ours, theirs, np.arange(5000)) == pytest.approx(expected, abs=0.006)
    assert hash_comparison.paired_ratio(ours, np.zeros(5000, bool), np.arange(5000)) is None


def test_the_paired_interval_is_the_usual_one_and_gains_nothing_from_repeats():
    differences = np.random.default_rng(0).choice([-1.0, 0, 0, 1, 1], 2000)
    expected = (differences.mean(), *stats.ttest_1samp(differences, 0).confidence_interval())
    for repeats in (1, 3):
        found = hash_comparison.paired_interval(differences.repeat(repeats), np.arange(2000).repeat(repeats))
        assert found == pytest.approx(expected, abs=1e-4)


def test_a_code_does_not_depend_on_its_batch(folder):
    works = samples.references(shuffled_photos([folder])[:3])
    fingerprints = np.concatenate([work.unit_fingerprints for work in works.values()])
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
    assert (storage.load_partition(tmp_path).rank(points, 99) == expected).all()


def test_a_hash_of_a_newer_format_is_refused(tmp_path):
    np.savez(tmp_path / "hash.npz", format=storage.FORMAT + 1)
    with pytest.raises(CopyhoundError, match="newer"):
        storage.load_hasher(tmp_path)
