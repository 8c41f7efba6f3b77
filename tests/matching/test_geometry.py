import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from copyhound.edits import layouts, pages, shape
from copyhound.edits.scene import Scene, Studio
from copyhound.fingerprint.slant import slanted_outline
from copyhound.geometry import (
    QUARTER_TURN,
    Box,
    area_of,
    clip_to_picture,
    clockwise,
    onto,
    project,
    rectify,
    resize,
)

seeded = settings(derandomize=True, deadline=None, max_examples=40)
starts, sides = st.floats(-0.5, 0.9), st.floats(0.05, 1)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), starts, starts, sides, sides)
MOVES = [
    *(shape.trim, shape.crop, shape.stretch, shape.mirror, shape.turn, shape.rotate, shape.shear),
    *(shape.perspective, layouts.border, layouts.letterbox, layouts.inset, layouts.collage, pages.screenshot),
]


def ramps(side=240):
    """A picture whose red and green say where each pixel came from."""
    across, down = np.meshgrid(*[(np.arange(side) + 0.5) / side * 255] * 2)
    return np.dstack([across, down, np.zeros_like(across)]).astype(np.uint8)


@seeded
@given(boxes)
def test_clipping_a_box_keeps_exactly_the_part_inside(box):
    width, height = min(box.right, 1) - max(box.left, 0), min(box.bottom, 1) - max(box.top, 0)
    assert area_of(clip_to_picture(box.corners)) == pytest.approx(max(width, 0) * max(height, 0), abs=1e-3)


@seeded
@given(boxes, st.integers(1, 50), st.integers(1, 50))
def test_a_cut_is_never_empty(box, width, height):
    assert box.cut(np.zeros((height, width))).size


@seeded
@given(st.lists(st.sampled_from(MOVES), min_size=1, max_size=2), st.integers(0, 10_000))
def test_edits_know_where_the_source_went(moves, seed):
    scene, studio = Scene.of(ramps(), source=0), Studio(seed, [ramps()[::-1].copy()])
    for move in moves:
        scene = move(scene, studio)
    for placement in (each for each in scene.placements if each.source == 0):
        middle = placement.outline.mean(axis=0)
        shown = scene.pixels[int(middle[1] * scene.height), int(middle[0] * scene.width), :2] / 255
        assert shown == pytest.approx(project(np.linalg.inv(placement.matrix), middle)[0], abs=0.06)


def test_rectifying_by_a_quarter_turn_undoes_one():
    assert np.abs(rectify(np.rot90(ramps()).copy(), QUARTER_TURN, 240, 240) - ramps().astype(int)).max() <= 1


def test_reducing_noise_averages_it_away():
    noise = np.random.default_rng(0).integers(0, 256, (1001, 1001), np.uint8)
    corners = np.array([[0.2, 0.1], [0.9, 0.2], [0.8, 0.9], [0.1, 0.8]])
    assert rectify(noise, onto(corners), 50, 50).std() < noise.std() / 5


@pytest.mark.parametrize(
    "corners",
    [
        [[0.3, 0], [1, 0.3], [0.7, 1], [0, 0.7]],
        [[0.3, 0], [1, 0], [0.7, 1], [0, 1]],
        [[0.2, 0.05], [0.85, 0.2], [0.95, 0.8], [0.05, 0.95]],
    ],
    ids=["rotated", "sheared", "in perspective"],
)
def test_a_slanted_picture_is_outlined(pixels, corners):
    scene = shape.warp_corners(
        Scene(pixels["coffee"]), np.array(corners), Scene.blank(400, 400, (0, 90, 200))
    )
    found = slanted_outline(resize(scene.pixels, 128, 128), 1)
    assert found == pytest.approx(clockwise(np.array(corners)), abs=0.05)


def test_an_upright_picture_in_a_border_is_not_slanted(pixels):
    framed = cv2.copyMakeBorder(pixels["coffee"], 40, 40, 40, 40, cv2.BORDER_CONSTANT, value=(0, 90, 200))
    assert slanted_outline(resize(framed, 128, 128), 1.4) is None
