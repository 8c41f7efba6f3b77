"""What every method is."""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

from copyhound.arrays import Pixels
from copyhound.methods.specimen import Specimen

Role: TypeAlias = Literal["reference", "upload"]

Descriptor: TypeAlias = Mapping[str, NDArray[Any]]
"""Named arrays of numbers. It is empty for a picture that the method does not apply to."""

Descriptors: TypeAlias = Mapping[str, Descriptor]
"""One picture's descriptors in one role, by method name."""

FITTED = Path(__file__).parent / "fitted"
THRESHOLDS = FITTED / "thresholds.json"


@cache
def _thresholds() -> dict[str, float]:
    return dict(json.loads(THRESHOLDS.read_bytes())["thresholds"])


@dataclass(frozen=True)
class Method:
    name: str
    summary: str
    extract: Callable[[Specimen, Role], Descriptor]
    measure: Callable[[Descriptor, Descriptor], float]
    """Takes the reference's descriptor and the upload's, neither of them empty."""
    paper_threshold: float | None = None
    higher_is_closer: bool = False
    revision: int = 1
    """Raise it whenever the same picture would get another descriptor."""
    state: Path | None = None
    """A fitted file that descriptors depend on."""

    @cached_property
    def version(self) -> str:
        if self.state is None:
            return str(self.revision)
        return f"{self.revision}.{zlib.crc32(self.state.read_bytes()):08x}"

    @property
    def threshold(self) -> float:
        """The value that `copyhound methods calibrate` chose."""
        return _thresholds()[self.name]

    def describe(self, picture: Pixels | Specimen, role: Role) -> Descriptor:
        return self.extract(picture if isinstance(picture, Specimen) else Specimen(picture), role)

    def compare(self, reference: Descriptor, upload: Descriptor) -> float | None:
        """The distance or similarity, or None if the method does not apply to one of the pictures."""
        return self.measure(reference, upload) if reference and upload else None

    def closeness(self, value: float) -> float:
        """A value, signed so that higher is closer."""
        return value if self.higher_is_closer else -value

    def accepts(self, value: float | None, threshold: float | None = None) -> bool:
        """Whether this method alone takes the pair for a copy."""
        limit = self.threshold if threshold is None else threshold
        return value is not None and self.closeness(value) >= self.closeness(limit)
