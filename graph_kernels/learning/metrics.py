"""How good predictions are. The definitions are scikit-learn's, and OGB's for ranking links."""

import re
from collections.abc import Callable, Mapping

import numpy as np

from graph_kernels.errors import CodedError, quoted

Metric = Callable[[np.ndarray, np.ndarray], float]

_HITS = re.compile(r"hits@([1-9]\d{0,8})")
_SMALLER_IS_BETTER = ("loss", "rmse", "mae")
_SYNONYMS = {
    "acc": "accuracy",
    "f1": "macro_f1",
    "roc_auc": "auc",
    "rocauc": "auc",
    "average_precision": "ap",
}


def _accuracy(scores: np.ndarray, truth: np.ndarray) -> float:
    return float((scores.argmax(axis=1) == truth).mean())


def _macro_f1(scores: np.ndarray, truth: np.ndarray) -> float:
    predicted = scores.argmax(axis=1)
    hits, said, actual = (
        np.bincount(classes, minlength=scores.shape[1])
        for classes in (truth[predicted == truth], predicted, truth)
    )
    occurs = said + actual > 0
    return float((2 * hits[occurs] / (said + actual)[occurs]).mean())


def _rivals(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """How many negatives outscore each positive, a tie counting half. Each may have a row of its own."""
    if negatives.ndim == 2:
        return np.asarray((np.sign(negatives - positives[:, None]) + 1).sum(axis=1) / 2)
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left") + np.searchsorted(ordered, positives, "right")
    return len(ordered) - below / 2


def _auc(positives: np.ndarray, negatives: np.ndarray) -> float:
    return float(1 - _rivals(positives, negatives.ravel()).mean() / negatives.size)


def _average_precision(positives: np.ndarray, negatives: np.ndarray) -> float:
    true, false = (
        len(side) - np.searchsorted(np.sort(side), positives) for side in (positives, negatives.ravel())
    )
    return float((true / (true + false)).mean())


def _hits(count: int) -> Metric:
    def hits(positives: np.ndarray, negatives: np.ndarray) -> float:
        if negatives.shape[-1] < count:
            return 1.0
        return float((positives > np.sort(negatives)[..., -count]).mean())

    return hits


def _over_columns(metric: Metric) -> Metric:
    """The mean over the columns in which both outcomes occur."""

    def mean(scores: np.ndarray, truth: np.ndarray) -> float:
        sides = [
            (column[flags == 1], column[flags == 0]) for column, flags in zip(scores.T, truth.T, strict=True)
        ]
        values = [metric(*pair) for pair in sides if all(map(len, pair))]
        return float(np.mean(values)) if values else np.nan

    return mean


def _of_second_class(metric: Metric) -> Metric:
    return lambda scores, truth: _over_columns(metric)(scores[:, 1:] - scores[:, :1], truth[:, None])


def _micro_f1(scores: np.ndarray, truth: np.ndarray) -> float:
    said, actual = (scores > 0) & ~np.isnan(truth), truth == 1
    return float(2 * (said & actual).sum() / max(1, said.sum() + actual.sum()))


_CLASSES = {"accuracy": _accuracy, "macro_f1": _macro_f1}
# Those of links take the scores of true links and of false ones; the others take scores and the truth.
_METRICS: Mapping[str, Mapping[str, Metric]] = {
    "classes": _CLASSES,
    "two classes": {**_CLASSES, "auc": _of_second_class(_auc), "ap": _of_second_class(_average_precision)},
    "flags": {"auc": _over_columns(_auc), "ap": _over_columns(_average_precision), "micro_f1": _micro_f1},
    "real": {
        "rmse": lambda scores, truth: float(np.sqrt(np.nanmean((scores - truth) ** 2))),
        "mae": lambda scores, truth: float(np.nanmean(np.abs(scores - truth))),
    },
    "links": {
        "auc": _auc,
        "ap": _average_precision,
        "mrr": lambda positives, negatives: float((1 / (1 + _rivals(positives, negatives))).mean()),
        "hits@20": _hits(20),
    },
}


def metrics_for(kind: str, wanted: str | None) -> dict[str, Metric]:
    """Those that apply, with the one that decides first."""
    metrics = dict(_METRICS[kind])
    name = (wanted or next(iter(metrics))).lower()
    name = _SYNONYMS.get(name, name)
    if kind == "links" and (match := _HITS.fullmatch(name)):
        metrics[name] = _hits(int(match[1]))
    if name not in metrics:
        message = f"The metric {quoted(name)} does not apply to {kind}. Use one of: {', '.join(metrics)}."
        raise CodedError("INVALID_ARGUMENT", message)
    return {name: metrics[name]} | metrics


def merit(name: str, value: float | None) -> float:
    """Larger is better, whatever the metric."""
    if value is None or np.isnan(value):
        return -np.inf
    return -value if name.endswith(_SMALLER_IS_BETTER) else value


def on_test_data(validation_score: str) -> str:
    return validation_score.replace("val_", "test_")
