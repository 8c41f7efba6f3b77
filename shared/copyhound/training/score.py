"""The recipe for the score: a forest and the fusion, fitted on photos that the networks never saw."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from copyhound.arrays import Floats
from copyhound.training.pairs import Collector, Pair
from copyhound.training.trials import make_trials
from copyhound.verification.forest import Forest
from copyhound.verification.scoring import FILE_NAME, Fusion, Scorer, probability
from copyhound.verification.verify import MEASURE_ABOVE

# Holding these clues to one direction keeps the trees sensible on edits that they never met.
FOR_COPY = (
    "cosine", "gate", "_support", "inliers", "_mean", "_size", "_low", "_median", "_high", "_agreeing",
    "_exact", "_middle", "agreeing_area", "carried_agreement", "blocks_found", "blocks_still", "edge_step",
)  # fmt: skip
AGAINST_COPY = ("_drift", "_drifting", "edge_likeness", "edges_continued", "colour_unexplained", "_shortfall")
LURES = ("same-scene", "shared-mark")
NATURAL_COPY = 0.92
FOLDS = GroupKFold(4)
log = logging.getLogger(__name__)


def as_forest(model: HistGradientBoostingClassifier, names: Sequence[str]) -> Forest:
    trees = [predictor.nodes for (predictor,) in model._predictors]
    sizes = [len(tree) for tree in trees]
    nodes, roots = np.concatenate(trees), np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([nodes["left"], nodes["right"]]) + np.repeat(roots, sizes)[:, None]
    return Forest(
        clues=np.array(names),
        roots=roots,
        inputs=nodes["feature_idx"],
        limits=nodes["num_threshold"],
        children=np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children),
        values=nodes["value"],
        baseline=model._baseline_prediction.squeeze(),
        depth=nodes["depth"].max(),
    )


def _fit_forest(pairs: Sequence[Pair]) -> tuple[Forest, Floats]:
    """The forest, and each pair's log odds from forests that never saw its reference."""
    clues = [pair.clues or {} for pair in pairs]
    names, truth = list(clues[0]), [pair.is_copy for pair in pairs]
    table = np.array([[row[name] for name in names] for row in clues])
    model = HistGradientBoostingClassifier(
        max_iter=400,
        learning_rate=0.04,
        max_depth=5,
        max_features=0.3,
        l2_regularization=3,
        monotonic_cst=[name.endswith(FOR_COPY) - name.endswith(AGAINST_COPY) for name in names],
        early_stopping=False,
        random_state=0,
    )
    groups = [pair.reference for pair in pairs]
    unseen = cross_val_predict(model, table, truth, groups=groups, cv=FOLDS, method="decision_function")
    return as_forest(model.fit(table, truth), names), unseen


def _fit_fusion(pairs: Sequence[Pair], pixel_odds: Floats) -> Fusion:
    """Also logs what each metric adds, as the loss on references left out of the fit."""
    metrics = [pair.metrics or {} for pair in pairs]
    names = list(metrics[0])
    lows, highs = np.nanquantile(
        np.array([list(row.values()) for row in metrics], float), [0.01, 0.99], axis=0
    )
    fusion = Fusion(np.array(names), lows, highs + 1e-9, np.zeros(0), np.zeros(()))
    table = np.array([fusion.inputs(odds, row) for odds, row in zip(pixel_odds, metrics, strict=True)])
    truth, groups = [pair.is_copy for pair in pairs], [pair.reference for pair in pairs]
    model = LogisticRegression(C=0.2)

    def loss(columns: list[int]) -> float:
        chances = cross_val_predict(
            model, table[:, columns], truth, groups=groups, cv=FOLDS, method="predict_proba"
        )
        return float(log_loss(truth, chances))

    log.info("%d aligned pairs, %d copies; log loss of pixels alone %.4f", len(truth), sum(truth), loss([0]))
    for column, name in enumerate(names, 1):
        area = roc_auc_score(truth, table[:, column])
        log.info(
            "%s: alone, area under ROC %.2f; with pixels, loss %.4f",
            name,
            max(area, 1 - area),
            loss([0, column]),
        )
    log.info("all metrics with pixels: loss %.4f", loss(list(range(table.shape[1]))))
    model.fit(table, truth)
    return replace(fusion, weights=model.coef_[0], baseline=model.intercept_[0])


def _without_natural_copies(pairs: Sequence[Pair]) -> list[Pair]:
    """Collections hold crops of their own pictures. Where one shows itself, chance matches prove nothing."""
    by_chance = [pair for pair in pairs if not pair.is_copy and pair.group not in LURES]
    copied = {pair.reference for pair in by_chance if pair.clues and pair.clues["fine_mean"] > NATURAL_COPY}
    return [pair for pair in pairs if pair.is_copy or pair.group in LURES or pair.reference not in copied]


def fit_scorer(pairs: Sequence[Pair]) -> tuple[Scorer, dict[tuple[int, int], float]]:
    """The scorer, and the pixel model's log odds for each (upload, reference) when left out of its fit."""
    inspected = _without_natural_copies([pair for pair in pairs if pair.clues])
    pixels, odds = _fit_forest(inspected)
    measured = [
        row for row, pair in enumerate(inspected) if pair.metrics and probability(odds[row]) >= MEASURE_ABOVE
    ]
    fusion = _fit_fusion([inspected[row] for row in measured], odds[measured])
    unseen = {
        (pair.upload, pair.reference): float(value) for pair, value in zip(inspected, odds, strict=True)
    }
    return Scorer(pixels, fusion), unseen


def train_score(folders: Sequence[Path], second_shots: Sequence[Path], uploads: int, output: Path) -> None:
    pairs = Collector(make_trials(folders, second_shots, seed=0)).collect(uploads)
    fit_scorer(pairs)[0].save(output / FILE_NAME)
