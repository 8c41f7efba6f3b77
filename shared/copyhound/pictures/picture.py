"""A decoded picture."""

from dataclasses import dataclass

from copyhound.arrays import Pixels


@dataclass(frozen=True)
class Picture:
    """Upright RGB frames by their number in the file, reduced to a working size."""

    frames: dict[int, Pixels]
    width: int
    """Of the first frame as displayed, before it was reduced."""
    height: int
    format: str
    sampled: bool = False
    """Whether the file has further, different frames that were left out."""

    @classmethod
    def of(cls, pixels: Pixels) -> "Picture":
        return cls({0: pixels}, pixels.shape[1], pixels.shape[0], "pixels")

    @property
    def pixels(self) -> Pixels:
        """The first frame."""
        return next(iter(self.frames.values()))
