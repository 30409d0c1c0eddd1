"""Labels for a batch from one new person, session or machine, and how far it lies offset."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu
from scipy.special import softmax

from pullback.core.arrays import Floats, Ints
from pullback.learning.groups import means_by
from pullback.metrics.euclidean import squared_distances

_ROUNDS = 2
_NEIGHBORS = 3
_SMOOTHING = 3.0
# A batch is complete if this share of it can be matched with the training classes' proportions,
_MIN_OVERLAP = 0.75
# and its classes lie at least this far apart, relative to those of the training set.
_MIN_SPREAD = 0.5
# Balancing may shift a class's score by this much, in typical margins between classes.
_MAX_BIAS, _SOFTNESS = 0.4, 0.07
# An offset that is seen in this many classes is half believed, since each has its own as well.
_PRIOR_CLASSES = 2


def label_batch(
    batch: Floats, known: Ints, training: Floats, codes: Ints, score: Callable[[Floats], Floats]
) -> tuple[Ints, Floats]:
    """The class of each row of `batch` or -1, and the batch's offset from the `training` rows.

    `known` is a row's class, or -1, and `score(offset)` gives (rows, classes), the higher the
    likelier, for the batch less an offset. The offset is the mean residual from the classes' means,
    which is safe whatever classes the batch holds. Its plain mean is the better start, and the
    training proportions are worth asking for, only in a batch that shows all the classes. Only
    then are classes given to unlabelled rows: those of a few classes would attract all the others.
    """
    means, priors = means_by(codes, training), np.bincount(codes) / len(codes)
    centre, is_known = priors.astype(means.dtype) @ means, known >= 0
    offset = batch.mean(axis=0) - centre
    found = np.where(is_known, known, score(offset).argmax(axis=1))
    overlap = np.minimum(np.bincount(found, minlength=len(priors)) / len(found), priors).sum()
    spread = np.vecdot(batch - centre - offset, (means - centre)[found]).mean()
    is_complete = (
        len(batch) >= 2 * len(priors)
        and overlap >= _MIN_OVERLAP
        and spread > _MIN_SPREAD * priors @ np.vecdot(means - centre, means - centre)
    )
    if not is_complete:
        offset = (batch - means[known])[is_known].sum(axis=0) / max(int(is_known.sum()), 1)
    smooth = _smoother(batch, squared_distances(batch, training).min(axis=1))
    for _ in range(_ROUNDS):
        scores = score(offset)
        scores -= scores.max(axis=1, keepdims=True)
        scores /= -np.median(np.sort(scores)[:, -min(2, len(priors))]) + 1e-9
        # A given label outweighs what the scores say of its neighbours.
        scores[is_known] = np.where(known[is_known, None] == np.arange(len(priors)), 0, -4)
        scores = smooth(scores)
        if is_complete:
            scores += _balancing_bias(scores, priors)
        found = np.where(is_known, known, scores.argmax(axis=1))
        offset, seen = (
            (batch - means[found]).mean(axis=0),
            1 / np.mean(np.bincount(found)[found] / len(found)),
        )
        if not is_complete and len(np.unique(known[is_known])) < len(priors):
            offset *= seen / (seen + _PRIOR_CLASSES)
    return found if is_complete else known, offset


def _smoother(batch: Floats, to_training: Floats) -> Callable[[Floats], Floats]:
    """Averages over rows that are among each other's nearest, and nearer than any training row."""
    sq_distances = squared_distances(batch)
    np.fill_diagonal(sq_distances, np.inf)
    rank = min(_NEIGHBORS, len(batch)) - 1
    reach = np.minimum(np.partition(sq_distances, rank)[:, rank], to_training)
    links = csr_array(sq_distances <= np.minimum.outer(reach, reach)).astype(float) * _SMOOTHING
    return splu((diags_array(1 + links.sum(axis=1)) - links).tocsc()).solve


def _balancing_bias(scores: Floats, priors: Floats) -> Floats:
    """Sinkhorn's shifts towards the proportions `priors`, bounded so that sure cases stay."""
    bias = np.zeros(len(priors))
    for _ in range(50):
        shares = softmax((scores + bias) / _SOFTNESS, axis=1).mean(axis=0)
        bias = np.clip(bias + _SOFTNESS * np.log(priors / (shares + 1e-12)), -_MAX_BIAS, _MAX_BIAS)
    return bias
