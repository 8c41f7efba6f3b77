"""Typeset pages share the rhythm of their lines, whatever they say."""

import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from copyhound import pipeline
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.geometry import scale
from copyhound.pictures import decode, encode_jpeg
from copyhound.verification.overlap import Overlap
from copyhound.verification.ruling import agrees_only_in_its_lines
from tests.matching.conftest import as_reference, as_upload

WORDS = "which their about many other would number people could these were there when said have from"


def page(seed, size):
    chance, font, paper = (
        random.Random(seed),
        ImageFont.load_default(size),
        Image.new("RGB", (700, 900), "white"),
    )
    for top in range(50, 830, size * 3 // 2):
        line = ""
        while font.getlength(line) < 520:
            line += f"{chance.choice(WORDS.split())} "
        ImageDraw.Draw(paper).text((50, top), line, "black", font)
    return np.asarray(paper)


def reposted(pixels):
    return decode(encode_jpeg(scale(pixels, 0.7), 60)).pixels


@pytest.mark.parametrize("size", [13, 18, 24])
def test_a_page_with_other_words_is_clear_and_a_repost_is_not(size):
    original = page(0, size)
    other, repost = (
        pipeline.examine(as_upload(upload), as_reference(original), "page").score
        for upload in (page(1, size), reposted(original))
    )
    assert other < REVIEW_SCORE
    assert repost >= VIOLATION_SCORE


@pytest.mark.parametrize("turns", [0, 1])
def test_sliding_tells_shared_lines_from_shared_words(turns):
    original, other = (np.ascontiguousarray(np.rot90(page(seed, 18), turns)) for seed in (0, 1))
    assert agrees_only_in_its_lines(Overlap(original, other, np.eye(3), np.eye(3)))
    assert not agrees_only_in_its_lines(Overlap(original, reposted(original), np.eye(3), np.eye(3)))
