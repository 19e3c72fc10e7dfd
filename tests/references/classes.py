"""Writes tests/fixtures/metric/classes.json: scikit-learn's and SciPy's scores for seeded cases."""

import json
import math
import random
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from scipy.stats import pearsonr, spearmanr
from sklearn import metrics

OUTPUT = Path(__file__).resolve().parents[1] / "fixtures/metric/classes.json"
COUNTS = (1, 2, 7, 40)
AVERAGES = ("micro", "macro", "weighted")

Case = dict[str, Any]


def number(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.13g}")


def retrievals(gold: Any, predicted: Any, averages: tuple[str, ...]) -> Case:
    """Precision, recall and F1 under each average."""
    score = metrics.precision_recall_fscore_support
    return {
        average: [number(value) for value in score(gold, predicted, average=average)[:3]]
        for average in averages
    }


def single_case(classes: int, gold: list[int], predicted: list[int]) -> Case:
    return {
        "classes": classes,
        "gold": gold,
        "predicted": predicted,
        "accuracy": number(metrics.accuracy_score(gold, predicted)),
        "matthews": number(metrics.matthews_corrcoef(gold, predicted)),
        "kappa": number(
            metrics.cohen_kappa_score(gold, predicted, labels=range(classes), weights="quadratic")
        ),
        **retrievals(gold, predicted, (*AVERAGES, "binary") if classes == 2 else AVERAGES),
    }


def single_cases(count: int, draw: random.Random) -> list[Case]:
    cases = []
    for classes, used in ((2, 2), (2, 1), (3, 3), (9, 5)):
        gold = draw.choices(draw.sample(range(classes), used), k=count)
        noisy = [draw.randrange(classes) if draw.random() < 0.4 else item for item in gold]
        opposite = [classes - 1 - item for item in gold]
        cases += [single_case(classes, gold, guess) for guess in (noisy, opposite, [0] * count)]
    return cases


def roc_auc(gold: Any, scores: Any) -> float | None:
    """The macro average over the classes that have an area."""
    kept = gold.min(axis=0) != gold.max(axis=0)
    return number(metrics.roc_auc_score(gold[:, kept], scores[:, kept])) if kept.any() else None


def map_at(k: int, gold: Any, scores: Any) -> float | None:
    """By the definition of Kaggle's competitions, as scikit-learn has no cut-off for it."""
    values = []
    for truth, row in zip(gold, scores, strict=True):
        hits = truth[np.argsort(-row, kind="stable")[:k]]
        precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
        values.append(precisions @ hits / max(min(truth.sum(), k), 1))
    return number(np.mean(values))


def log_losses(gold: Any, scores: Any) -> Case:
    """Of the logits 20 x scores, some so sure that they are clipped."""
    columns = zip(gold.T, expit(20 * scores.T), strict=True)
    return {
        "binary_log_loss": number(np.mean([metrics.log_loss(*c, labels=(0, 1)) for c in columns])),
        "log_loss": number(
            metrics.log_loss(gold.argmax(1), softmax(20 * scores, 1), labels=range(gold.shape[1]))
        ),
    }


def set_case(count: int, rates: list[float], digits: int, draw: random.Random) -> Case:
    """Few digits make ties, and -1 makes every score 0."""
    gold = np.array([[int(draw.random() < rate) for rate in rates] for _ in range(count)])
    scores = np.array([[round(draw.gauss(cell, 0.7), digits) for cell in row] for row in gold])
    predicted = (scores > 0.5).astype(int)
    return {
        "classes": len(rates),
        "gold": gold.ravel().tolist(),
        "predicted": predicted.ravel().tolist(),
        "scores": scores.ravel().tolist(),
        "accuracy": number(metrics.accuracy_score(gold, predicted)),
        "roc_auc": roc_auc(gold, scores),
        "map": [map_at(k, gold, scores) for k in (1, 2, 3)],
        **log_losses(gold, scores),
        **retrievals(gold, predicted, AVERAGES),
    }


def value_case(gold: list[float], predicted: list[float]) -> Case:
    is_pairable = len(gold) > 1
    return {
        "gold": gold,
        "predicted": predicted,
        "mse": number(metrics.mean_squared_error(gold, predicted)),
        "rmse": number(metrics.root_mean_squared_error(gold, predicted)),
        "pearson": number(pearsonr(gold, predicted)[0]) if is_pairable else None,
        "spearman": number(spearmanr(gold, predicted)[0]) if is_pairable else None,
    }


def value_cases(count: int, draw: random.Random) -> list[Case]:
    cases = []
    for digits, offset in ((0, 0), (3, 0), (2, 10**6)):
        gold = [round(offset + draw.uniform(0, 5), digits) for _ in range(count)]
        cases.append(value_case(gold, [round(draw.gauss(item, 1), digits) for item in gold]))
    constant = [0.1] * count
    opposite = [-item for item in gold]
    return [
        *cases,
        value_case(gold, constant),
        value_case(constant, gold),
        value_case(gold, opposite),
    ]


def main() -> None:
    # The cases are chosen to be degenerate, which is what the packages warn of.
    warnings.simplefilter("ignore")
    draw = random.Random(0)
    groups = {
        "single": [case for count in COUNTS for case in single_cases(count, draw)],
        "sets": [
            set_case(count, rates, digits, draw)
            for count in COUNTS
            for rates in ([0.5, 0.3], [0, 0.2, 0.6, 1.0], [0.0, 0.0])
            for digits in (-1, 0, 2)
        ],
        "values": [case for count in COUNTS for case in value_cases(count, draw)],
    }
    parts = (
        f'"{name}": [\n' + ",\n".join(json.dumps(c, separators=(",", ":")) for c in cases) + "\n]"
        for name, cases in groups.items()
    )
    OUTPUT.write_text("{" + ",\n".join(parts) + "}\n")


if __name__ == "__main__":
    main()
