"""The recipe for the fingerprint: contrast edited views of photos, whole and cell by cell."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from copyhound.arrays import Floats, Pixels
from copyhound.edits import chains, layouts, pages, shape, tone
from copyhound.edits.scene import Edit, Scene, Studio
from copyhound.fingerprint.shapes import FINGERPRINT_LENGTH, FINGERPRINT_SIDE, GRID, cell_centres
from copyhound.geometry import inverse, project, resize, shrink
from copyhound.training.loop import DEVICE, run_network, train
from copyhound.training.networks import FingerprintNetwork, blank_pictures, export
from copyhound.training.photos import balance, load_photos

BATCH = 96
LOOK_ALIKES = 4
CELL_GROUP = 16
CELLS_SAMPLED = 24
TEMPERATURE = 0.06
WHITENING_BATCHES = 50
WHITENING_POWER = 0.45
CENTRES = cell_centres(GRID)
CUTS: Mapping[Edit, float] = {shape.trim: 1, shape.crop: 1, shape.tight_crop: 0.15}


def _make_pair(photo: Pixels, studio: Studio) -> tuple[Pixels, Pixels, Floats]:
    """A view as a catalogue holds it, one as an upload shows it, and where the latter's cells came from."""
    framing = chains.draw(studio, ({shape.crop: 2, shape.tight_crop: 1}, 0.4), ({shape.turn: 1}, 0.08))
    base = chains.apply(framing, Scene(photo), studio)
    base = Scene.of(shrink(base.pixels, 176), source=0)
    if studio.chance(0.05):
        base = chains.pick(chains.MARK, studio)(base, studio)
    held = chains.apply(
        chains.draw(studio, ({shape.trim: 2, shape.crop: 1}, 0.3), ({tone.adjust: 1}, 0.3)), base, studio
    )
    edits = chains.draw(
        studio,
        ({shape.mirror: 1}, 0.35), ({shape.turn: 1}, 0.03), (chains.SLANT, 0.35), (chains.OVERLAY, 0.55),
        (chains.OVERLAY, 0.06), (chains.WARP, 0.03), ({layouts.inset: 1}, 0.03),
        (chains.MARGIN, 0.2), (chains.TONE, 0.65), (chains.TONE, 0.2), ({tone.adjust: 2, tone.grey: 1}, 0.4),
        ({tone.compress: 1, tone.reduce: 2, tone.sharpen: 0.5}, 0.35),
    )  # fmt: skip
    studio.shuffle(edits)
    shown = chains.apply(chains.draw(studio, (CUTS, 0.7)) + edits, base, studio)
    origins = np.full_like(CENTRES, -1)
    for here, there in zip(
        *([p for p in scene.placements if p.source == 0] for scene in (shown, held)), strict=False
    ):
        inside = (here.outline.min(axis=0) < CENTRES).all(axis=1) & (here.outline.max(axis=0) > CENTRES).all(
            axis=1
        )
        origins[inside] = project(there.matrix @ inverse(here.matrix), CENTRES)[inside]
    if chains.WARP.keys() & edits:
        origins[:] = -1  # Placements do not follow a warp.
    size = (FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    return resize(held.pixels, *size), resize(shown.pixels, *size), origins


def _fingerprint_losses(fingerprints: Tensor) -> dict[str, Tensor]:
    """InfoNCE, and a term that pushes the nearest other photo away so that one threshold fits all."""
    rows = torch.arange(len(fingerprints), device=DEVICE)
    partners = rows.roll(len(rows) // 2)
    cosines = (fingerprints @ fingerprints.T).masked_fill(rows[:, None] == rows, -1)
    nearest = cosines.masked_fill(partners[:, None] == rows, -1).amax(dim=1)
    return {
        "contrast": functional.cross_entropy(cosines / TEMPERATURE, partners),
        "spread": -1.5 * torch.log((2 - 2 * nearest).clamp_min(0.05)).mean(),
    }


def _cell_loss(held: Tensor, shown: Tensor, origins: Tensor) -> Tensor:
    """Each cell must pick the cells around its origin, among those of several photos.

    The targets are bilinear weights, so a softmax over neighbours places a cell to a fraction of one.
    """
    chosen = torch.randperm(GRID * GRID, device=DEVICE)[:CELLS_SAMPLED]
    shown, origins = shown[:, chosen], origins[:, chosen]
    visible = ((origins > 0) & (origins < 1)).all(dim=-1)
    offsets = origins[:, :, None] - torch.from_numpy(CENTRES).to(DEVICE)
    targets = functional.normalize((1 - offsets.abs() * GRID).clamp_min(0).prod(dim=-1), p=1, dim=-1)
    groups, length = len(held) // CELL_GROUP, held.shape[-1]
    rivals = shown.reshape(groups, -1, length) @ held.reshape(groups, -1, length).transpose(1, 2)
    total = torch.logsumexp(rivals / TEMPERATURE, dim=-1).reshape(visible.shape)
    wanted = (shown @ held.transpose(1, 2) / TEMPERATURE * targets).sum(dim=-1)
    return (total - wanted)[visible].mean()


class _Batches:
    """Draws photos in small groups of look-alikes, by the fingerprints they had when last seen."""

    def __init__(self, photos: list[Pixels], weights: list[float], studio: Studio) -> None:
        self.photos, self.studio = photos, studio
        self.cumulative = list(accumulate(weights))
        self.memory = torch.zeros(len(photos), FINGERPRINT_LENGTH, device=DEVICE)

    def draw(self) -> list[int]:
        drawn = self.studio.choices(range(len(self.photos)), cum_weights=self.cumulative, k=2 * BATCH)
        leaders = drawn[: BATCH // LOOK_ALIKES * 2 // 3]
        cosines = self.memory[leaders] @ self.memory.T
        # Closer than this is a duplicate, which must not be pushed away.
        closest = cosines.masked_fill(cosines > 0.7, -1).topk(min(16, len(self.photos)))
        groups = [
            [leader, *self.studio.sample(others, LOOK_ALIKES - 1)] if cosine > 0 else [leader]
            for leader, others, cosine in zip(
                leaders, closest.indices.tolist(), closest.values[:, 0], strict=True
            )
        ]
        distinct = list(dict.fromkeys([index for group in groups for index in group] + drawn))[:BATCH]
        return distinct[: len(distinct) // CELL_GROUP * CELL_GROUP]


@torch.no_grad()
def whiten(network: FingerprintNetwork, photos: Sequence[Pixels], studio: Studio) -> None:
    """Fold a whitening into the last layer, so that common traits weigh no more than telling ones."""
    projection = network.eval().project[1]
    assert isinstance(projection, torch.nn.Linear)
    outputs: list[Tensor] = []
    with projection.register_forward_hook(lambda _, __, output: outputs.append(output.float())):
        for _ in range(min(WHITENING_BATCHES, math.ceil(len(photos) / 20))):
            run_network(
                network,
                [view for photo in studio.choices(photos, k=BATCH) for view in _make_pair(photo, studio)[:2]],
            )
    samples = torch.cat(outputs)
    variances, axes = torch.linalg.eigh(samples.T.cov())
    # Turning back to the first axes keeps every component equally large, which int8 needs.
    transform = axes * (variances / variances.mean() + 0.02) ** -WHITENING_POWER @ axes.T
    projection.weight.copy_(transform @ projection.weight)
    projection.bias.copy_(transform @ (projection.bias - samples.mean(dim=0)))


def train_fingerprint(folders: Sequence[Path], minutes: float, output: Path, pretrained: bool = True) -> None:
    """Write `fingerprint.onnx` into the output folder, beside its checkpoint."""
    torch.manual_seed(0)
    photos, weights = balance([load_photos(folder, 300) for folder in folders])
    studio = Studio(0, photos[:])
    drawings = [pages.logo(studio, 176) for _ in range(len(photos) // 40)]
    drawings += [pages.text_page(Studio(index // 8, []), studio, 240) for index in range(len(photos) // 80)]
    batches = _Batches(photos + drawings, weights + [min(weights)] * len(drawings), studio)
    network = FingerprintNetwork(pretrained)

    def losses() -> dict[str, Tensor]:
        chosen = batches.draw()
        held, shown, origins = zip(
            *(_make_pair(batches.photos[index], studio) for index in chosen), strict=True
        )
        fingerprints, cells = run_network(network, [*held, *shown])
        batches.memory[chosen] = fingerprints[: len(chosen)].detach()
        cell_loss = _cell_loss(
            cells[: len(chosen)], cells[len(chosen) :], torch.from_numpy(np.stack(origins)).to(DEVICE)
        )
        return _fingerprint_losses(fingerprints) | {"cells": 0.6 * cell_loss}

    train(network, losses, 2e-3, minutes, output / "fingerprint.pt")
    whiten(network, photos, studio)
    export(network, blank_pictures(FINGERPRINT_SIDE), ["fingerprints", "cells"], output / "fingerprint.onnx")
