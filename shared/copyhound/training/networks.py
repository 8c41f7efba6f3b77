"""The three networks in PyTorch, and their export to ONNX."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from copyhound.fingerprint.shapes import CELL_LENGTH, FINGERPRINT_LENGTH, GRID, cell_centres
from copyhound.verification.cells import TEMPERATURE

BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


class _FullPrecision(nn.Module):
    """Keeps a convolution in float32: oneDNN's bfloat16 gradient for it is up to 200 times slower."""

    def __init__(self, convolution: nn.Module) -> None:
        super().__init__()
        self.convolution = convolution

    def forward(self, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            result: Tensor = self.convolution(features.float())
        return result.to(features.dtype)


def _block(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Trunk(nn.Module):
    """MobileNetV4, from uint8 pictures (count, side, side, 3) to its maps at strides 16 and 32."""

    FINE_CHANNELS = 96 + 128

    def __init__(self, backbone: nn.Module) -> None:
        super().__init__()
        for module in list(backbone.modules()):
            layer = getattr(module, "conv", None)
            if (
                isinstance(layer, nn.Conv2d)
                and layer.groups > 1
                and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)
            ):
                module.conv = _FullPrecision(layer)
        names = ("conv_stem", "bn1", "blocks.0", "blocks.1", "blocks.2")
        self.early = nn.Sequential(*map(backbone.get_submodule, names))
        self.late = backbone.get_submodule("blocks.3")
        self.settled = False

    def _halves(self) -> tuple[nn.Module, nn.Module]:
        """The layers up to the step down to stride 16, and those that stay at that stride."""
        *first, stage = self.early
        step_down, *rest = stage.children()
        return nn.Sequential(*first, step_down), nn.Sequential(*rest)

    def settle(self) -> None:
        """Stop training the first layers. They hold a twentieth of the weights and half of the work."""
        self._halves()[0].eval().requires_grad_(False)
        self.settled = True

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        first, rest = self._halves()
        scaled = (pictures.permute(0, 3, 1, 2).float() - 114) / 58
        # Without batch statistics, the first layers can take pieces that fit the processor's cache.
        in_pieces = self.settled and self.training
        early = rest(torch.cat([*map(first, torch.split(scaled, 16))]) if in_pieces else first(scaled))
        late = self.late(early)
        return torch.cat([early, functional.interpolate(late, scale_factor=2.0)], dim=1), late


class FingerprintNetwork(nn.Module):
    """Gives a picture one fingerprint, and a short descriptor for each cell of a grid over it."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        backbone = timm.create_model(BACKBONE, pretrained=pretrained)
        self.trunk = Trunk(backbone)
        self.widen = backbone.get_submodule("blocks.4")
        self.project = nn.Sequential(nn.BatchNorm1d(960), nn.Linear(960, FINGERPRINT_LENGTH))
        self.cells = nn.Sequential(_block(Trunk.FINE_CHANNELS, 192), nn.Conv2d(192, CELL_LENGTH, 1))

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        fine, coarse = self.trunk(pictures)
        wide = self.widen(coarse).float()
        pooled = ((wide * wide * wide).mean(dim=(2, 3)) + 1e-6) ** (1 / 3)
        cells = self.cells(fine).float().flatten(2).transpose(1, 2)
        return functional.normalize(self.project(pooled).float(), dim=-1), functional.normalize(cells, dim=-1)


class FinderNetwork(nn.Module):
    """For each cell: a logit that it lies in a pasted picture, and the distances to that one's edges."""

    def __init__(self, pretrained: bool = True) -> None:
        super().__init__()
        self.trunk = Trunk(timm.create_model(BACKBONE, pretrained=pretrained))
        self.head = nn.Sequential(
            _block(Trunk.FINE_CHANNELS, 64), _block(64, 64, 3), nn.Conv2d(64, 5, 3, padding=1)
        )

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.head(self.trunk(pictures)[0]).float().flatten(2).transpose(1, 2)
        return cells[..., 0], torch.sigmoid(cells[..., 1:] - 1)


class GateNetwork(nn.Module):
    """Log odds that two grids show one picture, from where each cell finds its like and how surely.

    It also reads the cells themselves, to learn which of them match anything and which differences edits
    make. With `familiar` at 0 it does without them, and so serves any fingerprint network.
    """

    WIDTH = 32
    centres: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centres", torch.from_numpy(cell_centres(GRID)) * 2 - 1)
        width = self.WIDTH
        self.body = nn.Sequential(
            _block(9 + 2 * CELL_LENGTH, width),
            _block(width, width, 3),
            _block(width, width, 3, 2),
            _block(width, 2 * width),
        )
        self.head = nn.Sequential(nn.Linear(2 * width + 1, width), nn.ReLU(), nn.Linear(width, 1))

    def forward(self, shown: Tensor, held: Tensor, cosines: Tensor, familiar: Tensor) -> Tensor:
        likeness = shown @ held.transpose(1, 2)
        wanted, wanting = ((likeness / TEMPERATURE).softmax(dim=axis) for axis in (2, 1))
        moments = wanted @ torch.cat([self.centres, self.centres.square()], dim=1)
        origins = moments[..., :2]
        scatter = (moments[..., 2:] - origins.square()).sum(dim=2)
        sureness = [
            (scatter + 1e-3).sqrt(),
            3 * likeness.amax(dim=2),
            3 * likeness.mean(dim=2),
            (wanted * wanting).sum(dim=2),
            wanted.amax(dim=2),
        ]
        cells = 3 * familiar[:, None, None] * torch.cat([shown, wanted @ held], dim=2)
        clues = torch.cat(
            [origins, self.centres.expand_as(origins), torch.stack(sureness, dim=2), cells], dim=2
        )
        pooled = self.body(torch.unflatten(clues, 1, (GRID, GRID)).permute(0, 3, 1, 2)).mean(dim=(2, 3))
        log_odds: Tensor = self.head(torch.cat([pooled, 8 * (cosines[:, None] - 0.3)], dim=1))[:, 0]
        return log_odds


def blank_pictures(side: int) -> dict[str, Tensor]:
    return {"pictures": torch.zeros((2, side, side, 3), dtype=torch.uint8)}


def export(
    network: nn.Module, example: dict[str, Tensor], outputs: list[str], path: Path, **facts: str
) -> None:
    program = torch.onnx.export(
        network.cpu().eval().to(memory_format=torch.contiguous_format),
        tuple(tensor.cpu() for tensor in example.values()),
        input_names=list(example),
        output_names=outputs,
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC},) * len(example),
        verbose=False,
    )
    assert program is not None
    # The exporter records source paths of the machine that it ran on.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.metadata_props.update(facts)
    program.save(path, external_data=False)
