import cv2
import numpy as np
import pytest
from skimage import data

from copyhound import pipeline
from copyhound.edits import layouts, overlays, pages, shape, tone
from copyhound.edits.scene import Scene, Studio
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE, Candidate
from copyhound.geometry import Box, project, resize, shrink
from copyhound.methods import METHODS, describe_all
from copyhound.pictures import Picture
from tests.matching.conftest import as_reference, as_upload


def examine(reference, upload):
    return pipeline.examine(as_upload(upload), as_reference(reference), "work")


@pytest.mark.parametrize(
    "edit",
    [
        *(shape.crop, shape.mirror, shape.turn, shape.rotate, shape.shear, shape.perspective, shape.stretch),
        *(tone.invert, tone.recolour, tone.posterise, tone.dither, tone.blur, tone.pixelate, tone.noise),
        *(overlays.caption, overlays.watermark, overlays.scribble, overlays.stripes, overlays.cover),
        *(layouts.banner, layouts.inset, layouts.collage, layouts.photograph, pages.screenshot),
    ],
    ids=lambda edit: edit.__name__,
)
def test_an_edited_copy_is_found_where_it_lies(pixels, edit):
    scene = edit(Scene.of(pixels["astronaut"], source=0), Studio(1, [pixels["coffee"], pixels["rocket"]]))
    finding = examine(pixels["astronaut"], scene.pixels)
    assert finding.score >= VIOLATION_SCORE
    (truth,) = (placement.matrix for placement in scene.placements if placement.source == 0)
    expected = project(truth, np.array(finding.reference_region.corners))
    assert np.array(finding.upload_region.corners) == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        (lambda picture: picture, ()),
        (lambda picture: picture[:, ::-1], ("mirrored",)),
        (np.rot90, ("rotated",)),
        (lambda picture: picture[40:, 60:], ("cropped",)),
        (lambda picture: picture[..., ::-1], ("recoloured",)),
        (lambda picture: np.pad(picture, ((90, 90), (150, 150), (0, 0))), ("inset",)),
    ],
)
def test_the_edits_seen_are_named(pixels, change, seen):
    assert examine(pixels["coffee"], change(pixels["coffee"])).edits == seen


def test_a_crop_inside_another_picture_covers_only_its_share_of_each(pixels):
    crop = Scene(Box(0.1, 0, 0.8, 0.7).cut(pixels["astronaut"]))
    finding = examine(
        pixels["astronaut"], Scene(pixels["rocket"]).with_pasted(crop, Box(0.3, 0.2, 0.7, 0.8)).pixels
    )
    assert finding.reference_region.coverage == pytest.approx(0.49, abs=0.06)
    assert finding.upload_region.coverage == pytest.approx(0.24, abs=0.04)


@pytest.mark.parametrize("kept", [Box(0, 0, 1, 1), Box(0.1, 0.05, 0.9, 0.85)], ids=["whole", "cropped"])
def test_a_rotated_inset_is_outlined_along_its_edges(pixels, kept):
    corners = np.array([[0.3, 0.15], [0.75, 0.23], [0.7, 0.85], [0.25, 0.77]])
    scene = shape.warp_corners(Scene(kept.cut(pixels["astronaut"])), corners, Scene(pixels["rocket"]))
    finding = examine(pixels["astronaut"], scene.pixels)
    assert np.array(finding.upload_region.corners) == pytest.approx(corners, abs=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("mark", [overlays.watermark, overlays.badge, layouts.banner, pages.screenshot])
def test_a_shared_mark_accuses_nobody(pixels, mark, seed):
    filler = [resize(pixels["rocket"], 3, 3)]
    first, second = (
        mark(Scene(resize(pixels[name], 400, 300)), Studio(seed, filler)) for name in ("cat", "coffee")
    )
    assert examine(first.pixels, second.pixels).score < VIOLATION_SCORE


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("name", ["astronaut", "coffee"])
def test_a_nearly_symmetric_picture_is_aligned_the_right_way_round(pixels, name, mirrored):
    half = pixels[name][:, :200]
    other_half = shape.bend(Scene(half[:, ::-1].copy()), Studio(0, []), 0.04).pixels
    picture = np.hstack([half, other_half])
    finding = examine(picture, picture[10:, 50:][:, :: -1 if mirrored else 1])
    assert finding.score >= VIOLATION_SCORE
    assert ("mirrored" in finding.edits) == mirrored


@pytest.mark.parametrize("seed", range(8))
def test_a_label_alone_accuses_nobody_even_if_it_is_boxed(pixels, seed):
    plain = [Scene(resize(pixels[name], 400, 300)) for name in ("cat", "coffee")]
    first, second = (overlays.badge(scene, Studio(seed, [])).pixels for scene in plain)
    assert examine(first, np.pad(second, ((40, 40), (60, 60), (0, 0)))).score < VIOLATION_SCORE


@pytest.mark.parametrize("seed", range(4))
def test_a_crop_of_nothing_but_chrome_accuses_nobody(pixels, seed):
    ground = Scene(resize(pixels["cat"], 400, 300))
    page = pages._Page(400, 260, Studio(seed, [resize(pixels["rocket"], 3, 3)]))
    page.fill(Box(0, 0, 1, 1))
    assert examine(np.vstack([page.scene.pixels, ground.pixels]), page.scene.pixels).score < VIOLATION_SCORE


def test_other_words_in_the_same_layout_are_not_a_copy():
    first, second = (pages.text_page(Studio(0, []), Studio(words, []), 600) for words in (1, 2))
    assert examine(first, second).score < REVIEW_SCORE
    assert examine(first, shrink(first, 450)).score >= VIOLATION_SCORE


def test_a_second_photograph_from_beside_the_first_is_not_a_violation():
    left, right, _ = data.stereo_motorcycle()
    assert examine(left, right).score < VIOLATION_SCORE


def test_unrelated_photos_are_clear_and_still_have_their_metrics(pixels):
    finding = examine(pixels["cat"], pixels["coffee"])
    assert finding.score < REVIEW_SCORE
    assert finding.metrics.keys() == METHODS.keys()


def test_an_animation_is_compared_by_the_first_frame_that_shows_something(pixels):
    for name, frame in (("cat", 3), ("coffee", None)):
        finding = pipeline.examine(
            as_upload(Picture({3: pixels[name]}, 1, 1, "GIF")), as_reference(pixels["cat"]), ""
        )
        assert (finding.upload_region and finding.upload_region.frame) == frame
        assert finding.metrics["histogram"] is not None


def test_stored_descriptors_change_no_finding(pixels):
    picture = cv2.GaussianBlur(pixels["cat"], (3, 3), 0)
    upload, reference = as_upload(picture), as_reference(pixels["cat"])
    described = pipeline.Subject(upload.features, upload.pixels, lambda: describe_all(picture, "upload"))
    assert pipeline.examine(described, reference, "work") == pipeline.examine(upload, reference, "work")


def test_siblings_on_the_shortlist_change_no_score(pixels):
    upload, reference = as_upload(pixels["cat"][20:, 30:]), as_reference(pixels["cat"])
    alone, crowded = (
        pipeline.verify(upload, [Candidate(str(number), 0.9) for number in range(count)], lambda _: reference)
        for count in (1, 11)
    )
    assert [finding.score for finding in crowded] == [alone[0].score] * 11


def test_look_alikes_hide_no_copy(pixels):
    left, right, _ = data.stereo_motorcycle()
    works = {f"second shot {number}": as_reference(right[number * 5 :]) for number in range(10)}
    works["work"] = as_reference(left)
    upload = as_upload(overlays.caption(Scene(left[40:, 60:]), Studio(0, [])).pixels)
    best = pipeline.verify(upload, [Candidate(name, 0.8) for name in works], works.get)[0]
    assert best.reference_id == "work"
    assert best.score >= VIOLATION_SCORE


def test_a_withdrawn_candidate_is_left_out(pixels):
    assert pipeline.verify(as_upload(pixels["cat"]), [Candidate("gone", 1)], lambda _: None) == []
