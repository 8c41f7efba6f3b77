"""The first check of a candidate, with the shipped gate and with those that a folder of weights may hold."""

import shutil
from pathlib import Path

import pytest

from copyhound import weights
from copyhound.pictures import decode
from copyhound.pipeline import extract_reference, upload_features
from copyhound.verification import gate


@pytest.fixture(scope="module")
def works(photos):
    return {name: extract_reference(decode(data)).features for name, data in photos.items()}


@pytest.fixture(scope="module")
def uploads(copies):
    return {name: upload_features(decode(data)) for name, data in copies.items()}


@pytest.fixture(params=["shipped", "another fingerprint", "trained by 0.2.0"])
def familiarity(request, works, uploads, tmp_path, monkeypatch):
    folder = shutil.copytree(weights.FOLDER, tmp_path / "weights")
    if request.param == "another fingerprint":
        (folder / "fingerprint.onnx").write_bytes(b"another")
    if request.param == "trained by 0.2.0":
        shutil.copy(Path(__file__).with_name("release-0.2.0") / gate.FILE_NAME, folder)
    monkeypatch.setattr(weights, "FOLDER", folder)
    for name in ("_network", "_is_familiar"):
        monkeypatch.setattr(gate, name, getattr(gate, name).__wrapped__)
    return {"shipped": True, "another fingerprint": False}.get(request.param)


def test_it_tells_a_copys_reference_from_the_others(familiarity, works, uploads):
    assert gate._is_familiar() is familiarity
    for name, upload in uploads.items():
        screenings = gate.screen(upload, [*works.values()])
        assert [other for other, each in zip(works, screenings, strict=True) if each.odds.sum() > 1] == [name]


def test_a_pairs_odds_do_not_depend_on_the_other_candidates(works, uploads):
    together = gate.screen(uploads["cat"], [*works.values()])
    for reference, screening in zip(works.values(), together, strict=True):
        assert gate.screen(uploads["cat"], [reference])[0].odds.tolist() == screening.odds.tolist()
    assert gate.screen(uploads["cat"], []) == []
