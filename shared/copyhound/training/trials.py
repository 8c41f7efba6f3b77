"""References and uploads whose truth follows from how they were made."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from copyhound.arrays import Pixels
from copyhound.edits import chains, layouts, overlays, pages, shape, tone
from copyhound.edits.scene import Edit, Scene, Studio
from copyhound.errors import CopyhoundError
from copyhound.geometry import UNIT_SQUARE, Box, area_of, inverse, project, resize, scale
from copyhound.pictures import encode_jpeg
from copyhound.training.distinct import distinct
from copyhound.training.photos import load_photos, load_second_shots

COPY_CHAINS = {"repost": chains.repost, "remix": chains.remix, "evasion": chains.evasion}
GROUP_SHARES = {
    "repost": 10, "remix": 15, "evasion": 25, "unrelated": 22, "shared-mark": 11, "same-scene": 17,
}  # fmt: skip
MARKS: Mapping[Edit, float] = {**chains.MARK, overlays.badge: 3, pages.screenshot: 2.5, layouts.surround: 0.5}
LEAST_COPIED = 0.06
"""An upload that keeps less of its reference than this is drawn again."""


@dataclass(frozen=True)
class Trial:
    jpeg: bytes
    group: str
    edits: tuple[str, ...]
    reference: int | None
    """The number of the reference that it copies."""
    lure: int | None = None
    """The reference that a non-copy was made to resemble."""


def _jpeg(pixels: Pixels, studio: Studio) -> bytes:
    return encode_jpeg(pixels, studio.randint(60, 92))


def _reshoot(photo: Pixels, studio: Studio, view: Box) -> Scene:
    """Imitate another shot from nearly the same spot: a turn of the camera, parallax and fresh noise."""
    scene = Scene(photo)
    corners = project(view.matrix, UNIT_SQUARE + studio.arrays.uniform(-0.035, 0.035, (4, 2))).clip(0, 1)
    outward = project(cv2.getPerspectiveTransform(corners.astype(np.float32), UNIT_SQUARE), UNIT_SQUARE)
    scene = shape.warp_corners(scene, outward, scene)
    scene = shape.bend(scene, studio, float(np.exp(studio.uniform(np.log(0.002), np.log(0.02)))))
    grain = studio.arrays.normal(0, studio.uniform(0.5, 4), photo.shape)
    return tone.adjust(Scene((scene.pixels + grain).clip(0, 255).astype(np.uint8)), studio)


def _things_move(scene: Scene, studio: Studio) -> Scene:
    """Between two shots people walk and leaves sway: soft patches show what lay a little way off."""
    pixels = scene.pixels
    for _ in range(studio.randint(2, 6)):
        reach = studio.uniform(0.01, 0.12) * scene.width
        moved = np.roll(scene.pixels, studio.arrays.uniform(-reach, reach, 2).astype(int), axis=(0, 1))
        patch = np.zeros((48, 48), np.float32)
        axes = (studio.uniform(5, 16), studio.uniform(10, 30))
        cv2.ellipse(patch, (studio.arrays.uniform(4, 44, 2).tolist(), axes, studio.uniform(-30, 30)), [1], -1)
        weight = resize(patch, scene.width, scene.height)
        pixels = cv2.blendLinear(moved, pixels, weight, 1 - weight)
    return scene.repainted(pixels)


class Trials:
    """Half of the photos become references, some of them marked; the rest are never registered.

    `second_shots` are pairs of real photographs of one scene. The first of each is registered.
    """

    def __init__(
        self, photos: Sequence[Pixels], second_shots: Sequence[tuple[Pixels, Pixels]], seed: int
    ) -> None:
        if len(photos) < 4:
            raise CopyhoundError(f"a set needs at least 4 distinct photos, and there are {len(photos)}")
        self.seed = seed
        self.strangers = photos[1::2]
        self.references: list[Pixels] = []
        self._lures: dict[str, list[tuple[int, Callable[[Studio], Scene]]]] = {
            "marked": [], "imitated": [], "reshot": [],
        }  # fmt: skip
        studio = Studio(seed, self.strangers)
        for photo in photos[::2]:
            studio.choices([self._add_plain, self._add_marked, self._add_framed], [70, 18, 12])[0](
                photo, studio
            )
        for _ in range(len(photos) // 60):
            self._add_drawings(studio)
        numbers = {id(first): number for number, (first, _) in enumerate(second_shots, len(self.references))}
        self._registered_shots: dict[int | None, int] = {
            numbers[id(first)]: numbers[id(second)] for first, second in second_shots if id(second) in numbers
        }
        for first, second in second_shots:
            self._add(first, "reshot", lambda _, second=second: Scene(second))  # type: ignore[misc]

    def _add(self, pixels: Pixels, kind: str, imitate: Callable[[Studio], Scene]) -> None:
        self._lures[kind].append((len(self.references), imitate))
        self.references.append(pixels)

    def _add_plain(self, photo: Pixels, studio: Studio) -> None:
        self.references.append(photo)

    def _add_marked(self, photo: Pixels, studio: Studio) -> None:
        mark, seed = chains.pick(MARKS, studio), studio.getrandbits(32)

        def marked(pixels: Pixels) -> Scene:
            sized = Scene(resize(pixels, photo.shape[1], photo.shape[0]))
            if mark in (pages.screenshot, layouts.surround):
                # Photographs in the chrome would be real copies, so it gets only smooth colour.
                return mark(sized, Studio(seed, [resize(self.strangers[seed % len(self.strangers)], 4, 4)]))
            return mark(sized, Studio(seed, []))

        self._add(marked(photo).pixels, "marked", lambda other: marked(other.stranger().pixels))

    def _add_framed(self, photo: Pixels, studio: Studio) -> None:
        """Register part of a photo, so that an imitated second shot can show more of the scene."""
        side = studio.uniform(0.72, 0.88)
        view = studio.box(side, side)

        def imitate(other: Studio) -> Scene:
            if other.chance(0.3):
                # Zoomed in, only what has moved tells a second shot from a crop.
                closer = view.place(other.box(*[other.uniform(0.55, 0.98)] * 2))
                return _things_move(_reshoot(photo, other, closer), other)
            shot = view
            while (
                max(
                    view.left - shot.left,
                    view.top - shot.top,
                    shot.right - view.right,
                    shot.bottom - view.bottom,
                )
                < 0.05
            ):
                shot_side = other.uniform(0.7, 0.95)
                shot = other.box(shot_side, shot_side)
            scene = _reshoot(photo, other, shot)
            return chains.apply(chains.draw(other, ({overlays.cover: 1, _things_move: 2}, 0.4)), scene, other)

        self._add(scale(view.cut(photo), 1 / side), "imitated", imitate)

    def _add_drawings(self, studio: Studio) -> None:
        layout = studio.getrandbits(32)

        def page(words: Studio) -> Scene:
            return Scene(pages.text_page(Studio(layout, []), words, 480))

        self._add(page(studio).pixels, "marked", page)
        self._add(pages.logo(studio, 320), "marked", lambda other: Scene(pages.logo(other, 320)))

    def upload(self, number: int, group: str | None = None) -> Trial:
        """Any upload can be made on its own, in any process."""
        studio = Studio(self.seed << 32 | number, self.strangers)
        group = group or studio.choices(list(GROUP_SHARES), list(GROUP_SHARES.values()))[0]
        if chain := (COPY_CHAINS | {"reframing": chains.reframing}).get(group):
            return self._copy(group, chain, studio)
        any_chain = studio.choice(list(COPY_CHAINS.values()))
        real = self._lures["reshot"] and studio.chance(0.6)
        lures = self._lures["marked" if group == "shared-mark" else "reshot" if real else "imitated"]
        if group == "unrelated" or not lures:
            group, lure, scene, edits = "unrelated", None, studio.stranger(), any_chain(studio)
        else:
            lure, imitate = studio.choice(lures)
            scene, edits = (
                imitate(studio),
                any_chain(studio) if studio.chance(0.3) else chains.repost(studio)[:2],
            )
        return Trial(
            _jpeg(chains.apply(edits, scene, studio).pixels, studio), group, _names(edits), None, lure
        )

    def twin(self, trial: Trial) -> int | None:
        """The reference that a second shot does copy, where that shot is registered as well."""
        return self._registered_shots.get(trial.lure)

    def _copy(self, group: str, chain: Callable[[Studio], list[Edit]], studio: Studio) -> Trial:
        # Scenes that were shot twice are copied often, or their look alone would say "not a copy".
        reshot = self._lures["reshot"] and studio.chance(0.12)
        reference = (
            studio.choice(self._lures["reshot"])[0] if reshot else studio.randrange(len(self.references))
        )
        pixels = self.references[reference]
        while True:
            edits = chain(studio)
            enlarged = scale(pixels, max(studio.uniform(300, 520) / max(pixels.shape), 1))
            scene = chains.apply(edits, Scene.of(enlarged, reference), studio)
            kept = [
                area_of(project(inverse(placement.matrix), placement.outline))
                for placement in scene.placements
                if placement.source == reference
            ]
            if max(kept, default=0) >= LEAST_COPIED:
                return Trial(_jpeg(scene.pixels, studio), group, _names(edits), reference)


def _names(edits: Sequence[Edit]) -> tuple[str, ...]:
    return tuple(edit.__name__ for edit in edits)


def make_trials(
    folders: Sequence[Path], second_shots: Sequence[Path], seed: int, most: int | None = None
) -> Trials:
    photos = [photo for folder in folders for photo in load_photos(folder, 640, most)]
    random.Random(seed).shuffle(photos)
    return Trials(
        distinct(photos), [pair for folder in second_shots for pair in load_second_shots(folder)], seed
    )
