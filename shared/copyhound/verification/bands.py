"""How two aligned grey cuts correlate, block by block and octave by octave."""

from dataclasses import dataclass

import cv2
import numpy as np

from copyhound.arrays import Floats, Pixels

SIDE = 256
BLOCKS = 16
BANDS = ("finest", "fine", "coarse", "coarsest")


@dataclass(frozen=True)
class Band:
    """One octave of both cuts, block by block."""

    correlation: Floats
    held: Floats
    """The reference's contrast in grey levels."""
    shown: Floats
    inside: Floats

    @property
    def weight(self) -> Floats:
        """How much each block can tell. Where the reference is plain, agreement means nothing."""
        return np.asarray(self.inside * self.held**2 / (self.held**2 + 2.5))

    @property
    def contrast_change(self) -> Floats:
        """The logarithm of the upload's contrast over the reference's."""
        return np.asarray(np.log((self.shown + 0.3) / (self.held + 0.3)))

    def mean(self, values: Floats, where: Floats | float = 1) -> float:
        weight = self.weight * where
        return float(values @ weight / (weight.sum() + 0.5))


def compare_bands(cuts: tuple[Pixels, Pixels], mask: Pixels) -> list[Band]:
    """Local correlation in each octave, finest first, with the sign turned for a negative."""
    layers: Floats = cv2.merge(cuts).astype(np.float32)
    inside = cv2.resize(mask.astype(np.float32), (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA).ravel() > 0.9
    sums = []
    for _ in BANDS:
        smaller = cv2.pyrDown(layers)
        held, shown = cv2.split(layers - cv2.pyrUp(smaller))
        products = cv2.merge([held * shown, held * held, shown * shown])
        blocks = cv2.resize(products, (BLOCKS, BLOCKS), interpolation=cv2.INTER_AREA)
        # A block of a coarse octave has too few samples, so it borrows from its neighbours.
        sums.append(
            (cv2.GaussianBlur(blocks, (3, 3), 0) if len(held) <= 4 * BLOCKS else blocks).reshape(-1, 3).T
        )
        layers = smaller
    correlations = [both / np.sqrt((held + 0.05) * (shown + 0.05)) for both, held, shown in sums]
    sign = 1 if sum(float(correlation @ inside) for correlation in correlations) >= 0 else -1
    return [
        Band(sign * correlation, np.sqrt(held), np.sqrt(shown), inside)
        for correlation, (_, held, shown) in zip(correlations, sums, strict=True)
    ]
