"""Each formula against an independent source."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, ndimage, optimize, stats
from skimage.filters import gabor
from sklearn.cluster import KMeans
from sklearn.linear_model import orthogonal_mp

from copyhound.errors import CopyhoundError
from copyhound.methods import METHODS, VARIANTS, covariance, gabor_kmeans, histogram, visual_words
from copyhound.methods.clusters import kmeans, transport_cost
from copyhound.methods.pursuit import learn_by_ksvd, learn_online, pursue, unit_rows
from copyhound.methods.signature import fuzzy_kmeans
from copyhound.methods.specimen import Specimen

quick = settings(max_examples=30, derandomize=True, deadline=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def transport_by_linear_program(first, second):
    costs = np.square(first[:, None, :3] - second[:, :3]).sum(axis=2)
    rows, columns = costs.shape
    sums = np.vstack([np.kron(np.eye(rows), np.ones(columns)), np.kron(np.ones(rows), np.eye(columns))])
    masses = np.concatenate([side[:, 3] / side[:, 3].sum(dtype=float) for side in (first, second)])
    return optimize.linprog(costs.ravel(), A_eq=sums[:-1], b_eq=masses[:-1]).fun


@quick
@given(generators, st.integers(1, 8), st.integers(1, 8))
def test_transport_equals_a_linear_program(random, rows, columns):
    first, second = (
        np.column_stack([random.normal(0, 30, (count, 3)), random.dirichlet(np.ones(count))])
        for count in (rows, columns)
    )
    cost = transport_cost(first[:, :3], first[:, 3], second[:, :3], second[:, 3])
    assert cost == pytest.approx(transport_by_linear_program(first, second), rel=1e-3)


def test_a_signature_distance_joins_colour_and_texture_by_their_squares(originals):
    method = METHODS["signature"]
    cat, rocket = (
        method.describe(originals["cat"], "reference"),
        method.describe(originals["rocket"], "upload"),
    )
    squares = [transport_by_linear_program(cat[part], rocket[part]) for part in ("colour", "texture")]
    assert min(squares) > 0.1
    assert method.compare(cat, rocket) == pytest.approx(math.sqrt(sum(squares)), rel=1e-4)


def test_a_signature_has_as_many_colours_as_the_picture_and_in_their_shares():
    flag = np.zeros((256, 256, 3), np.uint8)
    flag[:128, :, 0] = flag[128:192, :, 1] = flag[192:, :, 2] = 255
    colours = METHODS["signature"].describe(flag, "reference")["colour"]
    assert sorted(colours[:, 3]) == pytest.approx([0.25, 0.25, 0.5], abs=0.001)
    # The sRGB red, in CIE L*u*v* under D65.
    assert colours[colours[:, 3].argmax(), :3] == pytest.approx([53.24, 175.01, 37.76], abs=0.2)


def test_fuzzy_kmeans_ends_where_a_general_minimiser_does():
    random = np.random.default_rng(0)
    points = random.normal(size=(60, 3)) + np.repeat(np.eye(3) * 5, 20, axis=0)
    weights, start = random.dirichlet(np.ones(60)), np.eye(3) * 3

    def objective(flat):
        return weights @ (1 / (1 / np.square(points[:, None] - flat.reshape(3, 3)).sum(axis=2)).sum(axis=1))

    expected = optimize.minimize(objective, start.ravel()).x.reshape(3, 3)
    np.testing.assert_allclose(fuzzy_kmeans(points, weights, start, 50)[0], expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore:logm result may be inaccurate")
@quick
@given(generators, st.integers(2, 12))
def test_the_matrix_logarithm_equals_scipys(random, features):
    samples = random.normal(size=(features, features)) @ random.normal(size=(features, 200))
    expected = linalg.logm(np.cov(samples) + covariance.RIDGE * np.eye(features))
    np.testing.assert_allclose(covariance.log_covariance(samples), expected, atol=1e-6)


def test_covariance_features_equal_plain_filters_and_gradients(originals):
    specimen = Specimen(originals["cat"])
    expected = [ndimage.uniform_filter(specimen.grey.astype(float), 15)]
    for axis in (1, 0):
        expected.append(np.gradient(np.gradient(np.gradient(expected[0], axis=axis), axis=axis), axis=axis))
    inner = np.s_[:, 11:-11, 11:-11]
    np.testing.assert_allclose(
        np.array(covariance.five_features(specimen)[2:])[inner], np.array(expected)[inner], atol=1e-3
    )


def test_histogram_distances_equal_their_definitions(originals):
    pair = [Specimen(originals[name], full_size=True) for name in ("cat", "coffee")]
    p, q = (
        np.concatenate([np.histogram(each.pixels[..., channel], 192, (0, 256))[0] for channel in range(3)])
        / each.pixels.size
        for each in pair
    )
    smoothed = [side * (1 - histogram.SMOOTHING) + histogram.SMOOTHING / 576 for side in (p, q)]
    for method, expected in (
        (METHODS["histogram"], 1 - np.minimum(p, q).sum()),
        (VARIANTS["histogram-kl"], stats.entropy(*smoothed)),
    ):
        value = method.compare(method.describe(pair[0], "reference"), method.describe(pair[1], "upload"))
        assert value == pytest.approx(expected, rel=1e-4)


def test_one_white_segment_of_six_departs_from_the_whole_by_five_sixths():
    pixels = np.zeros((60, 90, 3), np.uint8)
    pixels[:30, 60:] = 255
    described = METHODS["segmented-histogram"].describe(Specimen(pixels, full_size=True), "reference")
    np.testing.assert_allclose(described["departures"] * 6, [[1, 1, 5], [1, 1, 1]], rtol=1e-5)


@quick
@given(generators, st.integers(1, 8))
def test_centroids_are_paired_as_the_hungarian_method_pairs_them(random, count):
    first, second = random.normal(size=(2, count, 29))
    _, order = optimize.linear_sum_assignment(np.square(first[:, None] - second).sum(axis=2))
    expected = np.square(first - second[order]).mean()
    assert gabor_kmeans.paired_error(first, second) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("frequency", "turn"), [(1, 0), (2, 1), (3, 2), (4, 3)])
def test_gabor_magnitudes_follow_scikit_images(originals, frequency, turn):
    grey = cv2.resize(Specimen(originals["astronaut"]).grey, (64, 64), interpolation=cv2.INTER_AREA)
    waves = gabor_kmeans.CYCLES[frequency] / 64
    magnitude = np.hypot(*gabor(grey - grey.mean(), waves, turn * math.pi / 4, mode="reflect"))
    expected = cv2.resize(ndimage.gaussian_filter(magnitude, 0.75 / waves), (24, 24))
    features = gabor_kmeans.pixel_features(Specimen(grey, full_size=True))
    # The two treat the edges differently.
    inner = np.array([features[:, 5 + 4 * frequency + turn].reshape(24, 24), expected])[:, 5:-5, 5:-5]
    assert np.corrcoef(inner.reshape(2, -1))[0, 1] > 0.98


@pytest.mark.parametrize("count", [3, 4, 6])
def test_the_automatic_k_finds_how_many_groups_there_are(count):
    groups = np.repeat(np.eye(count, 29) * 100, 50, axis=0)
    features = (groups + np.random.default_rng(0).normal(0, 3, groups.shape)).astype(np.int8)
    assert len(gabor_kmeans.cluster(features)[0]) == count
    assert len(gabor_kmeans.cluster(features, 5)[0]) == 5


@quick
@given(generators)
def test_kmeans_equals_scikit_learns_from_the_same_start(random):
    points = random.normal(size=(200, 4))
    expected = KMeans(5, init=points[:5], n_init=1, tol=0).fit(points).cluster_centers_
    np.testing.assert_allclose(kmeans(points, points[:5], 300)[0], expected, atol=1e-9)


@quick
@given(generators, st.integers(1, 5))
def test_pursuit_equals_scikit_learns(random, nonzeros):
    signals, atoms = (unit_rows(random.normal(size=(count, 32))).astype(float) for count in (10, 50))
    expected = orthogonal_mp(atoms.T, signals.T, n_nonzero_coefs=nonzeros).T
    np.testing.assert_allclose(pursue(signals, atoms, nonzeros), expected, atol=1e-4)


@pytest.mark.parametrize("learn", [learn_by_ksvd, learn_online])
def test_learning_recovers_the_dictionary_that_made_the_signals(learn):
    random = np.random.default_rng(0)
    truth = unit_rows(random.normal(size=(24, 20)))
    mixed = random.permuted(np.tile(np.arange(24), (600, 1)), axis=1)[:, :2]
    signals = unit_rows((truth[mixed] * random.normal(size=(600, 2, 1))).sum(axis=1))

    def recovered(atoms):
        return (np.abs(truth @ atoms.T).max(axis=1) > 0.99).sum()

    assert recovered(signals[:24]) < 8
    assert recovered(learn(signals, signals[:24], 25, 2)) >= 19


@pytest.mark.filterwarnings("ignore:Orthogonal matching pursuit ended prematurely")
def test_sparse_votes_equal_a_count_made_one_descriptor_at_a_time(originals, reposts):
    method = METHODS["sparse"]
    reference, upload = (
        method.describe(originals["cat"], "reference"),
        method.describe(reposts["cat"], "upload"),
    )
    held, own = unit_rows(reference["atoms"]), unit_rows(upload["atoms"])
    votes = []
    for signal in unit_rows(upload["sift"]):
        code = orthogonal_mp(np.vstack([held, own]).T, signal, n_nonzero_coefs=2)
        errors = np.linalg.norm(signal - [code[: len(held)] @ held, code[len(held) :] @ own], axis=1)
        votes.append(errors[0] < errors[1])
    share = np.mean(votes)
    assert method.compare(reference, upload) == pytest.approx((share - (1 - share) + 1) / 2, abs=0.01)


def test_a_word_is_the_path_through_the_nearest_branches(originals):
    vocabulary, (_, sift) = visual_words.shipped_vocabulary(), Specimen(originals["cat"]).sift
    for descriptor, word in zip(sift, vocabulary.words(sift), strict=True):
        node, digits = 0, ""
        for _ in range(4):
            branch = np.square(vocabulary.centres[node].astype(int) - descriptor).sum(axis=1).argmin()
            node, digits = node * 8 + branch + 1, f"{digits}{branch}"
        assert word == int(digits, 8)


def test_a_fitted_vocabulary_spreads_its_photos_over_many_words_and_favours_rare_ones(originals):
    photos = [np.rot90(pixels[step * 9 :], step) for pixels in originals.values() for step in range(5)]
    vocabulary = visual_words.fit_vocabulary(photos)
    counts = np.bincount(np.concatenate([vocabulary.words(Specimen(photo).sift[1]) for photo in photos]))
    assert np.count_nonzero(counts) > 2000
    assert vocabulary.weights[counts.argmax()] < vocabulary.weights[counts.argmin()]
    with pytest.raises(CopyhoundError, match="keypoints"):
        visual_words.fit_vocabulary(photos[:2])
