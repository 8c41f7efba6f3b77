"""The recipe for the gate: tell a copy's shortlisted reference from the others, by their cells alone."""

import math
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from copyhound.errors import CopyhoundError
from copyhound.fingerprint.extraction import upload_features
from copyhound.fingerprint.features import Features
from copyhound.pictures import decode
from copyhound.training.forking import forked_map
from copyhound.training.loop import DEVICE, train
from copyhound.training.networks import GateNetwork, export
from copyhound.training.pairs import Collector
from copyhound.training.trials import make_trials
from copyhound.verification.gate import FILE_NAME, LEADS, Leads, stacked
from copyhound.weights import fingerprint_version

GROUPS = ("repost", "reframing", *["remix"] * 2, *["evasion"] * 4, *["unrelated"] * 4)
"""Second photographs and shared marks rightly pass this gate, so they do not count against it."""
COPIES, OTHERS = 16, 48
PHOTOS_PER_FOLDER = 4000
"""A large catalogue supplies the look-alikes that the gate is there to stop."""
UNFAMILIAR = 0.12
"""The share of pairs whose cells are hidden from it."""


class _Example(NamedTuple):
    upload: Features
    reference: Features
    leads: Leads


def _examples(collector: Collector, uploads: int) -> tuple[list[_Example], list[_Example]]:
    """Shortlisted pairs that are copies, and those that are not."""

    def shortlisted(number: int) -> tuple[Features, int | None, set[int]]:
        trial = collector.trials.upload(number, GROUPS[number % len(GROUPS)])
        upload = upload_features(decode(trial.jpeg))
        return upload, trial.reference, collector.shortlist(upload)

    copies, others = list[_Example](), list[_Example]()
    for upload, copied, shortlist in forked_map(shortlisted, range(uploads)):
        for number in sorted(shortlist):
            reference = collector.works[number].features
            example = _Example(upload, reference, Leads.between(upload, reference))
            (copies if number == copied else others).append(example)
    if not copies or not others:
        raise CopyhoundError("these photos are too few to fit the gate on")
    return copies, others


def _batch(examples: Sequence[_Example]) -> dict[str, Tensor]:
    inputs = stacked([leads.inputs(upload, reference) for upload, reference, leads in examples])
    familiar = (torch.rand(len(examples), device=DEVICE) > UNFAMILIAR).float().repeat_interleave(LEADS)
    return {name: torch.from_numpy(rows).to(DEVICE) for name, rows in inputs.items()} | {"familiar": familiar}


def train_gate(folders: Sequence[Path], uploads: int, minutes: float, output: Path) -> None:
    """Write `gate.onnx` into the output folder, beside its checkpoint."""
    torch.manual_seed(0)
    copies, others = _examples(Collector(make_trials(folders, [], 1, PHOTOS_PER_FOLDER)), uploads)
    network, chance = GateNetwork(), random.Random(0)
    truth = (torch.arange(COPIES + OTHERS, device=DEVICE) < COPIES).float()
    # Batches hold more copies than shortlists do. The network's own odds are those of a shortlist.
    surplus = math.log(COPIES / OTHERS * len(others) / len(copies))

    def losses() -> dict[str, Tensor]:
        batch = _batch(chance.choices(copies, k=COPIES) + chance.choices(others, k=OTHERS))
        log_odds = network(**batch).view(-1, LEADS).logsumexp(dim=1) + surplus
        return {"copy": functional.binary_cross_entropy_with_logits(log_odds, truth)}

    fingerprint = fingerprint_version()
    train(network, losses, 6e-3, minutes, output / f"gate-{fingerprint}.pt")
    export(network, _batch(copies[:1]), ["log_odds"], output / FILE_NAME, fingerprint=fingerprint)
