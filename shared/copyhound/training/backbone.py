"""A frozen timm network as the feature extractor of the `cnn` method."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import timm
import torch
from torch import Tensor, nn

from copyhound.arrays import Floats, Pixels
from copyhound.errors import CopyhoundError
from copyhound.geometry import resize
from copyhound.training.loop import DEVICE
from copyhound.training.networks import blank_pictures, export

# bfloat16 is several times faster where the processor has it, and far slower where it is emulated.
_HALF = DEVICE.type == "cuda" or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
_BATCH = 64 if DEVICE.type == "cuda" else 4


class _Pooled(nn.Module):
    """From uint8 pictures (count, side, side, 3) to pooled features."""

    def __init__(self, network: nn.Module, mean: Sequence[float], spread: Sequence[float]) -> None:
        super().__init__()
        self.network = network
        self.mean = nn.Buffer(torch.tensor(mean) * 255)
        self.spread = nn.Buffer(torch.tensor(spread) * 255)

    def forward(self, pictures: Tensor) -> Tensor:
        features: Tensor = self.network(((pictures - self.mean) / self.spread).permute(0, 3, 1, 2))
        return features.float()


class Backbone:
    def __init__(self, name: str) -> None:
        """Any name that `timm.create_model` takes, such as `local-dir:FOLDER`."""
        try:
            network = timm.create_model(name, pretrained=True, num_classes=0)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            raise CopyhoundError(f"cannot load the backbone {name}: {cause}") from error
        settings = timm.data.resolve_model_data_config(network)  # type: ignore[attr-defined,no-untyped-call]
        self.side: int = settings["input_size"][-1]
        self._network = _Pooled(network, settings["mean"], settings["std"]).eval()
        self.length: int = self.features([np.zeros((self.side, self.side, 3), np.uint8)]).shape[1]

    def features(self, pictures: Sequence[Pixels]) -> Floats:
        self._network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        stacked = torch.from_numpy(np.stack([resize(pixels, self.side, self.side) for pixels in pictures]))
        with torch.no_grad(), torch.autocast(DEVICE.type, torch.bfloat16, _HALF):
            batches = [self._network(batch.to(DEVICE)) for batch in torch.split(stacked, _BATCH)]
        return torch.cat(batches).cpu().numpy()

    def to_onnx(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "backbone.onnx")
            export(self._network, blank_pictures(self.side), ["features"], path)
            return path.read_bytes()
