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
SURE_COSINE = 0.7
"""Repeating patterns confuse the cells, so a pair this close is taken for likely whatever they say."""
SURE_PRIOR = 0.9
STRONG_COSINE = 0.5
FAVOUR = 5
PROMISING = 0.3


@cache
def _network() -> InferenceSession:
    """The shipped gate serves any fingerprint, so a folder of weights need not have its own."""
    own = weights.FOLDER / FILE_NAME
    return open_session(own if own.exists() else weights.SHIPPED / FILE_NAME)


@cache
def _familiarity() -> dict[str, Floats]:
    """A gate that reads cells names the fingerprint whose cells it knows."""
    known = _network().get_modelmeta().custom_metadata_map.get("fingerprint")
    return {"familiar": np.full(LEADS, known == weights.fingerprint_version(), np.float32)} if known else {}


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


class Screening(NamedTuple):
    leads: Leads
    odds: Floats
    """What each lead adds to the odds that the upload is a copy."""
    prior: float
    """The chance of a copy, before any pixel is read."""

    @property
    def promise(self) -> float:
        """The prior as if no other reference were closer. It sets how hard the pixels are tried."""
        strong = bool(self.leads.cosines.max(initial=0) >= STRONG_COSINE)
        return max(self.prior, min(FAVOUR * self.prior + strong, PROMISING))


def screen(upload: Features, reference: Features) -> Screening:
    leads = Leads.between(upload, reference)
    if not upload:
        return Screening(leads, np.empty(0), 0.0)
    inputs = leads.inputs(upload, reference) | _familiarity()
    odds = np.exp(_network().run(None, inputs)[0].clip(-30, 30))
    prior = 1 - 1 / (1 + float(odds.sum()))
    return Screening(leads, odds, max(prior, SURE_PRIOR) if leads.cosines[0] >= SURE_COSINE else prior)
