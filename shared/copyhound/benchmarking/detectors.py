"""Copyhound and its peers behind one interface."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np
import pdqhash

from copyhound.arrays import Floats, Pixels
from copyhound.catalogue import Catalogue
from copyhound.catalogue.intake import entries, register_all
from copyhound.errors import CopyhoundError
from copyhound.files import read_file
from copyhound.geometry import resize
from copyhound.onnx_sessions import open_session
from copyhound.pictures import decode
from copyhound.scanning import Scanner
from copyhound.threads import cores

Detector: TypeAlias = Callable[[Path], dict[str, float]]
"""From an upload to scores by the file name of the reference."""
Describer: TypeAlias = Callable[[Pixels], Floats]
"""From a picture to unit vectors, one a row. A reference is known by the first."""

PEER_MATCHES = 10
ONNX_SIDE = 320
IMAGENET_MEAN, IMAGENET_DEVIATION = np.array([[123.7, 116.3, 103.5], [58.4, 57.1, 57.4]], np.float32)


def scanner_detector(scanner: Scanner) -> Detector:
    def detect(upload: Path) -> dict[str, float]:
        verdict = scanner.check(upload)
        return {Path(match.reference_id).name: match.score for match in verdict.matches + verdict.dismissed}

    return detect


def copyhound(references: Sequence[Path], catalogue_folder: Path) -> Detector:
    catalogue = Catalogue.open(catalogue_folder, create=True)
    for _ in register_all(catalogue, entries(references), jobs=cores()):
        pass
    return scanner_detector(Scanner(catalogue, weak=True))


def peer(describe: Describer, references: Sequence[Path]) -> Detector:
    gallery = np.array([describe(decode(read_file(path)).pixels)[0] for path in references])

    def detect(upload: Path) -> dict[str, float]:
        scores = (describe(decode(read_file(upload)).pixels) @ gallery.T).max(axis=0)
        return {references[row].name: float(scores[row]) for row in np.argsort(-scores)[:PEER_MATCHES]}

    return detect


def _as_signs(bits: Floats) -> Floats:
    return np.asarray((bits.astype(np.float32) * 2 - 1) / bits.shape[1] ** 0.5)


def phash(pixels: Pixels) -> Floats:
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), (32, 32), interpolation=cv2.INTER_AREA)
    lowest = cv2.dct(grey.astype(np.float32))[:8, :8].reshape(1, -1)
    return _as_signs(lowest > np.median(lowest))


def pdq(pixels: Pixels) -> Floats:
    """In all eight orientations."""
    return _as_signs(np.array(pdqhash.compute_dihedral(pixels)[0]))


def onnx_descriptor(model: Path) -> Describer:
    """A network whose input is uint8 RGB or floats scaled as for ImageNet, with channels first or last."""
    try:
        session = open_session(model)
    except Exception as error:  # ONNX Runtime's errors share no base class.
        raise CopyhoundError(f"{model} is not an ONNX model that can be loaded") from error
    entry = session.get_inputs()[0]
    channels_first = entry.shape[1] == 3
    sides = entry.shape[2:] if channels_first else entry.shape[1:3]
    height, width = (side if isinstance(side, int) else ONNX_SIDE for side in sides)

    def describe(pixels: Pixels) -> Floats:
        batch = resize(pixels, width, height)[None]
        if entry.type != "tensor(uint8)":
            batch = (batch - IMAGENET_MEAN) / IMAGENET_DEVIATION
        vector = session.run(None, {entry.name: batch.transpose(0, 3, 1, 2) if channels_first else batch})[0]
        return np.asarray(vector.reshape(1, -1) / np.linalg.norm(vector))

    return describe
