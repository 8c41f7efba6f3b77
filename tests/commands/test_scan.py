import json
import os
from pathlib import Path

import pytest

from copyhound import methods, pipeline

pytestmark = pytest.mark.usefixtures("folders")
FOUND = [("uploads/copy.jpg", "works/cat.jpg", "violation"), ("uploads/other.jpg", "", "clear")]


def verdicts(run, *arguments):
    return run("scan", *arguments, "--jobs", 1).columns("upload", "reference", "verdict")


@pytest.mark.parametrize("references", ["works", "works/cat.jpg"])
def test_a_copy_is_found_and_a_stranger_is_clear(run, references):
    result = run("scan", references, "uploads", "--format", "csv")
    assert result.out.startswith("upload,reference,score,verdict")
    assert result.columns("upload", "reference", "verdict") == FOUND
    assert (result.status, result.err) == (0, "1 violation, 1 clear\n")
    assert sorted(os.listdir("works")) == ["cat.jpg", "coffee.jpg"]  # noqa: PTH208


def test_json_lines_carry_regions_and_every_metric(run):
    copy, other = map(json.loads, run("scan", "works", "uploads", "--format", "jsonl").out.splitlines())
    (match,) = copy["matches"]
    assert match["metrics"].keys() == methods.METHODS.keys()
    assert match["reference_region"]["coverage"] == pytest.approx(0.81, abs=0.05)
    assert (other["upload"], other["verdict"], other["matches"]) == ("uploads/other.jpg", "clear", [])


def test_folders_and_catalogues_and_both_descriptor_modes_score_alike(run):
    run("register", "catalogue", "works")
    scores = [
        run("scan", references, "uploads", "--descriptors", mode, "--min-score", 0).columns(
            "score", "verdict"
        )
        for references in ("works", "catalogue")
        for mode in ("lazy", "all")
    ]
    assert scores == [scores[0]] * 4


def test_the_least_score_filters_rows_and_changes_no_verdict(run, monkeypatch):
    monkeypatch.setattr("copyhound.verification.verify.LEAST_COSINE", -1)
    assert ("uploads/other.jpg", "works/cat.jpg", "clear") in verdicts(
        run, "works", "uploads", "--min-score", 0
    )
    assert verdicts(run, "works", "uploads") == FOUND
    assert [verdict for *_, verdict in verdicts(run, "works", "uploads", "--min-score", 1)] == [
        "violation",
        "clear",
    ]


@pytest.mark.parametrize(
    ("upload", "options", "status"),
    [
        ("copy.jpg", ["--fail-on", "violation"], 1),
        ("copy.jpg", ["--fail-on", "review"], 1),
        ("copy.jpg", ["--fail-on", "violation", "--trial"], 0),
        ("copy.jpg", ["--fail-on", "unreadable"], 0),
        ("other.jpg", ["--fail-on", "licensed"], 0),
        ("broken.jpg", ["--fail-on", "violation"], 1),
        ("broken.jpg", [], 0),
    ],
)
def test_fail_on_sets_the_exit_status(run, write, upload, options, status):
    write("uploads/broken.jpg", b"")
    assert run("scan", "works", f"uploads/{upload}", *options).status == status


def test_bad_files_are_unreadable_and_clutter_is_summed_up(run, write, blank):
    for name in ("broken.jpg", ".DS_Store", "Thumbs.db", "copy.xmp"):
        write(f"uploads/{name}", b"clutter")
    Path("uploads/gone.jpg").symlink_to("nowhere.jpg")
    Path("uploads/loop").symlink_to(".")
    write("works/blank.jpg", blank)
    result = run("scan", "works", "uploads")
    assert [row["verdict"] for row in result.rows] == ["unreadable", "violation", "unreadable", "clear"]
    assert result.rows[2]["reason"] == "not_found"
    assert "skipped 4" in result.err
    assert "not used as a reference: works/blank.jpg" in result.err


def test_a_scan_that_cannot_run_says_why_in_one_line(run, write, blank):
    Path("empty").mkdir()
    write("blanks/blank.jpg", blank)
    run("register", "emptied", "works/cat.jpg")
    run("withdraw", "emptied", "works/cat.jpg")
    for arguments, cause in [
        (["missing", "uploads"], "missing: No such file"),
        (["works", "missing"], "missing: No such file"),
        (["empty", "uploads"], "holds no pictures"),
        (["works", "empty"], "no pictures in empty"),
        (["blanks", "uploads"], "blank"),
        (["emptied", "uploads"], "the catalogue is empty"),
        (["works", "uploads", "--report", "missing/report.html"], "cannot be written"),
        (["works", "uploads", "--report", "uploads/copy.jpg"], "must end in .html"),
        (["works", "uploads", "--method", "nothing"], "histogram"),
        (["works", "uploads", "--method", "cnn"], "train-classifier"),
        (["works", "uploads", "--review-score", 0.8, "--violation-score", 0.7], "thresholds"),
    ]:
        result = run("scan", *arguments)
        assert result.failed_with(cause), result
        assert len(result.err.splitlines()) == 1


def test_a_file_does_not_match_itself_but_matches_its_duplicate(run, write, photos):
    write("works/more/cat.jpg", photos["cat"])
    Path("alias").symlink_to("works")
    assert verdicts(run, "works", "alias") == [
        ("alias/cat.jpg", "works/more/cat.jpg", "violation"),
        ("alias/coffee.jpg", "", "clear"),
        ("alias/more/cat.jpg", "works/cat.jpg", "violation"),
    ]


def test_a_folder_is_described_once_and_its_changes_are_noticed(run, write, photos, monkeypatch):
    described, extract = [], pipeline.extract_reference
    monkeypatch.setattr(pipeline, "extract_reference", lambda each: described.append(1) or extract(each))
    assert verdicts(run, "works", "uploads") == verdicts(run, "works", "uploads") == FOUND
    assert len(described) == 2

    Path("works/cat.jpg").rename("works/pet.jpg")
    write("works/coffee.jpg", photos["rocket"])
    assert [row[1] for row in verdicts(run, "works", "uploads")] == ["works/pet.jpg", "works/coffee.jpg"]
    assert len(described) == 3

    Path("works/pet.jpg").write_bytes(b"no longer a picture")
    assert [row[1] for row in verdicts(run, "works", "uploads")] == ["", "works/coffee.jpg"]
    assert len(list(Path(os.environ["COPYHOUND_CACHE"]).glob("**/previews/*/*"))) == 1

    write("works/cat.jpg", photos["cat"])
    assert verdicts(run, "works", "uploads")[0] == FOUND[0]


def test_names_stay_text_in_every_format(run, write, photos, copies):
    names = ["=1+1.jpg", '猫, "x".jpg', "a\n\x1b[2J.jpg", os.fsdecode(b"caf\xe9.jpg")]
    for name in names:
        write(name, copies["cat"])
    write(os.fsdecode(b"odd/\xff.jpg"), photos["cat"])
    shown = ["'=1+1.jpg", names[1], r"a\n\x1b[2J.jpg", r"caf\xe9.jpg"]
    assert verdicts(run, "odd", *names) == [(name, r"odd/\xff.jpg", "violation") for name in shown]
    table = run("scan", "odd", *names, "--format", "table").out
    assert (len(table.splitlines()), "\x1b" in table) == (5, False)
    lines = run("scan", "odd", *names, "--format", "jsonl").out.splitlines()
    assert [json.loads(line)["upload"] for line in lines][:3] == names[:3]


@pytest.mark.parametrize("method", [*methods.METHODS, "histogram-kl"])
def test_each_method_detects_alone_and_asks_for_review(run, write, photos, method):
    write("works/astronaut.jpg", photos["astronaut"])
    write("same.jpg", photos["astronaut"])
    rows = run("scan", "works", "same.jpg", "--method", method, "--min-score", 0).rows
    assert (rows[0]["reference"], rows[0]["verdict"]) == ("works/astronaut.jpg", "review")
    assert float(rows[0]["score"]) > float(rows[1]["score"])


def test_a_method_that_does_not_apply_is_not_clear(run, write, blank):
    write("blank.jpg", blank)
    result = run("scan", "works", "blank.jpg", "--method", "sparse")
    assert result.columns("verdict", "reason") == [("unreadable", "not_applicable")]
