"""A training loop that runs for a set time and resumes from its checkpoint."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from copyhound.training.networks import Trunk

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_STEPS = 100
SETTLE_AT = 0.3
"""From this share of a run on, the first layers rest and the rate falls."""
CHECKPOINT_SECONDS = 60
log = logging.getLogger(__name__)


def run_network(network: nn.Module, pictures: list[np.ndarray]) -> tuple[Tensor, Tensor]:
    with torch.autocast(DEVICE.type, torch.bfloat16):
        first, second = network(torch.from_numpy(np.stack(pictures)).to(DEVICE))
    return first, second


class _Optimiser:
    """Muon for the wide matrices, which learns more in a short run than AdamW; AdamW for the rest."""

    def __init__(self, network: nn.Module, rate: float) -> None:
        self.rate, self.steps = rate, 0
        wide = {weight for weight in network.parameters() if weight.ndim > 1 and min(weight.shape[:2]) >= 32}
        # Muon takes matrices only, so it gets flat views that share the convolutions' memory.
        self.views = {
            weight: self._flat(weight.detach()) for weight in network.parameters() if weight in wide
        }
        rest = [weight for weight in network.parameters() if weight not in wide]
        self.parts = [
            torch.optim.Muon(list(self.views.values()), weight_decay=0.03, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, weight_decay=0, fused=True),
        ]

    @staticmethod
    def _flat(tensor: Tensor) -> Tensor:
        return tensor.permute(0, 2, 3, 1).flatten(1) if tensor.ndim == 4 else tensor

    def step(self, progress: float) -> None:
        self.steps += 1
        for weight, view in self.views.items():
            view.grad = None if weight.grad is None else self._flat(weight.grad)
        for part in self.parts:
            part.param_groups[0]["lr"] = self.rate * min(
                self.steps / WARM_UP_STEPS, 1, (1 - progress) / (1 - SETTLE_AT)
            )
            part.step()


def train(
    network: nn.Module,
    losses: Callable[[], dict[str, Tensor]],
    rate: float,
    minutes: float,
    checkpoint: Path,
) -> None:
    """Minimise the sum of the named losses. The rate warms up, holds, and falls to zero."""
    network.to(DEVICE, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    spent, steps = 0.0, 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=DEVICE)
        network.load_state_dict(saved["network"])
        spent, steps = saved["seconds"], saved["steps"]
    optimiser = _Optimiser(network, rate)
    start = time.monotonic() - spent
    while spent < minutes * 60:
        if spent >= SETTLE_AT * minutes * 60 and isinstance(trunk := getattr(network, "trunk", None), Trunk):
            trunk.settle()
        recent: list[dict[str, float]] = []
        pause = min(spent + CHECKPOINT_SECONDS, minutes * 60)
        while spent < pause:
            terms = losses()
            network.zero_grad()
            torch.stack(list(terms.values())).sum().backward()  # type: ignore[no-untyped-call]
            optimiser.step(spent / (minutes * 60))
            recent.append({name: term.item() for name, term in terms.items()})
            spent = time.monotonic() - start
        steps += len(recent)
        means = {name: round(float(np.mean([step[name] for step in recent])), 3) for name in recent[0]}
        log.info("%s: %.0f s, %d steps, %s", checkpoint.stem, spent, steps, means)
        unfinished = checkpoint.with_suffix(".part")
        torch.save({"network": network.state_dict(), "seconds": spent, "steps": steps}, unfinished)
        unfinished.replace(checkpoint)
