"""Clues from aligned pixels: how much agrees, at which scales, and where."""

import numpy as np

from copyhound.fingerprint.inference import embed
from copyhound.fingerprint.regions import pasted_pictures
from copyhound.fingerprint.shapes import FINGERPRINT_SIDE, GRID, cell_centres
from copyhound.geometry import project, resize
from copyhound.verification.alignment import find_shifts
from copyhound.verification.bands import BANDS, BLOCKS, SIDE, Band, compare_bands
from copyhound.verification.flow import flow_clues
from copyhound.verification.overlap import Overlap

CENTRES = cell_centres(BLOCKS)
MIDDLE = (np.abs(CENTRES - 0.5).max(axis=1) < 0.26).astype(np.float32)
AGREES = 0.7


def _band_clues(band: Band) -> dict[str, float]:
    order = np.argsort(band.correlation)
    shares = np.cumsum(band.weight[order] + 1e-6)
    low, median, high = band.correlation[order][
        np.searchsorted(shares, shares[-1] * np.array([0.15, 0.5, 0.85]))
    ]
    return {
        "mean": band.mean(band.correlation),
        "size": band.mean(np.abs(band.correlation)),
        "low": float(low),
        "median": float(median),
        "high": float(high),
        "agreeing": band.mean(band.correlation > AGREES),
        "exact": band.mean(band.correlation > 0.93),
        "middle": band.mean(band.correlation, MIDDLE),
        "textured": float(band.weight.mean()),
        "contrast": band.mean(band.contrast_change),
    }


def _mark_clues(band: Band) -> dict[str, float]:
    """A shared watermark or caption agrees only on crisp graphics."""
    agreeing = band.correlation > AGREES
    contrast = np.log(band.held + 1)
    return {
        "agreeing_area": float(band.weight @ agreeing) / BLOCKS**2,
        "agreeing_contrast": band.mean(contrast, agreeing) - band.mean(contrast, ~agreeing),
        "plain_area": float(band.inside @ (band.held < 0.6)) / BLOCKS**2,
        "added_texture": float(band.inside @ ((band.held < 1) & (band.shown > 4))) / BLOCKS**2,
    }


def _change_clues(overlap: Overlap, band: Band) -> dict[str, float]:
    """What replaced the parts that disagree? A sticker is foreign; what moved in a scene is of its kind."""
    held, shown = (cut.reshape(-1, 3).astype(np.float32) for cut in overlap.cut(BLOCKS, BLOCKS))
    changed = (band.correlation < 0.4).astype(np.float32)
    inputs, trust = np.column_stack([held, np.ones(len(held))]), (band.inside * (1.02 - changed))[:, None]
    expected = inputs @ np.linalg.lstsq(inputs * trust, shown * trust, rcond=None)[0]
    distances = np.abs(shown[:, None] - expected[::2]).sum(axis=2)
    contrast = band.contrast_change
    return {
        "changed_area": band.mean(changed),
        "changed_foreign": band.mean(distances.min(axis=1), changed) / float(expected.std(axis=0).mean() + 2),
        "changed_contrast": band.mean(np.abs(contrast - band.mean(contrast, 1 - changed)), changed),
        "kept_mean": band.mean(band.correlation, 1 - changed),
    }


def _carried_clues(overlap: Overlap, band: Band) -> dict[str, float]:
    """If the reference is itself a page or a frame around pictures, a copy has those pictures too."""
    overall, centres = band.mean(band.correlation), project(overlap.box.matrix, CENTRES)
    carried, pasted = [], pasted_pictures(overlap.reference) if overall > 0.15 else []
    for box in pasted:
        within = np.minimum(centres - box[:2], box[2:] - centres).min(axis=1) > 0.02
        if band.weight @ within > 3:
            carried.append((band.mean(band.correlation, within), box.area))
    agreement, area = min(carried, default=(overall, 0.0))
    return {
        "carried_agreement": agreement,
        "carried_area": area,
        "carried_shortfall": overall - agreement,
        # If only a label on the reference matches, the rest of the reference lies outside the overlap.
        "carried_alone": max((box.overlap(overlap.box) for box in pasted), default=0.0),
        "off_centre": float(np.abs(overlap.outline.mean(axis=0) - 0.5).max()),
    }


def _parallax_clues(overlap: Overlap) -> dict[str, float]:
    """No one map fits a second photograph everywhere: its blocks match best a little off their place."""
    shifts = find_shifts(overlap.in_grey, 224, 24, 4)
    sure = shifts.correlations > 0.55
    drift = np.linalg.norm(shifts.found - shifts.centres, axis=1)[sure] * 224
    searched = shifts.searched + 2
    return {
        "blocks_found": len(drift) / searched,
        "blocks_still": np.count_nonzero(drift < 0.35) / searched,
        "blocks_drifting": np.count_nonzero(drift > 1) / (len(drift) + 2),
        "median_drift": float(np.median(drift)) if len(drift) else 4.0,
        "high_drift": float(np.quantile(drift, 0.8)) if len(drift) else 4.0,
    }


def _learned_clues(overlap: Overlap) -> dict[str, float]:
    """The network's view of the two cuts. It has learned to ignore captions, marks and filters."""
    cuts = overlap.cut(FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    mask = overlap.mask(FINGERPRINT_SIDE, FINGERPRINT_SIDE)
    fingerprints, cells = embed([cut * mask[..., None] for cut in cuts])
    inside = resize(mask * 255, GRID, GRID).ravel()
    cosines = (cells[0] * cells[1]).sum(axis=1)[inside >= inside.max() / 2]
    low, median, high = np.quantile(cosines, [0.15, 0.5, 0.85]).tolist()
    return {
        "aligned_cosine": float(fingerprints[0] @ fingerprints[1]),
        "aligned_cells_low": low,
        "aligned_cells_median": median,
        "aligned_cells_high": high,
    }


def _colour_clues(overlap: Overlap) -> dict[str, float]:
    inside = overlap.mask(32, 32) > 0
    held, shown = (cut[inside].astype(np.float32) for cut in overlap.cut(32, 32))
    # Whatever the filter, a copy's colours are nearly a linear function of the reference's.
    inputs = np.column_stack([held, np.ones(len(held))])
    residual = shown - inputs @ np.linalg.lstsq(inputs, shown, rcond=None)[0]
    _, counts = np.unique(held.astype(np.int32) // 16 @ (256, 16, 1), return_counts=True)
    return {
        "commonest_colours": float(np.sort(counts)[-3:].sum() / max(len(held), 1)),
        "colour_change": float(np.median(np.abs(shown - held).max(axis=1))),
        "colour_unexplained": float(
            np.median(np.abs(residual).mean(axis=1)) / (shown.std(axis=0).mean() + 2)
        ),
    }


def agreement_clues(overlap: Overlap, allow_warp: bool) -> dict[str, float]:
    cuts, mask = overlap.in_grey.cut(SIDE, SIDE), overlap.mask(SIDE, SIDE)
    bands = compare_bands(cuts, mask)
    clues = {
        f"{name}_{clue}": value
        for name, band in zip(BANDS, bands, strict=True)
        for clue, value in _band_clues(band).items()
    }
    return (
        clues
        | _mark_clues(bands[1])
        | _change_clues(overlap, bands[1])
        | _carried_clues(overlap, bands[1])
        | _parallax_clues(overlap)
        | flow_clues(cuts, mask, bands, allow_warp)
        | _learned_clues(overlap)
        | _colour_clues(overlap)
    )
