"""The classifier, trained by its command on a tiny random backbone, so that nothing is downloaded."""

import gc
import io
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image

from copyhound.catalogue import Catalogue
from copyhound.catalogue.archive import Archive, export_catalogue
from copyhound.comparing import compare
from copyhound.errors import CopyhoundError
from copyhound.methods import cnn
from copyhound.methods.forms import FORMS
from copyhound.scanning import Scanner

pytestmark = pytest.mark.skipif(
    not find_spec("timm") and "CI" not in os.environ, reason="needs the torch extra"
)

# PyTorch takes seconds to import, so one process does all that needs it.
TRAIN = """
import numpy, timm, torch
from copyhound.cli.main import cli
from copyhound.training import classifier

torch.manual_seed(0)
torch.set_num_threads(1)
network = timm.create_model("test_resnet")
# Settled batch statistics spread the random features, as training would.
for _ in range(30):
    network(torch.nn.functional.interpolate(torch.randn(8, 3, 4, 4), size=64, mode="bilinear"))
timm.models.save_for_hf(network, "tiny", safe_serialization=True)
name = "local-dir:tiny"
cli(["train-classifier", "catalogue", "--backbone", name], standalone_mode=False)
cli(["evaluate", "forms", "photos", "--photos", "2", "--backbone", name, "--no-pipeline", "--out", "out"],
    standalone_mode=False)
numpy.savez("split.npz", **classifier.Split.at_random(5)._asdict())
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory, photos, originals):
    folder = tmp_path_factory.mktemp("cnn")
    (folder / "photos").mkdir()
    catalogue = Catalogue.open(folder / "catalogue", create=True)
    for name in originals:
        (folder / "photos" / f"{name}.jpg").write_bytes(photos[name])
        catalogue.register(name, photos[name])
    catalogue.register("cat again", photos["cat"])
    # Closing the database removes its side files, which must not vanish while tests copy the folder.
    del catalogue
    gc.collect()
    done = subprocess.run([sys.executable, "-c", TRAIN], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert "trained on 4 pictures" in done.stdout
    return folder


@pytest.fixture
def catalogue(trained, tmp_path):
    return Catalogue.open(shutil.copytree(trained / "catalogue", tmp_path / "catalogue"))


def test_the_classifier_travels_with_an_export_and_replaces_none(catalogue, copies, tmp_path):
    export_catalogue(catalogue, tmp_path / "all.zip")
    other = Catalogue.open(tmp_path / "other", create=True)
    list(Archive(tmp_path / "all.zip").import_into(other))
    here, there = (
        compare("cat", copies["cat"], catalogue=each).metrics["cnn"] for each in (catalogue, other)
    )
    assert here == there > 0
    other.store.write_blob(cnn.CURRENT, b"its own")
    list(Archive(tmp_path / "all.zip").import_into(other))
    assert other.store.read_blob(cnn.CURRENT) == b"its own"


def test_an_untrained_catalogue_has_no_classifier(tmp_path):
    assert Catalogue.open(tmp_path / "new", create=True).classifier() is None


def test_a_repost_is_named_first_and_accepted_for_its_reference_alone(catalogue, reposts):
    classifier = catalogue.classifier()
    for name, pixels in reposts.items():
        assert classifier.likeliest(pixels)[0] == (name, classifier(pixels, name))
        assert {entry.reference_id for entry in classifier.detect(pixels)} - {"cat again"} == {name}


def test_a_picture_under_two_ids_is_one_class(catalogue, reposts):
    classifier = catalogue.classifier()
    assert classifier(reposts["cat"], "cat") == classifier(reposts["cat"], "cat again") > 0.5


def test_it_does_not_apply_to_newer_replaced_or_withdrawn_references(catalogue, photos, reposts):
    catalogue.register("newer", photos["coins"])
    catalogue.register("coffee", photos["camera"])
    catalogue.withdraw("rocket")
    classifier = catalogue.classifier()
    assert [classifier(reposts["coffee"], name) for name in ("newer", "coffee", "rocket")] == [None] * 3
    assert {name for name, _ in classifier.likeliest(reposts["coffee"])} == {"astronaut", "cat", "cat again"}


@pytest.mark.parametrize("shape", [(1, 1, 3), (200, 300, 3), (50, 50)])
def test_blank_tiny_and_grey_pictures_give_a_number(catalogue, shape):
    assert 0 <= catalogue.classifier()(np.zeros(shape, np.uint8), "cat") <= 1


def test_it_joins_the_metrics_of_a_match(catalogue, originals, tmp_path):
    Image.fromarray(FORMS["half size"](originals["coffee"])).save(tmp_path / "copy.png")
    comparison = compare("coffee", tmp_path / "copy.png", catalogue=catalogue)
    assert comparison.metrics["cnn"] > 0.5
    assert Scanner(catalogue).check(tmp_path / "copy.png").matches[0].metrics == comparison.metrics


def test_it_scans_alone(catalogue, photos):
    verdict = Scanner(catalogue, method="cnn").check(photos["rocket"])
    assert (verdict.verdict, [match.reference_id for match in verdict.matches]) == ("review", ["rocket"])
    assert verdict.matches[0].metrics["cnn"] >= catalogue.classifier().threshold


def test_a_sure_softmax_still_turns_away_what_is_unlike_its_class():
    head = cnn.Head(np.ones((1, 2)), np.zeros(1), np.array([[1.0, 0]]), 0.8)
    features = np.array([[5.0, 0], [3, 4]])
    assert head.probabilities(features).ravel().tolist() == [1, 1]
    assert head.values(features).ravel() == pytest.approx([1, 0.6])


def test_retraining_is_picked_up_and_leaves_no_old_parts(catalogue):
    store = catalogue.store
    assert catalogue.classifier().threshold != 0.25
    _, backbone, old = store.read_blob(cnn.CURRENT).decode().split()
    weights = np.load(io.BytesIO(store.read_blob(old)))["weights"][:1]
    cnn.save_classifier(
        store, store.read_blob(backbone), cnn.Head(weights, np.zeros(1), weights, 0.25), {"0": []}
    )
    assert catalogue.classifier().threshold == 0.25
    assert store.read_blob(old) is None


@pytest.mark.parametrize("pointer", [b"", b"2 cnn/a cnn/b", b"1 cnn/a cnn/b"])
def test_a_damaged_classifier_says_how_to_replace_it(catalogue, pointer):
    catalogue.store.write_blob(cnn.CURRENT, pointer)
    with pytest.raises(CopyhoundError, match="train-classifier"):
        catalogue.classifier()


def test_forms_are_split_as_in_the_paper_and_none_is_used_twice(trained):
    parts = list(np.load(trained / "split.npz").values())
    assert [part.shape[1] for part in parts] == [28, 3, 13]
    assert (np.sort(np.hstack(parts)) == np.arange(44)).all()


def test_the_protocol_trains_on_four_sets_and_at_five_rates(trained):
    lines = (trained / "out" / "report.md").read_text("utf-8").splitlines()
    rows = [line.split(" | ") for line in lines if line.startswith("| local-dir:tiny")]
    assert (len(rows), len({row[1] for row in rows}), len({row[2] for row in rows})) == (8, 4, 5)
    assert float(rows[0][4]) > 75
