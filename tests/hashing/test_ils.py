"""The mathematics, against dense matrices built straight from their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound.hashing import baselines, ils
from copyhound.hashing.loss import LENGTH_SPREAD, TELLING_LENGTH, SemanticLoss

COUNT, LENGTH, BITS, ALPHA, GAMMA = 40, 6, 4, 3.0, 0.3
seeded = settings(max_examples=10, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 10**6)


class Dense:
    """The paper's notation: X has a column for each descriptor."""

    def __init__(self, seed, alpha=ALPHA):
        random = np.random.default_rng(seed)
        sources = random.integers(0, 15, COUNT)
        self.x = (random.normal(size=(15, LENGTH))[sources] + random.normal(1, 0.5, (COUNT, LENGTH))).T
        self.codes = random.choice([-1.0, 1.0], (COUNT, BITS))
        self.loss = SemanticLoss(self.x.T, sources, alpha, GAMMA)
        centring = np.eye(COUNT) - 1 / COUNT
        inverse = np.linalg.inv(self.x @ centring @ self.x.T + GAMMA * np.eye(LENGTH))
        self.c = centring - centring @ self.x.T @ inverse @ self.x @ centring
        self.edges = np.zeros((COUNT, COUNT))
        for copy, source in enumerate(sources):
            if (original := sources.tolist().index(source)) != copy:
                length = np.square(self.x[:, copy] - self.x[:, original]).sum()
                offset = (length / self.x.var(axis=1).sum() - TELLING_LENGTH) / LENGTH_SPREAD
                self.edges[copy, original] = self.edges[original, copy] = np.exp(-(offset**2))
        self.edges *= COUNT / self.edges.sum()
        self.m = np.diag(self.edges.sum(axis=1)) - self.edges + alpha * self.c

    def regression(self, codes):
        """The best W and b, and their error, by plain least squares."""
        design = np.vstack([np.c_[self.x.T, np.ones(COUNT)], np.sqrt(GAMMA) * np.eye(LENGTH, LENGTH + 1)])
        solution, errors, *_ = np.linalg.lstsq(design, np.vstack([codes, np.zeros((LENGTH, BITS))]))
        return solution[:-1], solution[-1], errors.sum()

    def direct_loss(self, codes):
        apart = np.square(codes[:, None] - codes).sum(axis=2)
        return (self.edges * apart).sum() / 2 + ALPHA * self.regression(codes)[2]

    def each_flip(self):
        for place in np.ndindex(self.codes.shape):
            flipped = self.codes.copy()
            flipped[place] *= -1
            yield flipped


@seeded
@given(seeds)
def test_the_closed_forms_give_the_least_squares_map_and_its_error(seed):
    dense = Dense(seed)
    weights, bias, error = dense.regression(dense.codes)
    hasher = dense.loss.hasher(dense.codes)
    assert hasher.weights == pytest.approx(weights)
    assert hasher.bias == pytest.approx(bias)
    assert np.trace(dense.codes.T @ dense.c @ dense.codes) == pytest.approx(error)
    assert dense.loss.times(dense.codes) == pytest.approx(dense.m @ dense.codes)
    assert dense.loss.value(dense.codes) == pytest.approx(dense.direct_loss(dense.codes))


@seeded
@given(seeds)
def test_a_flip_changes_the_direct_loss_by_what_was_predicted(seed):
    dense = Dense(seed)
    predicted = dense.loss.flip_changes(dense.codes, dense.loss.times(dense.codes))
    after = np.array([dense.direct_loss(codes) for codes in dense.each_flip()])
    assert predicted.ravel() == pytest.approx(after - dense.direct_loss(dense.codes))


@seeded
@given(seeds)
def test_a_flip_changes_the_penalised_loss_by_what_was_predicted(seed):
    dense = Dense(seed)
    search = ils.Search(dense.loss)
    before = search.assess(dense.codes)
    after = np.array([search.assess(codes).total for codes in dense.each_flip()])
    assert search.flip_changes(before).ravel() == pytest.approx(after - before.total)


@seeded
@given(seeds)
def test_the_trace_solution_is_the_lowest_eigenvectors_split_at_their_medians(seed):
    # The approximation's error falls as alpha outgrows the graph's eigenvalues.
    dense = Dense(seed, alpha=10)
    vectors = dense.loss.centred @ dense.loss.steady_directions(LENGTH)
    vectors /= np.linalg.norm(vectors, axis=0)
    values, axes = np.linalg.eigh(dense.m)
    assert np.linalg.norm(axes[:, 1 : LENGTH + 1].T @ vectors, axis=0).min() > 0.95
    assert np.diag(vectors.T @ dense.m @ vectors) == pytest.approx(values[1 : LENGTH + 1], abs=0.3)
    assert not ils.trace_solution(dense.loss, BITS).sum(axis=0).any()


def noisy_pairs(seed, photos=600):
    """Edits leave 16 dimensions nearly alone, and scramble 16 wider ones."""
    random = np.random.default_rng(seed)
    steady = np.repeat(random.normal(size=(photos, 16)), 2, axis=0) + random.normal(0, 0.3, (2 * photos, 16))
    scrambled = random.normal(0, 1.1, (2 * photos, 16))
    return np.hstack([steady, scrambled]).astype(np.float32), np.repeat(np.arange(photos), 2)


@pytest.mark.parametrize("start", [ils.trace_solution, ils.rotated_solution])
def test_the_search_lowers_the_loss_and_keeps_bits_balanced_and_uncorrelated(start):
    loss = SemanticLoss(*noisy_pairs(0))
    first = start(loss, 12)
    codes = ils.Search(loss).run(first)
    assert loss.value(codes) < 0.98 * loss.value(first)
    assert np.abs(codes.mean(axis=0)).max() < 0.1
    assert np.abs(np.corrcoef(codes.T) - np.eye(12)).max() < 0.15
    assert (codes == ils.Search(loss).run(first)).all()


@pytest.mark.parametrize("start", [ils.trace_solution, ils.rotated_solution])
def test_ils_keeps_unseen_copies_closer_than_the_hashes_that_know_no_copies(start):
    descriptors, sources = noisy_pairs(0)
    loss, unseen = SemanticLoss(descriptors, sources), noisy_pairs(1)[0]

    def distance(hasher):
        codes = hasher.encode(unseen)
        return np.bitwise_count(codes[::2] ^ codes[1::2]).sum()

    learned = loss.hasher(ils.Search(loss).run(start(loss, 16)))
    for fit in (baselines.random_projection, baselines.pca_signs, baselines.itq):
        assert distance(learned) < 0.5 * distance(fit(descriptors, 16))


def test_a_few_wild_copies_do_not_hide_the_steady_directions():
    descriptors, sources = noisy_pairs(0)
    descriptors[1::40, :16] += np.random.default_rng(0).normal(0, 6, (30, 16))
    directions = SemanticLoss(descriptors, sources).steady_directions(16)
    assert np.square(directions[:16]).sum() > 0.95 * np.square(directions).sum()


def test_itq_quantises_better_than_the_axes_it_rotates():
    descriptors, _ = noisy_pairs(0)
    pca, itq = (fit(descriptors, 16).project(descriptors) for fit in (baselines.pca_signs, baselines.itq))
    assert np.square(itq).sum() == pytest.approx(np.square(pca).sum(), rel=1e-4)
    assert np.abs(itq).sum() > 1.02 * np.abs(pca).sum()
