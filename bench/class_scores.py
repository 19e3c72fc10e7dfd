"""scikit-learn's and SciPy's scores, under the names that packtrain gives them."""

from typing import Any

import numpy as np
from scipy import special, stats
from sklearn import metrics

SINGLE_LABEL = "single_label_classification"
MULTI_LABEL = "multi_label_classification"
REGRESSION = "regression"


def from_logits(problem_type: str, logits: Any) -> Any:
    """Probabilities [rows, classes], or the predicted values [rows] in regression."""
    logits = np.asarray(logits, dtype=np.float64)
    if problem_type == REGRESSION:
        return logits[:, 0]
    return special.expit(logits) if problem_type == MULTI_LABEL else special.softmax(logits, axis=1)


def single_label(gold: Any, probabilities: Any) -> dict[str, float]:
    found = probabilities.argmax(axis=1)
    binary = probabilities.shape[1] == 2
    one_hot = np.eye(probabilities.shape[1])[gold]
    ranked = slice(1 if binary else 0, None)  # each class against the rest
    return {
        "accuracy": metrics.accuracy_score(gold, found),
        "f1": metrics.f1_score(gold, found, average="binary" if binary else "macro"),
        "matthews_correlation": metrics.matthews_corrcoef(gold, found),
        "roc_auc": metrics.roc_auc_score(one_hot[:, ranked], probabilities[:, ranked]),
    }


def multi_label(gold: Any, probabilities: Any) -> dict[str, float]:
    found = probabilities > 0.5
    return {
        "accuracy": metrics.accuracy_score(gold, found),
        "f1": metrics.f1_score(gold, found, average="micro"),
        "roc_auc": metrics.roc_auc_score(gold, probabilities),
    }


def regression(gold: Any, found: Any) -> dict[str, float]:
    return {
        "mse": metrics.mean_squared_error(gold, found),
        "pearson": stats.pearsonr(gold, found).statistic,
        "spearmanr": stats.spearmanr(gold, found).statistic,
    }


def compute(problem_type: str, gold: Any, predicted: Any) -> dict[str, float]:
    """`gold` holds class indices, rows of 0 and 1, or values; `predicted` is as `from_logits`."""
    scorer = {SINGLE_LABEL: single_label, MULTI_LABEL: multi_label, REGRESSION: regression}
    scores = scorer[problem_type](np.asarray(gold), np.asarray(predicted))
    return {name: float(value) for name, value in scores.items()}
