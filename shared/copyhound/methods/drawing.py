"""Pictures of what a method sees in a reference and in an upload."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from copyhound.arrays import Pixels
from copyhound.methods import gabor_kmeans, histogram, signature, visual_words
from copyhound.methods.clusters import nearest
from copyhound.methods.method import Descriptor, Role
from copyhound.methods.registry import method_named
from copyhound.methods.specimen import Specimen, segments


@dataclass(frozen=True)
class _Side:
    specimen: Specimen
    descriptor: Descriptor
    reference: Descriptor
    """The reference's descriptor, which the Gabor method needs for both sides."""


def _show(axes: Axes, pixels: Pixels, specimen: Specimen, title: str, colours: str | None = None) -> None:
    height, width = specimen.grey.shape
    axes.imshow(pixels, colours, extent=(0, 1, 1, 0), aspect=height / width, interpolation="nearest")
    axes.set(title=title, xticks=[], yticks=[])


def _histograms(side: _Side, axes: Sequence[Axes]) -> None:
    planes = side.descriptor["shares"].reshape(3, histogram.BINS)
    for plane, colour in zip(planes, ("red", "green", "blue"), strict=True):
        axes[0].stairs(plane, color=colour, fill=True, alpha=0.4)
        axes[1].stairs(plane.cumsum() * 3, color=colour, baseline=None)
    axes[0].set(title="histograms", xlabel="bin")
    axes[1].set(title="cumulative", xlabel="bin")


def _departures(side: _Side, axes: Sequence[Axes]) -> None:
    departures = side.descriptor["departures"]
    rows, columns = departures.shape
    _show(axes[0], side.specimen.pixels, side.specimen, "segments")
    for number, box in enumerate(segments(columns, rows), 1):
        axes[0].add_patch(Rectangle((box.left, box.top), box.width, box.height, fill=False, color="yellow"))
        axes[0].text(box.left + 0.01, box.top + 0.01, str(number), color="yellow", va="top")
    axes[1].bar(np.arange(departures.size) + 1, departures.ravel())
    axes[1].set(title="distance from the whole", xlabel="segment")


def _logarithms(side: _Side, axes: Sequence[Axes]) -> None:
    logarithms = side.descriptor["logarithms"]
    axes[0].plot(np.diagonal(logarithms, axis1=1, axis2=2).T, "o-")
    axes[0].set(title="diagonal of each log covariance", xlabel="feature")
    axes[1].imshow(logarithms.mean(axis=0) * (1 - np.eye(logarithms.shape[1])), "RdBu_r", vmin=-0.3, vmax=0.3)
    axes[1].set(title="off the diagonal, from -0.3 to 0.3")


def _segments(side: _Side, axes: Sequence[Axes]) -> None:
    features = gabor_kmeans.pixel_features(side.specimen)
    centroids, labels = gabor_kmeans.cluster_like(features, side.reference["centroids"])
    grid = round(len(labels) ** 0.5)
    _show(axes[0], labels.reshape(grid, grid), side.specimen, f"{len(centroids)} segments", "viridis")
    axes[1].imshow(centroids, "RdBu_r", vmin=-3, vmax=3, aspect="auto")
    axes[1].set(title="centroids", xlabel="x, y, R, G, B, 24 Gabor filters", ylabel="segment")


def _clusters(side: _Side, axes: Sequence[Axes]) -> None:
    colour, texture = side.descriptor["colour"], side.descriptor["texture"]
    luv = signature.luv(side.specimen)
    palette = cv2.cvtColor(colour[None, :, :3].copy(), cv2.COLOR_Luv2RGB)[0].clip(0, 1)
    painted = palette[nearest(luv.reshape(-1, 3), colour[:, :3])].reshape(luv.shape)
    _show(axes[0], painted, side.specimen, f"{len(colour)} colour clusters")
    axes[1].scatter(texture[:, 0], texture[:, 1], texture[:, 3] * 2000, alpha=0.5)
    axes[1].set(title=f"{len(texture)} texture clusters, by probability", xlabel="LH", ylabel="HL")
    axes[1].margins(0.2)


def _keypoints(side: _Side, axes: Axes) -> None:
    picture, (points, _) = side.specimen.sift_picture, side.specimen.sift
    _show(axes, picture, side.specimen, f"{len(points)} SIFT keypoints", "gray")
    across, down = ((np.array([point.pt for point in points]) + 0.5) / picture.shape[::-1]).T
    axes.scatter(across, down, [3 * point.size**2 for point in points], color="none", edgecolors="orange")


def _dictionary(side: _Side, axes: Sequence[Axes]) -> None:
    _keypoints(side, axes[0])
    axes[1].imshow(side.descriptor["atoms"], aspect="auto")
    axes[1].set(title="dictionary", xlabel="SIFT dimension", ylabel="atom")


def _words(side: _Side, axes: Sequence[Axes]) -> None:
    _keypoints(side, axes[0])
    axes[1].stairs(visual_words.word_histogram(side.descriptor))
    axes[1].set(title="weighted words", xlabel="word")


_BY_FIRST_ARRAY: dict[str, Callable[[_Side, Sequence[Axes]], None]] = {
    "shares": _histograms,
    "departures": _departures,
    "logarithms": _logarithms,
    "centroids": _segments,
    "features": _segments,
    "colour": _clusters,
    "atoms": _dictionary,
    "words": _words,
}


def draw(name: str, reference: Pixels, upload: Pixels) -> bytes:
    """A PNG with one row for each picture."""
    method = method_named(name)
    specimens: dict[Role, Specimen] = {"reference": Specimen(reference), "upload": Specimen(upload)}
    described = {role: method.describe(specimen, role) for role, specimen in specimens.items()}
    figure = Figure((12, 6.5), layout="constrained")
    for axes, (role, specimen) in zip(figure.subplots(2, 3), specimens.items(), strict=True):
        _show(axes[0], specimen.pixels, specimen, role)
        if descriptor := described[role]:
            side = _Side(specimen, descriptor, described["reference"])
            _BY_FIRST_ARRAY[next(iter(descriptor))](side, axes[1:])
        else:
            axes[1].set_title("too few keypoints")
            axes[1].axis("off")
            axes[2].axis("off")
    value = method.compare(described["reference"], described["upload"])
    outcome = "does not apply" if value is None else f"{value:.3g} (threshold {method.threshold:.3g})"
    figure.suptitle(f"{name}: {outcome}")
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()
