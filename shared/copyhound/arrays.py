"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

# OpenCV, FAISS and ONNX Runtime do not carry element types through, so the names do.
Pixels: TypeAlias = NDArray[Any]
"""uint8: (height, width, 3) in RGB order, or (height, width) for grey."""

Floats: TypeAlias = NDArray[Any]
"""float32 or float64."""

Integers: TypeAlias = NDArray[Any]
"""Any integer type."""

Codes: TypeAlias = NDArray[Any]
"""uint8 (count, bits / 8): packed binary hashes."""

Matrix: TypeAlias = NDArray[Any]
"""float64 (3, 3): a projective map of the plane."""
