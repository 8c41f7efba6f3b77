import importlib.util
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score

from copyhound import weights
from copyhound.benchmarking.labelled_set import LabelledSet
from copyhound.benchmarking.results import Results, upper_bound
from copyhound.training.score import as_forest


def copyhound(*arguments, **variables):
    command = [sys.executable, "-c", "from copyhound.cli.main import main; main()", *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_a_forest_gives_what_scikit_learn_gives():
    table = np.random.default_rng(0).normal(size=(400, 3))
    model = HistGradientBoostingClassifier(max_iter=20).fit(table, table[:, 0] * table[:, 1] > table[:, 2])
    forest = as_forest(model, "abc")
    ours = [forest.log_odds(dict(zip("abc", row, strict=True))) for row in table]
    assert ours == pytest.approx(model.decision_function(table))


def test_average_precision_is_scikit_learns_less_the_copies_never_scored(tmp_path):
    random = np.random.default_rng(0)
    is_copy = random.random(200) < 0.4
    scores = (random.random(200) + is_copy / 2).round(1)
    copies = {(str(row), "r") for row in np.flatnonzero(is_copy)} | {("missed", "r")}
    results = Results(
        LabelledSet(tmp_path, {}, copies, set()), {(str(n), "r"): s for n, s in enumerate(scores)}, {}
    )
    expected = average_precision_score(is_copy, scores) * is_copy.sum() / len(copies)
    assert results.micro_average_precision == pytest.approx(expected)


@pytest.mark.parametrize("errors", [0, 3])
def test_at_the_upper_bound_so_few_errors_come_one_time_in_twenty(errors):
    assert binom.cdf(errors, 20_000, upper_bound(errors, 20_000)) == pytest.approx(0.05)


def test_the_benchmark_builds_a_set_and_ranks_copyhound_above_the_hashes(photo_folder, tmp_path):
    peer = weights.FOLDER / "fingerprint.onnx"
    report = copyhound(
        "benchmark", photo_folder, "--uploads", 50, "--onnx", peer, "--output", tmp_path / "out"
    )
    rows = [line.split("|") for line in report.splitlines()]
    precision = {row[1].strip(): float(row[2]) for row in rows[4:] if len(row) == 7 and "." in row[2]}
    assert precision.keys() == {"copyhound", "pHash", "PDQ", "fingerprint"}
    assert precision["copyhound"] > max(precision["pHash"], precision["PDQ"])
    assert (tmp_path / "out" / "calibration.png").stat().st_size


def test_the_score_is_refitted_from_a_folder_and_finds_a_copy(photo_folder, tmp_path):
    copyhound("train", "--output", tmp_path / "weights", "score", photo_folder, "--uploads", 300)
    assert (tmp_path / "weights" / "score.npz").read_bytes() != (weights.FOLDER / "score.npz").read_bytes()
    photo = photo_folder / "astronaut-0.jpg"
    assert '"violation"' in copyhound(
        "compare",
        photo,
        photo,
        "--format",
        "json",
        "--violation-score",
        0.5,
        COPYHOUND_WEIGHTS=str(tmp_path / "weights"),
    )


def test_a_folder_of_weights_without_a_gate_uses_the_shipped_one(photo_folder, tmp_path):
    folder = shutil.copytree(weights.FOLDER, tmp_path / "weights", ignore=shutil.ignore_patterns("gate.onnx"))
    command = ["compare", *[photo_folder / "astronaut-0.jpg"] * 2, "--format", "json"]
    assert copyhound(*command, COPYHOUND_WEIGHTS=str(folder)) == copyhound(*command)


def test_training_leaves_an_earlier_hash_its_own_partition(tmp_path):
    for name in ("fresh", "earlier"):
        (tmp_path / name).mkdir()
    shutil.copy(weights.FOLDER / weights.HASH, tmp_path / "earlier")
    for name, source in (("fresh", weights.PARTITION), ("earlier", weights.HASH)):
        copyhound("train", "--output", tmp_path / name, "score", "--help")
        assert (tmp_path / name / "gate.onnx").exists()
        assert weights.partition_file(tmp_path / name).name == source


def test_the_networks_train_on_a_folder_and_run_without_pytorch(photo_folder, tmp_path):
    if not importlib.util.find_spec("torch"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PyTorch is not installed")
    output = tmp_path / "weights"
    recipes = {"gate": ["--uploads", 200], "finder": ["--from-scratch"], "fingerprint": ["--from-scratch"]}
    for network, options in recipes.items():
        copyhound("train", "--output", output, network, photo_folder, "--minutes", 0.02, *options)
        trained = (output / f"{network}.onnx").read_bytes()
        assert trained != (weights.FOLDER / f"{network}.onnx").read_bytes()
        assert b"networks.py" not in trained, "the exporter left source paths in the model"
    photo = photo_folder / "astronaut-0.jpg"
    assert '"verdict"' in copyhound(
        "compare", photo, photo, "--format", "json", COPYHOUND_WEIGHTS=str(output)
    )
