"""Mock screenshots of apps and web pages, and pictures that are not photographs."""

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.edits.lettering import stamp, symbols, write
from copyhound.edits.overlays import DISC
from copyhound.edits.scene import Colour, Scene, Studio
from copyhound.geometry import Box, resize


class _Page:
    """A page that is filled with rows of ordinary interface furniture."""

    def __init__(self, width: float, height: float, studio: Studio) -> None:
        self.studio = studio
        dark = studio.chance(0.3)
        paper, card, ink = (
            (studio.randint(0, 30), studio.randint(20, 50), studio.randint(170, 255))
            if dark
            else (studio.randint(228, 255), 255, studio.randint(0, 110))
        )
        self.card: Colour = (card, card, card)
        self.ink: Colour = (ink, ink, ink)
        self.accent = studio.colour()
        self.scene = Scene.blank(width, height, (paper, paper, paper))
        self.line = studio.uniform(0.012, 0.03)
        self.square = height / width

    def fill(self, area: Box) -> None:
        if self.studio.chance(0.6):
            area.cut(self.scene.pixels)[:] = self.card
        top = area.top + self.line / 2
        while top + self.line < area.bottom:
            draw, lines = self.studio.choice(
                [(self._text, 1)] * 3
                + [(self._byline, 2.5), (self._icons, 1.5), (self._avatars, 4), (self._bar, 2.5)]
                + [(self._thumbnails, self.studio.uniform(4, 12))]
            )
            bottom = top + lines * self.line
            if bottom < area.bottom:
                draw(Box(area.left + 0.04 * area.width, top, area.right - 0.04 * area.width, bottom))
            top = min(bottom, top + 12 * self.line) + self.line * self.studio.uniform(0.4, 2)

    def _spots(self, row: Box, spacing: float) -> list[Box]:
        side = row.height * self.square
        lefts = np.arange(row.left, row.right - side, side * spacing).tolist()
        return [Box(left, row.top, left + side, row.bottom) for left in lefts[:9]]

    def _text(self, row: Box) -> None:
        write(self.scene.pixels, row.place(Box(0, 0, self.studio.uniform(0.3, 1), 1)), self.ink, self.studio)

    def _icons(self, row: Box) -> None:
        for spot in self._spots(row, self.studio.uniform(2, 6)):
            stamp(self.scene.pixels, self.studio.choice(symbols()), spot, self.ink)

    def _avatars(self, row: Box, most: int = 9) -> None:
        for spot in self._spots(row, 1.25)[:most]:
            target = spot.cut(self.scene.pixels)
            size = (target.shape[1], target.shape[0])
            face = resize(self.studio.stranger().pixels[::4, ::4], *size)
            np.copyto(target, face, where=resize(DISC, *size)[..., None] > 127)

    def _byline(self, row: Box) -> None:
        self._avatars(row, most=1)
        self._text(row.place(Box(0.2, 0.3, 0.7, 0.7)))

    def _bar(self, row: Box) -> None:
        bar = row.place(self.studio.box(self.studio.uniform(0.2, 1.5), 1))
        bar.cut(self.scene.pixels)[:] = self.accent
        write(self.scene.pixels, bar.place(Box(0.1, 0.3, 0.6, 0.7)), self.card, self.studio)

    def _thumbnails(self, row: Box) -> None:
        for spot in self._spots(row, 1.08)[: self.studio.randint(1, 4)]:
            self.scene = self.scene.with_pasted(self.studio.stranger(), spot)


def screenshot(scene: Scene, studio: Studio) -> Scene:
    """The picture as a post on a phone or in a desktop window, sometimes cut off by the layout."""
    longest = max(scene.width, scene.height) * studio.uniform(1.4, 2)
    if studio.chance(0.5):
        page = _Page(longest * studio.uniform(0.42, 0.65), longest, studio)
        column = studio.box(studio.uniform(0.6, 1.3), 1)
    else:
        page = _Page(longest, longest * studio.uniform(0.5, 0.85), studio)
        column = studio.box(studio.uniform(0.2, 0.6), 1)
    if studio.chance(0.25):
        scene = scene.cropped(studio.box(1, studio.uniform(0.6, 1)))
    width = column.width * studio.uniform(0.8, 1)
    height = width / page.square * scene.height / scene.width
    fit = min(1, studio.uniform(0.4, 0.75) / height)
    middle, top = (column.left + column.right) / 2, studio.uniform(0.05, 1 - height * fit)
    post = Box(middle - width * fit / 2, top, middle + width * fit / 2, top + height * fit)
    for area in (
        Box(0, 0, column.left - 0.02, 1),
        Box(column.right + 0.02, 0, 1, 1),
        column._replace(bottom=post.top),
        column._replace(top=post.bottom),
    ):
        if area.width > 0.08:
            page.fill(area)
    if studio.chance(0.35):
        post._replace(left=column.left, right=column.right).cut(page.scene.pixels)[:] = studio.colour()
    return page.scene.with_pasted(scene, post)


def text_page(layout: Studio, words: Studio, side: int) -> Pixels:
    """A page of text. Equal `layout` seeds give one layout, whatever the words."""
    page = Scene.blank(side * layout.uniform(0.7, 1), side, (255, 255, 255)).pixels
    margin, line = layout.uniform(0.04, 0.12), layout.uniform(0.02, 0.06)
    for top in np.arange(margin, 1 - margin - line, line * layout.uniform(1.2, 1.8)).tolist():
        if layout.chance(0.9):
            write(
                page, Box(margin, top, 1 - margin - words.uniform(0, 0.15), top + line), (20, 20, 20), words
            )
    return page


def logo(studio: Studio, side: int) -> Pixels:
    """A few flat shapes and perhaps a name, on a plain ground."""
    paper = (255, 255, 255) if studio.chance(0.7) else studio.colour()
    pixels = Scene.blank(side, side, paper).pixels
    ink = (255 - paper[0], (paper[1] + 128) % 256 if studio.chance(0.3) else 255 - paper[1], 255 - paper[2])
    for _ in range(studio.randint(2, 4)):
        colour = ink if studio.chance(0.7) else studio.colour()
        if studio.chance(0.5):
            corners = studio.arrays.uniform(0.1, 0.9, (studio.randint(3, 7), 2)) * side
            cv2.fillPoly(pixels, [corners.astype(np.int32)], colour, cv2.LINE_AA)
        else:
            size = studio.uniform(0.25, 0.7)
            stamp(pixels, studio.choice(symbols()), studio.box(size, size), colour)
    if studio.chance(0.5):
        write(pixels, studio.box(0.7, 0.14), ink, studio)
    return pixels
