"""The protocol of the CNN paper: name the photo behind each of its 44 forms, and five unseen edits."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from copyhound.arrays import Floats, Integers, Pixels
from copyhound.evaluation.contenders import PIPELINE, own_is_nearest, registered
from copyhound.evaluation.report import Report, percent
from copyhound.findings import REVIEW_SCORE, VIOLATION_SCORE
from copyhound.methods.forms import FORMS, NAMED_IN_PAPER, OURS, REVISION, UNSEEN, Edit, forms_of

if TYPE_CHECKING:
    from copyhound.training.classifier import Fit, Split

EVERY_EDIT = FORMS | UNSEEN
RATES = (0.005, 0.01, 0.1, 0.5, 1.0)
PAPER_RATE = 1.0
SMALL_SETS = {
    "originals": ["original"],
    "originals and 45°": ["original", "rotate 45°"],
    "originals, 45° and 90°": ["original", "rotate 45°", "rotate 90°"],
}
log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    """Both are bool (photos, every edit)."""

    right: Integers
    tested: Integers
    """False for the forms that were trained or validated on."""

    def accuracy(self, *groups: Sequence[str]) -> str | None:
        counted = self.tested & np.isin(list(EVERY_EDIT), [name for group in groups for name in group])
        return percent(self.right[counted].mean()) if counted.any() else None

    def summary(self) -> list[object]:
        groups = (FORMS, NAMED_IN_PAPER, OURS, UNSEEN, EVERY_EDIT)
        flawless = int(self.right[:10, : len(FORMS)].all(axis=0).sum())
        return [*(self.accuracy(list(group)) for group in groups), flawless]


SUMMARY = ["44 forms", "paper's 19", "our 24", "5 unseen", "all 49", "forms right for all of the first 10"]


def every_form(photo: Pixels) -> list[Pixels]:
    return forms_of(photo, EVERY_EDIT)


def contact_sheet(photo: Pixels) -> Figure:
    figure = Figure((14, 11.5), layout="constrained")
    for axes, name, pixels in zip(figure.subplots(7, 7).flat, EVERY_EDIT, every_form(photo), strict=True):
        axes.imshow(pixels)
        colour = "tab:blue" if name in NAMED_IN_PAPER else "tab:red" if name in UNSEEN else "black"
        axes.set_title(name, color=colour, fontsize=10)
        axes.set(xticks=[], yticks=[])
    figure.suptitle("Blue: named in the paper. Black: ours. Red: never trained on.")
    return figure


def _feature_reader(backbone: str, folder: Path) -> Callable[[Pixels, dict[str, Edit]], Floats]:
    """Features are kept in the folder, so that a second run starts where the first one stopped."""
    from copyhound.training.backbone import Backbone

    network = cache(lambda: Backbone(backbone))
    folder.mkdir(exist_ok=True)

    def read(photo: Pixels, edits: dict[str, Edit]) -> Floats:
        key = hashlib.sha256(repr((backbone, REVISION, list(edits), photo.shape)).encode() + photo.tobytes())
        path = folder / f"{key.hexdigest()[:32]}.npy"
        if not path.exists():
            np.save(partial := path.with_suffix(".part.npy"), network().features(forms_of(photo, edits)))
            partial.replace(path)
        return np.asarray(np.load(path))

    return read


def _train(features: Floats, split: "Split", rate: float) -> tuple["Fit", Outcome]:
    from copyhound.training.classifier import fit_head, named_rightly

    fit = fit_head(features, split, rate)
    tested = np.ones(features.shape[:2], bool)
    np.put_along_axis(tested, np.hstack([split.train, split.validate]), False, axis=1)
    return fit, Outcome(named_rightly(fit.head, features), tested)


def _classifiers(
    photos: Sequence[Pixels], strangers: Sequence[Pixels], backbones: Sequence[str], report: Report
) -> dict[str, Outcome]:
    """Every backbone on all forms; the first also at each learning rate, and on each smaller set."""
    from copyhound.training.classifier import Split

    rows, outcomes, at_random = [], {}, Split.at_random(len(photos))
    for backbone in backbones:
        log.info("describing %d forms with %s", len(photos) * len(EVERY_EDIT), backbone)
        read = _feature_reader(backbone, report.folder / "features")
        features = np.stack([read(photo, EVERY_EDIT) for photo in photos])
        unregistered = [read(photo, {"original": np.copy}) for photo in strangers]
        trials = [("all forms", at_random, PAPER_RATE)]
        if backbone == backbones[0]:
            trials += [
                (name, Split.training_on(len(photos), forms), PAPER_RATE)
                for name, forms in SMALL_SETS.items()
            ]
            trials += [("all forms", at_random, rate) for rate in RATES if rate != PAPER_RATE]
        for name, split, rate in trials:
            log.info("training %s on %s at rate %s", backbone, name, rate)
            fit, outcome = _train(features, split, rate)
            accepted = sum(fit.head.values(stranger).max() >= fit.head.threshold for stranger in unregistered)
            rows.append(
                [backbone, name, rate, fit.steps, *outcome.summary(), f"{accepted} of {len(strangers)}"]
            )
            if backbone == backbones[0] and rate == PAPER_RATE:
                outcomes[f"cnn on {name}"] = outcome
    header = ["backbone", "trained on", "rate", "steps", *SUMMARY, "strangers accepted"]
    report.table("The classifier: accuracy on the forms that it was not trained on", header, rows)
    return outcomes


def _as_it_is(photo: Pixels) -> list[Pixels]:
    return [photo]


def _default_pipeline(
    photos: Sequence[Pixels], strangers: Sequence[Pixels], jobs: int, report: Report
) -> dict[str, Outcome]:
    log.info("scanning %d forms", len(photos) * len(EVERY_EDIT))
    with registered(photos) as pipeline:
        scores = pipeline.scores(photos, every_form, jobs)
        of_strangers = pipeline.scores(strangers, _as_it_is, jobs)
    first = own_is_nearest(scores)
    rows, outcomes = [], []
    for rule, limit in (
        ("any score", 0),
        ("`review` or above", REVIEW_SCORE),
        ("`violation`", VIOLATION_SCORE),
    ):
        outcomes.append(Outcome(first & (scores.max(axis=2) >= limit), np.ones_like(first)))
        named = (scores >= limit) & (scores > 0)
        wrong = int(named.sum() - np.trace(named, axis1=0, axis2=2).sum())
        accepted = sum(0 < stranger.max() >= limit for stranger in of_strangers)
        rows.append([rule, *outcomes[-1].summary(), wrong, f"{accepted} of {len(strangers)}"])
    header = ["own photo first, with", *SUMMARY, "other photos named", "strangers accepted"]
    report.table("The default pipeline, with no training on these photos", header, rows)
    return {PIPELINE: outcomes[0], "and as a violation": outcomes[-1]}


def _draw(outcomes: dict[str, Outcome]) -> Figure:
    figure = Figure((14, 5), layout="constrained")
    axes = figure.subplots()
    for (name, outcome), marker in zip(outcomes.items(), "osv^x+", strict=False):
        shares = np.array([outcome.accuracy([edit]) for edit in EVERY_EDIT], float)
        axes.plot(list(EVERY_EDIT), shares, marker, label=name, fillstyle="none")
    axes.tick_params(axis="x", labelrotation=90)
    axes.set(ylabel="named rightly, %")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=6)
    return figure


def run(
    photos: Sequence[Pixels],
    strangers: Sequence[Pixels],
    backbones: Sequence[str],
    folder: Path,
    *,
    with_pipeline: bool = True,
    jobs: int = 1,
) -> Report:
    """Strangers are photos that are not registered. With no backbones, PyTorch is not needed."""
    report = Report(folder, "The 44-form protocol")
    report.text(f"{len(photos)} photos. Accuracy is the percentage of forms whose own photo comes first.")
    report.plot("contact-sheet", contact_sheet(photos[0]))
    outcomes = _classifiers(photos, strangers, backbones, report) if backbones else {}
    if with_pipeline:
        outcomes |= _default_pipeline(photos, strangers, jobs, report)
    if outcomes:
        for title, group in (("the paper's 19", NAMED_IN_PAPER), ("our 24", OURS), ("the 5 unseen", UNSEEN)):
            rows = [[edit, *(outcome.accuracy([edit]) for outcome in outcomes.values())] for edit in group]
            report.table(f"Accuracy by edit: {title}", ["edit", *outcomes], rows)
        report.plot("by-edit", _draw(outcomes))
    return report
