"""Chains of edits like those that real copies go through."""

from collections.abc import Mapping, Sequence

from copyhound.edits import layouts, overlays, pages, shape, tone
from copyhound.edits.scene import Edit, Scene, Studio

# Each table gives the relative frequency of its edits.
LIGHT: Mapping[Edit, float] = {
    tone.adjust: 3, tone.grey: 1.5, tone.sharpen: 1, tone.compress: 2, tone.reduce: 2, shape.trim: 3,
    layouts.border: 1.5, layouts.letterbox: 1.5, overlays.signature: 1.5, overlays.watermark: 1,
}  # fmt: skip
TONE: Mapping[Edit, float] = {
    tone.grade: 3, tone.recolour: 3, tone.invert: 3, tone.grey: 1, tone.posterise: 2, tone.blur: 2,
    tone.pixelate: 2, tone.noise: 1.5, tone.speckle: 1.5, tone.light: 1, tone.equalise: 0.5,
    tone.dither: 0.5, tone.sketch: 0.6, tone.solarise: 0.3, tone.emboss: 0.5, tone.glitch: 0.5,
    tone.moire: 0.5,
}  # fmt: skip
OVERLAY: Mapping[Edit, float] = {
    overlays.caption: 3, overlays.sticker: 3, overlays.watermark: 1.5, overlays.scribble: 1,
    overlays.stripes: 2.5, overlays.cover: 2.5, overlays.blend: 2.5, overlays.confetti: 0.7,
    overlays.censor: 0.5,
}  # fmt: skip
SLANT: Mapping[Edit, float] = {
    shape.tilt: 3, shape.rotate: 3.5, shape.shear: 2, shape.perspective: 2, shape.bend: 0.5,
}  # fmt: skip
SHAPE: Mapping[Edit, float] = {
    **SLANT, shape.crop: 3, shape.tight_crop: 2, shape.mirror: 4, shape.turn: 4, shape.stretch: 2,
}  # fmt: skip
MARGIN: Mapping[Edit, float] = {
    layouts.border: 2, layouts.letterbox: 2, layouts.banner: 2, layouts.surround: 3,
}  # fmt: skip
LAYOUT: Mapping[Edit, float] = {
    layouts.banner: 2, layouts.inset: 3, layouts.small_inset: 1.5, layouts.collage: 3,
    layouts.photograph: 1, layouts.pile: 0.7, pages.screenshot: 3.5,
}  # fmt: skip
WARP: Mapping[Edit, float] = {shape.twirl: 2, shape.lens: 1, shape.ripple: 1}
MARK: Mapping[Edit, float] = {overlays.watermark: 3, layouts.banner: 3, overlays.caption: 1}


def pick(table: Mapping[Edit, float], studio: Studio) -> Edit:
    return studio.choices(list(table), list(table.values()))[0]


def draw(studio: Studio, *steps: tuple[Mapping[Edit, float], float]) -> list[Edit]:
    """One edit from each table, each with its own probability."""
    return [pick(table, studio) for table, probability in steps if studio.chance(probability)]


def apply(edits: Sequence[Edit], scene: Scene, studio: Studio) -> Scene:
    for edit in edits:
        scene = edit(scene, studio)
    return scene


def repost(studio: Studio) -> list[Edit]:
    """What happens to a picture that is simply posted again."""
    return draw(studio, (LIGHT, 0.95), (LIGHT, 0.6), (LIGHT, 0.3))


def reframing(studio: Studio) -> list[Edit]:
    """Only cut and turned, so that nothing in it looks edited."""
    return draw(studio, ({shape.crop: 1, shape.tight_crop: 2}, 1), (SHAPE, 0.5))


def remix(studio: Studio) -> list[Edit]:
    """A picture used as material for another."""
    edits = draw(studio, (LIGHT, 0.5), (SHAPE, 0.35), (OVERLAY, 0.3), (LAYOUT, 0.75), (LIGHT, 0.4))
    return edits or [pick(LAYOUT, studio)]


def evasion(studio: Studio) -> list[Edit]:
    """Two to five different edits in any order, meant to defeat a detector."""
    edits: list[Edit] = []
    while not 2 <= len(edits) <= 5:
        steps = ((TONE, 0.7), (TONE, 0.2), (SHAPE, 0.7), (SHAPE, 0.25), (OVERLAY, 0.45), (LAYOUT, 0.25))
        edits = list(dict.fromkeys(draw(studio, *steps, (WARP, 0.08), (LIGHT, 0.4))))
    studio.shuffle(edits)
    return edits
