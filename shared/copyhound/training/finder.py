"""The recipe for the region finder: box the pictures inside insets, collages and screenshots."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static
from torch import Tensor
from torch.nn import functional

from copyhound.arrays import Floats, Pixels
from copyhound.edits import chains, overlays, shape, tone
from copyhound.edits.scene import Scene, Studio
from copyhound.fingerprint.shapes import FINDER_SIDE, STRIDE, cell_centres
from copyhound.geometry import Box, resize
from copyhound.training.loop import DEVICE, run_network, train
from copyhound.training.networks import FinderNetwork, blank_pictures, export
from copyhound.training.photos import load_photos

BATCH = 32
CALIBRATION_SCENES = 64
PHOTOS_PER_FOLDER = 3000
CENTRES = cell_centres(FINDER_SIDE // STRIDE)


def _make_scene(studio: Studio) -> Scene:
    inner = chains.draw(
        studio, (chains.SHAPE, 0.3), (chains.TONE, 0.2), (chains.OVERLAY, 0.2), (chains.MARGIN, 0.15)
    )
    layout = chains.draw(studio, (chains.LAYOUT, 0.8), (chains.LAYOUT, 0.08), ({overlays.cover: 1}, 0.04))
    outer = chains.draw(
        studio,
        ({**chains.SHAPE, shape.tight_crop: 0}, 0.25), (chains.OVERLAY, 0.15), (chains.MARGIN, 0.12),
        (chains.TONE, 0.3), ({tone.adjust: 2, tone.grey: 1, tone.compress: 1}, 0.4),
    )  # fmt: skip
    return chains.apply(inner + layout + outer, studio.stranger(), studio)


def _label(scene: Scene) -> tuple[Floats, Floats]:
    """For each cell, the distances to the edges of the smallest picture it lies in, and a weight."""
    distances, weights = np.full((len(CENTRES), 4), 0.1, np.float32), np.zeros(len(CENTRES), np.float32)
    boxes = [Box.around(placement.outline) for placement in scene.placements]
    for box in sorted(boxes, key=lambda box: -box.area):
        if 0.008 < box.area < 0.88:
            edges = np.hstack([CENTRES - box[:2], box[2:] - CENTRES])
            inside = edges.min(axis=1) > 0
            distances[inside] = edges[inside]
            weights[inside] = max(inside.sum(), 1) ** -0.5
    return distances, weights


def _overlap(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union of two boxes, each given by its distances from one point."""

    def area(distances: Tensor) -> Tensor:
        return (distances[..., :2] + distances[..., 2:]).prod(dim=-1)

    shared = area(torch.minimum(first, second))
    return shared / (area(first) + area(second) - shared)


class _Examples(CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, studio: Studio) -> None:
        self.scenes = (_make_scene(studio) for _ in range(CALIBRATION_SCENES))

    def get_next(self) -> dict[str, Pixels] | None:
        scene = next(self.scenes, None)
        return {"pictures": resize(scene.pixels, FINDER_SIDE, FINDER_SIDE)[None]} if scene else None


def quantise(model: Path, studio: Studio) -> None:
    """Halve the finder's time. Weights get 7 bits, since 8 overflow on processors without VNNI."""
    quantize_static(
        model,
        model,
        _Examples(studio),
        op_types_to_quantize=["Conv", "Add", "Relu", "Concat", "Resize"],
        per_channel=True,
        reduce_range=True,
        activation_type=QuantType.QUInt8,
        extra_options={"CalibMovingAverage": True},
    )


def train_finder(folders: Sequence[Path], minutes: float, output: Path, pretrained: bool = True) -> None:
    """Write `finder.onnx` into the output folder, beside its checkpoint."""
    torch.manual_seed(0)
    photos: list[Pixels] = [
        photo for folder in folders for photo in load_photos(folder, 200, PHOTOS_PER_FOLDER)
    ]
    studio = Studio(0, photos)
    network = FinderNetwork(pretrained)

    def losses() -> dict[str, Tensor]:
        scenes = [_make_scene(studio) for _ in range(BATCH)]
        distances, weights = (
            torch.from_numpy(np.stack(part)).to(DEVICE) for part in zip(*map(_label, scenes), strict=True)
        )
        logits, predicted = run_network(
            network, [resize(scene.pixels, FINDER_SIDE, FINDER_SIDE) for scene in scenes]
        )
        overlap = _overlap(predicted, distances)
        # A cell's confidence learns how good its own box is, so that boxes can be ranked by it.
        quality = overlap.detach() * (weights > 0)
        emphasis = torch.where(weights > 0, 6 * weights, 1)
        return {
            "presence": 2 * functional.binary_cross_entropy_with_logits(logits, quality, emphasis),
            "boxes": (-torch.log(overlap + 0.05) * weights).sum() / weights.sum(),
        }

    train(network, losses, 1.5e-3, minutes, output / "finder.pt")
    export(network, blank_pictures(FINDER_SIDE), ["logits", "distances"], output / "finder.onnx")
    quantise(output / "finder.onnx", studio)
