"""The first check of a candidate: a tiny network asks whether two grids of cells line up.

It reads no pixels, so it can run for every candidate of every upload.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession

from copyhound import weights
from copyhound.arrays import Floats, Integers
from copyhound.fingerprint.features import FINGERPRINT_SCALE, Features, unpack_cells
from copyhound.onnx_sessions import open_session

FILE_NAME = "gate.onnx"
LEADS = 3


@cache
def _network() -> InferenceSession:
    """The shipped gate serves any fingerprint, so a folder of weights need not have its own."""
    own = weights.FOLDER / FILE_NAME
    return open_session(own if own.exists() else weights.SHIPPED / FILE_NAME)


class Leads(NamedTuple):
    """The pairs of an upload's region and a reference's view whose fingerprints are closest."""

    regions: Integers
    views: Integers
    cosines: Floats

    @classmethod
    def between(cls, upload: Features, reference: Features) -> "Leads":
        cosines = upload.fingerprints.astype(np.float32) @ reference.fingerprints.T.astype(np.float32)
        closest = np.argsort(-cosines, axis=None, kind="stable")[:LEADS]
        return cls(*np.divmod(closest, len(reference)), cosines.ravel()[closest] / FINGERPRINT_SCALE**2)

    def inputs(self, upload: Features, reference: Features) -> dict[str, Floats]:
        return {
            "shown": unpack_cells(upload.cells[self.regions]),
            "held": unpack_cells(reference.cells[self.views]),
            "cosines": self.cosines,
        }

    def odds(self, upload: Features, reference: Features) -> Floats:
        """What each lead adds to the odds that the upload is a copy."""
        log_odds = _network().run(None, self.inputs(upload, reference))[0]
        return np.asarray(np.exp(log_odds.clip(-30, 30)))
