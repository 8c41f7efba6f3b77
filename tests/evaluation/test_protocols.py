import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import freqz
from skimage.metrics import structural_similarity
from sklearn.metrics import precision_recall_curve

from copyhound.cli.commands import evaluate, methods
from copyhound.errors import CopyhoundError
from copyhound.evaluation import seven_edits
from copyhound.evaluation.contenders import own_is_nearest
from copyhound.evaluation.forty_four_forms import EVERY_EDIT, Outcome
from copyhound.evaluation.geometric_edits import ssim
from copyhound.evaluation.hash_comparison import Comparison, Row
from copyhound.evaluation.hashes import write_report
from copyhound.evaluation.labelled_pairs import Pair, read_pairs
from copyhound.evaluation.thresholds import Curve
from copyhound.methods import METHODS
from copyhound.methods.registry import EVERY_FORM
from copyhound.pictures import decode


@pytest.fixture
def folder(tmp_path, photos):
    (tmp_path / "photos").mkdir()
    for name in ("astronaut", "cat", "coffee"):
        (tmp_path / "photos" / f"{name}.jpg").write_bytes(photos[name])
    return tmp_path / "photos"


@pytest.fixture
def run(tmp_path):
    """Runs a protocol, checks that its plots exist, and gives the first row of each name in its tables."""

    def run(*arguments):
        out = tmp_path / "out"
        result = CliRunner().invoke(
            evaluate.command, [*map(str, arguments), "--out", out], catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        report = (out / "report.md").read_text("utf-8")
        plots = re.findall(r"\]\((.+)\)", report)
        assert plots
        assert all((out / plot).read_bytes().startswith(b"\x89PNG") for plot in plots)
        rows = [line.strip("| ").split(" | ") for line in report.splitlines() if line.startswith("|")]
        return {row[0]: row[1:] for row in reversed(rows)}

    return run


def test_methods_lists_every_form_with_its_threshold():
    lines = {
        line.split()[0]: line for line in CliRunner().invoke(methods.command).output.splitlines() if line
    }
    assert "cnn" in lines
    for name, method in EVERY_FORM.items():
        assert f"{'>' if method.higher_is_closer else '<'}= {method.threshold:g} " in lines[name]


def test_the_seven_edit_protocol_counts_hits_and_false_matches(run, folder, caplog):
    (folder / "broken.jpg").write_bytes(b"not a picture")
    rows = run("seven-edits", folder, "--method", "gabor-kmeans")
    assert "broken.jpg" in caplog.text
    # The paper's threshold is on another scale, so it accepts all 14 uploads for both other photos.
    assert rows["gabor-kmeans"][:3] == ["6.8", "14", "28"]
    assert rows["gabor-kmeans"][5:7] == ["0", "14"]
    assert rows["`review` or above"][1:] == ["14", "0"]


def test_a_tally_sorts_matches_by_photo_and_edit():
    accepted = np.zeros((14, 3), bool)
    accepted[:5, 0] = accepted[7:, 1] = accepted[3, 2] = accepted[8:10, 0] = True
    tally = seven_edits.Tally(accepted)
    assert tally.confusion.tolist() == [[5, 0, 1], [2, 7, 0]]
    assert tally.found.sum(axis=0).tolist() == [2, 2, 2, 2, 2, 1, 1]
    assert tally.hits_and_false == (12, 3)


def test_the_seven_edits_have_the_papers_strengths():
    grey = np.full((200, 200, 3), 120, np.uint8)
    edited = dict(zip(seven_edits.EDITS, seven_edits.edited(grey), strict=True))
    assert edited["border"].shape == (240, 240, 3)
    assert (edited["Gaussian noise"] / 255).var() == pytest.approx(0.01, rel=0.03)
    assert [(edited["salt and pepper"] == level).mean() for level in (0, 255)] == pytest.approx(
        [0.025] * 2, rel=0.1
    )
    assert (edited["brightness"] == 138).all()
    line = np.zeros((21, 21, 3), np.float32)
    line[:, 10] = 1
    _, response = freqz(seven_edits.EDITS["low-pass"](line)[10, :, 0], worN=[0, 0.4, 0.6], fs=2)
    assert abs(response) == pytest.approx([1, 1, 0], abs=0.25)


def test_calibration_puts_each_threshold_between_copies_and_strangers(photos, tmp_path):
    cat, coffee = (decode(photos[name]).pixels for name in ("cat", "coffee"))
    chosen = [METHODS["gabor-kmeans"], METHODS["visual-words"]]
    seven_edits.calibrate([cat, coffee], chosen, tmp_path / "thresholds.json")
    thresholds = json.loads((tmp_path / "thresholds.json").read_text())["thresholds"]
    for method in chosen:
        upload = method.describe(seven_edits.EDITS["JPEG"](cat), "upload")
        values = [method.compare(method.describe(pixels, "reference"), upload) for pixels in (cat, coffee)]
        assert [method.accepts(value, thresholds[method.name]) for value in values] == [True, False]


def test_the_geometry_protocol_sets_sparse_beside_psnr_and_ssim(run, folder):
    rows = run("geometry", folder, "--method", "sparse")
    assert rows["edit"] == ["PSNR", "SSIM", "sparse"]
    assert rows["half size"] == ["3", "3", "3"]
    assert rows["rotate 90°"][2] == "3"


def test_the_forms_protocol_runs_the_pipeline_without_a_classifier(run, folder):
    rows = run("forms", folder, "--photos", 2, "--no-cnn", "--jobs", 1)
    assert rows["edit"] == ["default pipeline", "and as a violation"]
    assert rows["half size"] == ["100.00", "100.00"]
    assert rows["`violation`"][-2:] == ["0", "0 of 1"]


def test_accuracy_leaves_out_the_forms_that_were_trained_on():
    right, tested = np.ones((2, 2, len(EVERY_EDIT)), bool)
    right[0, 1] = tested[:, 0] = tested[1, 2] = False
    outcome = Outcome(right, tested)
    assert outcome.accuracy(["original"]) is None
    assert outcome.accuracy(list(EVERY_EDIT)[:3]) == "66.67"


def test_one_photo_is_too_few(run, folder):
    with pytest.raises(CopyhoundError, match="at least 2"):
        run("seven-edits", folder / "cat.jpg")


def test_ties_and_missing_values_are_never_nearest():
    table = np.array([[[2, 1], [1, 1], [np.nan, 0]], [[np.nan, 0], [np.nan, np.nan], [3, 2]]])
    assert own_is_nearest(table).tolist() == [[True, False, False], [True, False, False]]


def test_ssim_equals_scikit_images(photos):
    first = decode(photos["camera"]).pixels[..., 0]
    second = np.roll(first, 2, axis=0) // 2
    expected = structural_similarity(first, second, gaussian_weights=True, use_sample_covariance=False)
    assert ssim(first, second) == pytest.approx(expected, abs=1e-4)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-5, 5), st.booleans()), max_size=30))
def test_the_curve_equals_scikit_learns_and_its_thresholds_give_its_points(entries):
    closeness, is_copy = map(np.array, zip((0.0, True), *entries, strict=True))
    curve = Curve.of(closeness, is_copy)
    precision, recall, _ = precision_recall_curve(is_copy, closeness)
    assert curve.precision == pytest.approx(precision[-2::-1])
    assert curve.recall == pytest.approx(recall[-2::-1])
    assert [is_copy[closeness >= limit].mean() for limit in curve.thresholds] == pytest.approx(
        curve.precision
    )


def test_labelled_pairs_give_a_threshold_that_separates_them(run, folder, copies, blank, tmp_path, caplog):
    (folder / "blank.jpg").write_bytes(blank)
    lines = ["reference,upload,copy", "blank.jpg,cat.jpg,no", "cat.jpg,gone.jpg,yes"]
    for name in ("cat", "coffee"):
        (folder / f"{name} copy.jpg").write_bytes(copies[name])
        lines += [f"{name}.jpg,{name} copy.jpg,yes", f"astronaut.jpg,{name} copy.jpg,no"]
    (folder / "pairs.csv").write_text("\n".join(lines))
    rows = run("pairs", folder / "pairs.csv", "--method", "visual-words", "--jobs", 1)
    assert "line 3 is left out" in caplog.text
    assert rows["default pipeline"][-2:] == rows["visual-words"][-2:] == ["100.00", "100.00"]
    values = np.loadtxt(tmp_path / "out" / "values.csv", delimiter=",", skiprows=1)
    assert values[:, 0].tolist() == [2, 4, 5, 6, 7]
    assert (values[:, 3] >= float(rows["visual-words"][-3])).tolist() == [False, True, False, True, False]


def test_pairs_are_read_as_a_spreadsheet_saves_them(tmp_path):
    text = "My pairs\r\nCopy;Note;Upload;Reference\r\nTRUE;x;new\\é.jpg;a.jpg\r\n;;;\r\n0;;c.jpg;b.jpg\r\n"
    (tmp_path / "pairs.csv").write_bytes(text.encode("utf-16"))
    assert read_pairs(tmp_path / "pairs.csv") == [
        Pair(3, tmp_path / "a.jpg", tmp_path / "new/é.jpg", True),
        Pair(5, tmp_path / "b.jpg", tmp_path / "c.jpg", False),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("reference,upload\na,b", "column named `copy`"),
        ("reference,upload,copy\na,b,maybe", "line 2: `copy` must be yes or no"),
        ("reference,upload,copy\na,b,yes\n,b,no", "line 3: a path is empty"),
        ("reference,upload,copy\na,b,yes", "both kinds"),
    ],
)
def test_faulty_labels_are_refused_with_the_cause(run, tmp_path, text, message):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(CopyhoundError, match=message):
        run("pairs", tmp_path / "pairs.csv")


def test_the_hash_comparison_is_written_with_its_plot(tmp_path):
    rows = [Row("exact", None, 0.9, 0), Row("itq", 32, 0.5, 40), Row("ils", 32, 0.75, 15, loss=0.2)]
    report = write_report(Comparison(rows, 1000, 300, 100), tmp_path)
    assert "| 32 | ils | 75.00 | 15 |" in report.path.read_text("utf-8")
    assert (tmp_path / "hashes.png").read_bytes().startswith(b"\x89PNG")


def test_the_hash_comparison_says_how_many_photos_it_needs(run, folder):
    with pytest.raises(CopyhoundError, match=r"needs over \d+ photos"):
        run("hashes", folder)
