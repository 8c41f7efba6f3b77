"""Every method that needs no training on the catalogue. A new one takes one line here."""

from collections.abc import Mapping
from types import MappingProxyType

from copyhound.arrays import Pixels
from copyhound.errors import CopyhoundError
from copyhound.methods import (
    covariance,
    gabor_kmeans,
    histogram,
    segmented_histogram,
    signature,
    sparse,
    visual_words,
)
from copyhound.methods.method import Descriptors, Method, Role
from copyhound.methods.specimen import Specimen


def _by_name(*methods: Method) -> Mapping[str, Method]:
    return MappingProxyType({method.name: method for method in methods})


METHODS = _by_name(
    histogram.HISTOGRAM,
    segmented_histogram.SEGMENTED_HISTOGRAM,
    covariance.COVARIANCE,
    gabor_kmeans.GABOR_KMEANS,
    signature.SIGNATURE,
    sparse.SPARSE,
    visual_words.VISUAL_WORDS,
)
"""The default forms, which the pipeline runs."""

VARIANTS = _by_name(
    histogram.HISTOGRAM_KL,
    segmented_histogram.SEGMENTED_HISTOGRAM_KL,
    segmented_histogram.SEGMENTED_HISTOGRAM_4,
    segmented_histogram.SEGMENTED_HISTOGRAM_12,
    segmented_histogram.SEGMENTED_HISTOGRAM_24,
    covariance.COVARIANCE_12,
    covariance.SEGMENTED_COVARIANCE,
    gabor_kmeans.GABOR_KMEANS_5,
    gabor_kmeans.GABOR_KMEANS_LOG,
    sparse.SPARSE_ONLINE,
)
"""The forms that run on request."""

EVERY_FORM = _by_name(*METHODS.values(), *VARIANTS.values())


def method_named(name: str) -> Method:
    if name not in EVERY_FORM:
        raise CopyhoundError(f"{name!r} is not one of these methods: {', '.join(EVERY_FORM)}")
    return EVERY_FORM[name]


def describe_all(pixels: Pixels, role: Role, known: Descriptors = MappingProxyType({})) -> Descriptors:
    """A descriptor for each default method. Those in `known`, made in the same role, are kept."""
    specimen = Specimen(pixels)
    return {
        name: known[name] if name in known else method.describe(specimen, role)
        for name, method in METHODS.items()
    }


def compare_all(reference: Descriptors, upload: Descriptors) -> dict[str, float | None]:
    """Each default method's value, or None where it does not apply."""
    return {name: method.compare(reference[name], upload[name]) for name, method in METHODS.items()}
