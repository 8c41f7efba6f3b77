import json

import numpy as np
import pytest
from PIL import Image

from copyhound.methods import METHODS
from copyhound.reports.evidence import OUTLINE

pytestmark = pytest.mark.usefixtures("folders")


def compared(run, *arguments):
    return json.loads(run("compare", *arguments, "--format", "json").out)


@pytest.mark.parametrize(("upload", "verdict"), [("copy.jpg", "violation"), ("other.jpg", "clear")])
def test_every_metric_comes_with_its_threshold(run, upload, verdict):
    result = compared(run, "works/cat.jpg", f"uploads/{upload}", "--method", "histogram-kl")
    assert result["verdict"] == verdict
    assert result["metrics"].keys() == {*METHODS, "cnn", "histogram-kl"}
    assert result["metrics"]["cnn"] is None
    assert result["limits"]["histogram"]["threshold"] == METHODS["histogram"].threshold
    table = run("compare", "works/cat.jpg", f"uploads/{upload}").out
    assert all(f"\n{name} " in table for name in METHODS)


def test_compare_and_scan_give_one_score(run):
    score = compared(run, "works/cat.jpg", "uploads/copy.jpg")["score"]
    assert score == float(run("scan", "works", "uploads/copy.jpg").rows[0]["score"])


def test_a_catalogues_rights_apply(run):
    run("register", "catalogue", "works", "--licence", "shop")
    result = compared(
        run, "works/cat.jpg", "uploads/copy.jpg", "--catalogue", "catalogue", "--uploader", "shop"
    )
    assert result["verdict"] == "licensed"


@pytest.mark.parametrize(("upload", "outlined"), [("copy.jpg", True), ("other.jpg", False)])
def test_evidence_outlines_a_copy_only(run, upload, outlined):
    run("compare", "works/cat.jpg", f"uploads/{upload}", "--evidence", "evidence.png")
    assert (np.asarray(Image.open("evidence.png")) == OUTLINE).all(axis=2).any() == outlined


def test_what_a_method_sees_is_drawn(run):
    assert run("compare", "works/cat.jpg", "uploads/copy.jpg", "--draw", "histogram", "seen.png").status == 0
    assert np.asarray(Image.open("seen.png")).std() > 0


def test_a_comparison_that_cannot_run_names_the_file(run, write, blank, photos):
    write("blank.jpg", blank)
    write("broken.jpg", b"broken")
    write("cat.png", photos["cat"])
    assert run("compare", "blank.jpg", "cat.png").failed_with("blank.jpg")
    assert run("compare", "cat.png", "broken.jpg").failed_with("broken.jpg")
    assert run("compare", "missing.jpg", "cat.png").failed_with("missing.jpg")
    assert run("compare", "works/cat.jpg", "cat.png", "--evidence", "cat.png").failed_with("overwritten")
