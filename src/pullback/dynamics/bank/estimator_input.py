"""Recordings as the input of a scikit-learn estimator."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from pullback.core.errors import InputError
from pullback.data.recordings import Recordings
from pullback.dynamics.models.batch import Batch
from pullback.io.inputs import as_recordings


def checked_recordings(estimator: BaseEstimator, X: Any, reset: bool) -> Recordings:
    """`as_recordings`, with scikit-learn's conventions for a table of one recording a row.

    Only such a table has a fixed width, `n_features_in_`; other recordings may be of any length.
    """
    is_sequence = isinstance(X, Recordings | Batch | list | tuple)
    if _is_nested_table(X) or not (is_sequence or hasattr(X, "shape")):
        X = np.asarray(X)
    width = X.shape[1] if isinstance(X, np.ndarray) and X.ndim == 2 else None
    if width == 0:
        raise InputError(f"found 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    if width is not None and X.dtype == np.object_:
        # scikit-learn expects NumPy's own TypeError for a cell that is no kind of number.
        with suppress(ValueError):
            X = X.astype(np.float64)
    recordings = as_recordings(X)
    if recordings.names is None:
        # Cases are sorted and batched later on, and an error must still name the caller's.
        numbers = np.arange(len(recordings)).astype(str)
        recordings = replace(recordings, names=np.strings.add("case ", numbers))
    if reset:
        vars(estimator).pop("n_features_in_", None)
        if width is not None:
            estimator.n_features_in_ = width
    elif width is not None and width != getattr(estimator, "n_features_in_", width):
        raise InputError(
            f"X has {width} features, but {type(estimator).__name__} is expecting "
            f"{estimator.n_features_in_} features as input; pass recordings of another length as "
            "(cases, 1, times) or as a list"
        )
    return recordings


def _is_nested_table(X: Any) -> bool:
    return (
        isinstance(X, list)
        and all(
            isinstance(row, list) and len(row) == len(X[0]) > 0 and np.isscalar(row[0]) for row in X
        )
        and len(X) > 0
    )


def recording_tags(tags: Tags) -> Tags:
    tags.input_tags.three_d_array = True
    tags.input_tags.allow_nan = True
    if tags.transformer_tags is not None:
        tags.transformer_tags.preserves_dtype = ["float32"]
    return tags
