import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance

from copyhound.pictures import decode, limits
from tests.pictures.making import HEIC, animated, error, scene

FORMATS = ["GIF", "PNG", "WEBP", "TIFF", "AVIF"]


@pytest.mark.parametrize("format", FORMATS)
def test_each_different_frame_is_kept_under_its_number(format):
    frames = [Image.new("RGB", (192, 128), "white"), scene(1), scene(2), scene(1), scene(3)]
    picture = decode(animated(frames, format, duration=100, speed=10))
    assert list(picture.frames) == [1, 2, 4]
    assert not picture.sampled
    assert all(error(pixels, frames[number]) < 10 for number, pixels in picture.frames.items())


def test_near_identical_frames_are_dropped_but_a_small_inset_is_not():
    inset = scene()
    inset.paste(scene(5, 30, 20), (100, 50))
    frames = [scene(), ImageEnhance.Brightness(scene()).enhance(1.02), inset]
    assert list(decode(animated(frames, "TIFF")).frames) == [0, 2]


def test_pages_of_text_with_other_words_are_different_pages():
    pages = [Image.new("L", (620, 800), 255) for _ in range(2)]
    for seed, page in enumerate(pages):
        lines = np.random.default_rng(seed).choice(list("abcdefghilmnorstu    "), (45, 90))
        ImageDraw.Draw(page).text((40, 40), "\n".join(map("".join, lines)), fill=0)
    assert list(decode(animated(pages, "TIFF")).frames) == [0, 1]


def test_a_picture_flashed_in_a_long_clip_survives_the_sampling():
    clip = [Image.fromarray(np.roll(scene(), 2 * step, axis=1)) for step in range(80)]
    clip[57] = scene(9)
    picture = decode(animated(clip, "TIFF"))
    assert picture.sampled
    assert len(picture.frames) == limits.MOST_FRAMES_KEPT
    assert {0, 57} <= set(picture.frames)


@pytest.mark.parametrize(("limit", "value"), [("MOST_FRAMES_READ", 2), ("MOST_PIXELS_READ", 2 * 192 * 128)])
def test_frames_past_the_reading_limits_are_owned_up_to(monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    assert not decode(animated([scene(0), scene(1)], "GIF")).sampled
    picture = decode(animated([scene(0), scene(1), scene(2)], "GIF"))
    assert (list(picture.frames), picture.sampled) == ([0, 1], True)


def test_pages_may_differ_in_size_and_mode():
    pages = [scene().convert("1"), scene(1, 90, 200), scene(2).convert("CMYK"), scene(3).quantize()]
    picture = decode(animated(pages, "TIFF"))
    assert [pixels.shape[1::-1] for pixels in picture.frames.values()] == [page.size for page in pages]
    assert all(error(pixels, pages[number]) < 1 for number, pixels in picture.frames.items())


def test_a_page_over_the_limit_is_left_out_and_the_rest_are_read(monkeypatch):
    monkeypatch.setattr(limits, "MOST_PIXELS", 30_000)
    picture = decode(animated([scene(), scene(1, 300, 300), scene(2)], "TIFF"))
    assert (list(picture.frames), picture.sampled) == ([0, 2], True)


def test_a_heic_starts_with_its_primary_picture():
    picture = decode(HEIC["second-is-primary"])
    assert list(picture.frames) == [1, 0, 2]
    assert error(picture.pixels, scene()) < 10


def test_an_animation_of_blanks_is_one_blank():
    blanks = [Image.new("RGB", (40, 40), colour) for colour in ("red", "blue")]
    assert list(decode(animated(blanks, "GIF")).frames) == [0]


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_cut_short_keeps_its_early_frames(format):
    data = animated([scene(seed) for seed in range(6)], format, duration=100, speed=10)
    picture = decode(data[: len(data) * 3 // 4])
    assert all(error(picture.frames[number], scene(number)) < 10 for number in (0, 1))
