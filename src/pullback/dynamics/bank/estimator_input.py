"""Recordings as the input of a scikit-learn estimator."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, get_tags

from pullback.core.errors import InputError
from pullback.data.recordings import Recordings, is_data_frame
from pullback.dynamics.models.batch import Batch
from pullback.io.inputs import as_recordings

#: (cases, channels, times), (cases, times), or a list of (channels, times) arrays or DataFrames.
RecordingsLike = Recordings | ArrayLike | Sequence[ArrayLike]


def checked_recordings(
    estimator: BaseEstimator, X: Any, reset: bool, y: ArrayLike | None = None
) -> Recordings:
    """`as_recordings`, with scikit-learn's conventions for a table of one recording a row.

    Only such a table has a fixed width, `n_features_in_`; other recordings may be of any length.
    The targets `y`, one a case, tell such a DataFrame from a recording whatever its index is.
    """
    if is_data_frame(X) and _has_case_rows(estimator, X, reset, y):
        X = X.to_numpy(np.float64, na_value=np.nan) if hasattr(X, "index") else X.to_numpy()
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


def _has_case_rows(estimator: BaseEstimator, frame: Any, reset: bool, y: ArrayLike | None) -> bool:
    """Whether a DataFrame is just a table of samples: numbers, under titles that only count."""
    titles = {re.sub(r"[-+.\d]+", "", str(title)) for title in frame.columns}
    if len(titles) > 1 or not all(map(_is_numeric, frame.dtypes)):
        return False
    if not reset and hasattr(estimator, "n_features_in_"):
        return True
    if reset and y is not None:
        return np.shape(y)[:1] == (len(frame),)
    index = getattr(frame, "index", None)
    # A timed frame is one recording, unless the estimator needs several to learn from.
    needs_cases = reset and get_tags(estimator).target_tags.required
    return index is None or (index.nlevels == 1 and (needs_cases or index.dtype.kind not in "mMf"))


def _is_numeric(dtype: Any) -> bool:
    return dtype.kind in "biuf" if hasattr(dtype, "kind") else dtype.is_numeric()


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
