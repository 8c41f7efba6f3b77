"""Trains the softmax layer of the `cnn` method, with one class for each picture."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from copyhound.arrays import Floats, Integers
from copyhound.catalogue import Catalogue
from copyhound.errors import CopyhoundError
from copyhound.methods.cnn import Head, save_classifier
from copyhound.methods.forms import FORMS, forms_of
from copyhound.methods.pursuit import unit_rows
from copyhound.parallel import OnProgress, unheard
from copyhound.training.backbone import Backbone
from copyhound.training.loop import DEVICE

DEFAULT_BACKBONE = "inception_v3.tv_in1k"
DEFAULT_RATE = 0.01
STEPS, BATCH = 4000, 100
WANTED_ACCURACY, MOST_ROUNDS = 0.9, 10
REJECTED_SHARE = 0.1
"""The threshold turns away this share of the forms that were not trained on."""
MOST_PICTURES = 10_000
"""With 2,048 features, this many pictures' forms take 3.6 GB."""


class Split(NamedTuple):
    """Numbers of forms, in one row for each picture."""

    train: Integers
    validate: Integers
    test: Integers

    @classmethod
    def at_random(cls, pictures: int) -> "Split":
        """70% to train, a tenth of which validate, and 30% to test. The original always trains."""
        edits = np.random.default_rng(0).permuted(np.tile(np.arange(1, len(FORMS)), (pictures, 1)), axis=1)
        seen = round(len(FORMS) * 0.7)
        return cls(*np.split(np.insert(edits, 0, 0, axis=1), [round(seen * 0.9), seen], axis=1))

    @classmethod
    def training_on(cls, pictures: int, names: Iterable[str]) -> "Split":
        """The named forms train, none validates, and all others test."""
        chosen = np.isin(list(FORMS), list(names))
        parts = (np.flatnonzero(chosen), np.empty(0, int), np.flatnonzero(~chosen))
        return cls(*(np.tile(part, (pictures, 1)) for part in parts))


@dataclass(frozen=True)
class Fit:
    head: Head
    steps: int
    accuracy: float
    """On the test forms."""


def named_rightly(head: Head, features: Floats) -> Integers:
    """For (pictures, forms, length) features, whether each form's likeliest class is its own picture."""
    return np.array([head.probabilities(forms).argmax(axis=1) == own for own, forms in enumerate(features)])


def _take(features: Floats, forms: Integers) -> Floats:
    return np.asarray(features[np.arange(len(features))[:, None], forms])


def fit_head(features: Floats, split: Split, rate: float = DEFAULT_RATE) -> Fit:
    """Plain gradient descent on (pictures, forms, length) features, in rounds until validation is good."""
    classes, _, length = features.shape
    samples, forms = torch.from_numpy(features).to(DEVICE), torch.from_numpy(split.train).to(DEVICE)
    weights, biases = torch.zeros(classes, length, device=DEVICE), torch.zeros(classes, device=DEVICE)
    prototypes = unit_rows(
        np.array([own[rows].mean(axis=0) for own, rows in zip(features, split.train, strict=True)])
    )
    generator, rows = torch.Generator(DEVICE).manual_seed(0), torch.arange(BATCH, device=DEVICE)
    steps = 0
    while True:
        for draw in torch.randint(forms.numel(), (STEPS, BATCH), generator=generator, device=DEVICE):
            labels = draw // forms.shape[1]
            batch = samples[labels, forms.flatten()[draw]]
            # The floor keeps probabilities out of the denormal range, where arithmetic is slow.
            errors = torch.addmm(biases, batch, weights.T).softmax(dim=1).clamp_(min=1e-12)
            errors[rows, labels] -= 1
            weights.addmm_(errors.T, batch, alpha=-rate / BATCH)
            biases -= rate * errors.mean(dim=0)
        steps += STEPS
        head = Head(weights.cpu().numpy(), biases.cpu().numpy(), prototypes, 0.0)
        validated = named_rightly(head, _take(features, split.validate))
        if not validated.size or validated.mean() >= WANTED_ACCURACY or steps == STEPS * MOST_ROUNDS:
            break
    tested = _take(features, split.test)
    values = [head.values(forms)[:, own].copy() for own, forms in enumerate(tested)]
    threshold = float(np.quantile(values, REJECTED_SHARE))
    return Fit(replace(head, threshold=threshold), steps, float(named_rightly(head, tested).mean()))


def train_classifier(
    catalogue: Catalogue,
    backbone: str = DEFAULT_BACKBONE,
    rate: float = DEFAULT_RATE,
    progress: OnProgress = unheard,
) -> Fit:
    """Train on the catalogue's references, and store the result there in place of any earlier one."""
    classes: dict[str, list[str]] = {}
    for reference in catalogue:
        classes.setdefault(reference.sha256, []).append(reference.id)
    if not 0 < len(classes) <= MOST_PICTURES:
        raise CopyhoundError(f"a classifier takes 1 to {MOST_PICTURES:,} pictures, not {len(classes):,}")
    network = Backbone(backbone)
    exported = network.to_onnx()
    features = np.empty((len(classes), len(FORMS), network.length), np.float32)
    for row, sha256 in enumerate(classes):
        features[row] = network.features(forms_of(catalogue.works.pixels(sha256)))
        progress(row + 1, len(classes))
    fit = fit_head(features, Split.at_random(len(classes)), rate)
    if not np.isfinite(fit.head.threshold):
        raise CopyhoundError(f"training diverged at a rate of {rate}, and nothing was stored")
    save_classifier(catalogue.store, exported, fit.head, classes)
    return fit
