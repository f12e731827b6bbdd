"""Scoring predictions fold by fold."""

from typing import Any

from .._statistics.options import Options
from .._statistics.segments import segment_columns
from ._arguments import as_score_matrix, given_outputs, read_folds, read_metrics
from ._evaluate import evaluate


def fold_scores(
    folds: Any,
    y_true: Any,
    y_pred: Any = None,
    *,
    y_score: Any = None,
    metrics: Any,
    by: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
    pos_label: Any = None,
    k: int = 2,
    zero_division: Any = "warn",
) -> Any:
    """Score out-of-fold predictions, fold by fold.

    Parameters
    ----------
    folds : Folds, array-like of shape (n_samples,), or None
        Each row's fold. None scores all the rows as one test set, such as a hold-out.
    y_true : array-like of shape (n_samples,) or (n_samples, n_outputs)
        Classes, regression targets, or a dense or sparse 0/1 matrix with a column for each label.
    y_pred : array-like, optional
        Predicted classes or values.
    y_score : array-like of shape (n_samples,) or (n_samples, n_classes), optional
        Probabilities or decision values: of the positive class, or of each sorted class. A
        frame's columns may come in any order if they are named for the classes.
    metrics : str, callable, list or dict
        scikit-learn's scorer names, or functions of ``(y_true, y_pred)``, or of
        ``(y_true, y_score)`` or ``(y_true, y_proba)`` for scores. Losses go by their plain name, or
        with ``neg_`` for the turned sign. A dict gives them names of your own.
    by : array-like, frame, or list or dict of columns, optional
        Score each segment apart: the rows that share a value, or a combination of values.
    sample_weight : array-like of shape (n_samples,), optional
        Non-negative weights. A metric function gets them as ``sample_weight=``.
    labels : array-like, optional
        The classes to average over, or to show in a confusion matrix. For `y_score`, all the
        classes, in sorted order. For a multilabel `y_true`, the columns to average over.
    pos_label : optional
        The positive class. It is 1 for {0, 1}, {-1, 1} and bool, and otherwise must be given.
    k : int, default=2
        For ``top_k_accuracy``.
    zero_division : {"warn", 0, 1, nan}, default="warn"
        What 0/0 is. By default, it is nan with a warning for a binary metric, and 0 within an
        average of precision, recall, F1 or Jaccard over classes.

    Returns
    -------
    Scores
        With `by`, a `SegmentScores` instead.

    Raises
    ------
    ValueError
        If the inputs differ in length or row order, hold missing or impossible values, leave the
        positive class in doubt, or lack what a metric needs.

    Warns
    -----
    UndefinedMetricWarning
        If a metric is nan in some fold or segment.

    See Also
    --------
    out_of_fold : Fit a model on each fold, and score its predictions.
    interval : A confidence interval for the mean over the folds.

    Examples
    --------
    >>> fold_scores([0, 0, 1, 1], [1, 0, 1, 0], [1, 0, 1, 1], metrics=["accuracy", "precision"])
    fold  accuracy  precision
       0    1.0000     1.0000
       1    0.5000     0.5000
    mean    0.7500     0.7500
     std    0.2500     0.2500
    """
    chosen = read_metrics(metrics, given_outputs(y_pred, y_score))
    if by is not None and "rows" in chosen:
        raise ValueError("With by, no metric may be called 'rows', which counts each segment's.")
    options = Options(labels, pos_label, k, zero_division)
    columns = {
        "y_true": y_true,
        "y_pred": y_pred,
        "y_score": as_score_matrix(y_score),
        "sample_weight": sample_weight,
    }
    segments = segment_columns(by)
    folds = read_folds(folds, columns | {column.name: column.container for column in segments})
    evaluation = evaluate(chosen, folds, columns, options, segments)
    if segments:
        return evaluation.as_segment_scores(options)
    return evaluation.as_scores(list(chosen), options)
