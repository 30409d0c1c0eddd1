"""Deformations that a shape is likely to have, though no neighbour was seen to make them.

Fields are (m, n) complex.
"""

import numpy as np
from scipy.spatial.distance import cdist

from pullback.core.arrays import Complexes, Floats
from pullback.data.shapes.shape import Shape
from pullback.shapes.sobolev import Sobolev, as_complex, as_vectors

#: Mean squares below this share of the observed variance count as noise.
SMALL = 0.03
# The most that each kind of field adds, as a share of the observed variance.
_OFFSET_SHARE, _FADING_SHARE, _ODD_PATCH_SHARE, _ANY_PATCH_SHARE = 0.25, 0.15, 0.3, 0.08
# Detail gets half of its share when its mean square is this share of the observed variance.
_FAINT = 0.12
# In sizes: the radius of a patch that shifts, that of one that fades, and the length over which
# a difference is one of pose or build.
_PATCH, _FADING, _POSE = 0.12, 0.2, 0.4
# A bump's tail is held at exp of this, since arithmetic on subnormal numbers is slow.
_TAIL = -20.0


def with_unseen_motion(
    node: Shape, fields: Complexes, weights: Floats, offsets: Complexes, shares: Floats
) -> tuple[Complexes, Floats]:
    """The observed `fields` and their `weights`, followed by those of three more kinds.

    A shape can deform into its neighbours, to which `offsets` lead, weighted by `shares`. Its
    detail that they all lack, be it a part or a fault of the mask, can fade. And any small patch
    can shift, above all one with such detail. These show directions but no speed, so each kind
    gets a share of the observed variance.
    """
    variance = weights @ mean_squares(fields)

    def gain(mean_square: Floats, share: float, faint: float) -> Floats:
        return share * variance / (mean_square + faint * variance)

    detail = shares @ offsets
    detail -= as_complex(Sobolev(node, _POSE).gradient(as_vectors(detail)))
    sq_distances = cdist(node.points[::3], node.points, "sqeuclidean")

    offsets = _placed_like(offsets, fields * np.sqrt(weights)[:, None], node)
    offsets *= gain(shares @ mean_squares(offsets), 1, SMALL) ** 0.5

    fading = _bumps(sq_distances[::2], _FADING) * detail
    fading *= gain(mean_squares(fading).mean(), 1, _FAINT) ** 0.5

    bumps = _bumps(sq_distances, _PATCH)
    oddness, extents = bumps @ normal_parts(detail, node) ** 2, (bumps**2).mean(axis=1)
    heights = oddness * gain((oddness * extents).mean(), _ODD_PATCH_SHARE, _FAINT)
    heights += gain(extents.mean(), _ANY_PATCH_SHARE, 0)
    patch_share = _ODD_PATCH_SHARE + _ANY_PATCH_SHARE
    bumps *= np.sqrt(heights / patch_share)[:, None]

    fading_weights = np.full(len(fading), _FADING_SHARE / len(fading))
    patch_weights = np.full(2 * len(bumps), patch_share / (2 * len(bumps)))
    weights = np.concatenate([weights, _OFFSET_SHARE * shares, fading_weights, patch_weights])
    fields = np.concatenate([fields, offsets, fading, bumps, 1j * bumps])
    # Together they have the variance that was observed.
    fields *= np.sqrt(variance * weights.sum() / (weights @ mean_squares(fields)))
    return fields, weights / weights.sum()


def mean_squares(fields: Complexes) -> Floats:
    return np.vecdot(fields, fields).real / fields.shape[1]


def normal_parts(fields: Complexes, node: Shape) -> Floats:
    return (fields * as_complex(node.normals).conj()).real


def _bumps(sq_distances: Floats, radius: float) -> Floats:
    return np.exp(np.maximum(sq_distances / (-2 * radius**2), _TAIL))


def _placed_like(offsets: Complexes, motions: Complexes, node: Shape) -> Complexes:
    """The offsets, with the shift and change of size that such a deformation has in `motions`.

    Nodes have lost their position and size. Without this, an outline that only ever gets wider
    would seem able to get lower too. The lost part is predicted by ridge regression.
    """
    shifts = np.tile(np.eye(2), (len(node.points), 1))
    lost = np.linalg.qr(np.column_stack([shifts, node.points.ravel()])).Q
    seen, wanted = motions.view(float), offsets.view(float)
    seen_lost = seen @ lost
    # `lost` is orthonormal, so taking it out of the fields takes its part out of their products.
    gram = seen @ seen.T - seen_lost @ seen_lost.T
    gram[np.diag_indices_from(gram)] += SMALL * np.vdot(seen, seen)
    slopes = seen.T @ np.linalg.solve(gram, seen_lost)
    slopes -= lost @ (lost.T @ slopes)
    return (wanted + wanted @ (slopes - lost) @ lost.T).view(complex)
