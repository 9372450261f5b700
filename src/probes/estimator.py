"""Any scikit-learn classifier under cross-validation."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier

from ..core.errors import ObjectloreError
from ..core.progress import track_progress
from ..core.types import FloatArray, IntArray
from .splits import Splits, iter_balanced_splits


def predict_probabilities(
    estimator: Any, x: FloatArray, labels: IntArray, class_count: int, splits: Splits, seed: int
) -> FloatArray:
    """Return the class probabilities of the test rows of `splits`, of shape (test rows, class_count).

    A classifier without probabilities gives 1 to its predicted class. An unset `random_state` gets `seed`.
    Raises `ObjectloreError` if `estimator` is no classifier or cannot be fitted.
    """
    scores = np.zeros((len(x), class_count))
    x = x.astype(np.float64)  # some estimators would fit and predict in float32
    with track_progress(len(x[splits.test_rows]), f"Fitting {type(estimator).__name__}") as advance:
        for rows, mask in iter_balanced_splits(labels, splits, seed):
            training_set = x[: len(labels)][mask], labels[mask], class_count
            scores[rows] = _fit_and_predict(_clone_with_seed(estimator, seed), *training_set, x[rows])
            advance(len(rows))
    return scores[splits.test_rows]


def _fit_and_predict(
    estimator: Any, x: FloatArray, labels: IntArray, class_count: int, new_x: FloatArray
) -> FloatArray:
    one_hot = np.eye(class_count)
    if len(np.unique(labels)) == 1:  # most classifiers refuse to learn a single class
        return np.asarray(one_hot[labels[:1].repeat(len(new_x))])
    try:
        estimator.fit(x, labels)
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(new_x) @ one_hot[estimator.classes_])
        return np.asarray(one_hot[estimator.predict(new_x)])
    except ValueError as error:
        raise ObjectloreError(f"measure.estimator cannot be fitted: {error}") from error


def _clone_with_seed(estimator: Any, seed: int) -> Any:
    if not isinstance(estimator, BaseEstimator) or not is_classifier(estimator):
        raise ObjectloreError(
            f"measure.estimator is {estimator!r}, and no scikit-learn classifier. Give it a _target_ such as "
            "sklearn.linear_model.LogisticRegression."
        )
    estimator = clone(estimator)
    for part in (estimator, *estimator.get_params().values()):
        if getattr(part, "random_state", seed) is None:
            part.random_state = seed
    return estimator
