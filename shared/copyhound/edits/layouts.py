"""Edits that put a picture inside something larger."""

import itertools
import math

import cv2
import numpy as np

from copyhound.edits import tone
from copyhound.edits.lettering import stamp, symbols, write
from copyhound.edits.scene import Scene, Studio
from copyhound.edits.shape import warp_corners
from copyhound.geometry import UNIT_SQUARE, Box, project, resize, scale


def _pad(scene: Scene, margins: Box, backdrop: Scene) -> tuple[Scene, Box]:
    """Add margins, given as shares of the picture's size. Also says where the picture now is."""
    across, down = 1 + margins.left + margins.right, 1 + margins.top + margins.bottom
    box = Box(
        margins.left / across, margins.top / down, (margins.left + 1) / across, (margins.top + 1) / down
    )
    canvas = Scene(resize(backdrop.pixels, round(scene.width * across), round(scene.height * down)))
    return canvas.with_pasted(scene, box), box


def _paint(studio: Studio) -> Scene:
    return Scene.blank(8, 8, studio.colour())


def border(scene: Scene, studio: Studio) -> Scene:
    across, down = studio.uniform(0.01, 0.22), studio.uniform(0.01, 0.22)
    return _pad(scene, Box(across, down, across, down), _paint(studio))[0]


def letterbox(scene: Scene, studio: Studio) -> Scene:
    """Bars on two sides, plain or filled with a blurred copy of the picture."""
    bar = studio.uniform(0.05, 0.4)
    margins = Box(bar, 0, bar, 0) if studio.chance(0.5) else Box(0, bar, 0, bar)
    backdrop = Scene(resize(scene.pixels, 10, 10)) if studio.chance(0.2) else _paint(studio)
    return _pad(scene, margins, backdrop)[0]


def banner(scene: Scene, studio: Studio) -> Scene:
    """Bands of words or symbols above and below, as on a meme, a stock photo or an advertisement."""
    top, bottom = studio.choice([(1, 0), (1, 0), (0, 1), (1, 1)])
    side, band = studio.choice([0, 0, studio.uniform(0.02, 0.12)]), studio.uniform(0.1, 0.5 / (top + bottom))
    margins = Box(side, band * top + side, side, band * bottom + side)
    framed, box = _pad(scene, margins, _paint(studio))
    bands = [Box(0, 0, 1, box.top)] * top + [Box(0, box.bottom, 1, 1)] * bottom
    for area in bands:
        if studio.chance(0.75):
            line = studio.box(studio.uniform(0.5, 0.95), studio.uniform(0.3, 0.6))
            write(framed.pixels, area.place(line), studio.colour(), studio)
        else:
            for left in np.linspace(0.02, 0.9, studio.randint(3, 8)):
                spot = area.place(Box(left, 0.2, left + 0.08, 0.8))
                stamp(framed.pixels, studio.choice(symbols()), spot, studio.colour())
    return framed


def _host(scene: Scene, studio: Studio, share: float) -> tuple[Scene, Box]:
    """Another picture to paste into, and a box in it whose longer side takes this share."""
    host = studio.stranger()
    longest = max(scene.width, scene.height) * min(1 / share, 1.6)
    host = host.repainted(scale(host.pixels, longest / max(host.width, host.height)))
    aspect = math.sqrt(scene.width / scene.height * host.height / host.width)
    return host, studio.box(share * min(aspect, 1) ** 2, share / max(aspect, 1) ** 2)


def _inset(scene: Scene, studio: Studio, share: float) -> Scene:
    host, box = _host(scene, studio, share)
    pasted = host.with_pasted(scene, box)
    if studio.chance(0.1):
        return pasted.repainted(cv2.addWeighted(pasted.pixels, 0.8, host.pixels, 0.2, 0))
    return pasted


def surround(scene: Scene, studio: Studio) -> Scene:
    return _inset(scene, studio, studio.uniform(0.72, 0.97))


def inset(scene: Scene, studio: Studio) -> Scene:
    return _inset(scene, studio, studio.uniform(0.4, 0.8))


def small_inset(scene: Scene, studio: Studio) -> Scene:
    return _inset(scene, studio, studio.uniform(0.17, 0.42))


def photograph(scene: Scene, studio: Studio) -> Scene:
    """As if shot on a wall or a screen: at an angle, among other things, in uneven light."""
    if studio.chance(0.6):
        scene = border(scene, studio)
    room, box = _host(scene, studio, studio.uniform(0.4, 0.9))
    corners = project(box.matrix, UNIT_SQUARE + studio.arrays.uniform(-0.12, 0.12, (4, 2)))
    scene = scene.repainted(scale(scene.pixels, box.width * room.width / scene.width))
    return tone.adjust(tone.light(warp_corners(scene, corners, room), studio), studio)


def collage(scene: Scene, studio: Studio) -> Scene:
    columns, rows = studio.choice([(2, 1), (2, 1), (1, 2), (3, 1), (1, 3), (2, 2), (2, 2), (3, 2), (3, 3)])
    reduction = 1.8 / max(columns, rows, 1.8)
    sheet = Scene.blank(scene.width * columns * reduction, scene.height * rows * reduction, studio.colour())

    def cuts(count: int) -> list[tuple[float, float]]:
        edges = np.cumsum([0, *studio.arrays.uniform(0.6, 1.4, count)])
        return list(itertools.pairwise((edges / edges[-1]).tolist()))

    gap = studio.choice([0, 0, studio.uniform(0.002, 0.02)])
    cells = [
        Box(left + gap, top + gap, right - gap, bottom - gap)
        for top, bottom in cuts(rows)
        for left, right in cuts(columns)
    ]
    studio.shuffle(cells)
    for cell in cells[1:]:
        if studio.chance(0.2):
            cell = cell.place(studio.box(studio.uniform(0.6, 1), studio.uniform(0.6, 1)))
        sheet = sheet.with_pasted(studio.stranger(), cell)
    return sheet.with_pasted(scene, cells[0])


def pile(scene: Scene, studio: Studio) -> Scene:
    """Prints tossed on a table, each a little askew. Their corners may overlap."""
    side = max(scene.width, scene.height) * 1.6
    table = Scene.blank(side, side * studio.uniform(0.7, 1.3), studio.colour())
    if studio.chance(0.4):
        table = table.repainted(resize(studio.stranger().pixels, table.width, table.height))
    prints = [scene, *(studio.stranger() for _ in range(studio.randint(1, 3)))]
    studio.shuffle(prints)
    rim = studio.choice([0, studio.uniform(0.02, 0.06)])
    for picture, quarter in zip(prints, studio.arrays.permutation(UNIT_SQUARE), strict=False):
        length = studio.uniform(0.35, 0.55) * min(table.width, table.height)
        small = picture.repainted(scale(picture.pixels, length / max(picture.width, picture.height)))
        framed = _pad(small, Box(rim, rim, rim, rim), Scene.blank(8, 8, (255, 255, 255)))[0]
        turn = cv2.getRotationMatrix2D((0, 0), studio.uniform(-12, 12), 1)[:, :2]
        corners = (UNIT_SQUARE - 0.5) * (framed.width, framed.height) @ turn.T / (table.width, table.height)
        table = warp_corners(framed, corners + quarter * 0.44 + studio.arrays.uniform(0.22, 0.34, 2), table)
    return table
