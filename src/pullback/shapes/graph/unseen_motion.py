"""Deformations that a shape is likely to have, though no neighbour was seen to make them."""

import numpy as np
from scipy.spatial.distance import cdist

from pullback.core.arrays import Floats
from pullback.shapes.shape import Shape
from pullback.shapes.sobolev import Sobolev

#: Mean squares below this share of the observed variance count as noise.
SMALL = 0.03
# The most that each kind of field adds, as a share of the observed variance.
_OFFSET_SHARE, _FADING_SHARE, _ODD_PATCH_SHARE, _ANY_PATCH_SHARE = 0.25, 0.15, 0.3, 0.08
# Detail gets half of its share when its mean square is this share of the observed variance.
_FAINT = 0.12
# In sizes: the radius of a patch that shifts, that of one that fades, and the length over which
# a difference is one of pose or build.
_PATCH, _FADING, _POSE = 0.12, 0.2, 0.4


def with_unseen_motion(
    node: Shape, fields: Floats, weights: Floats, offsets: Floats, shares: Floats
) -> tuple[Floats, Floats]:
    """The observed `fields` and their `weights`, followed by those of three more kinds.

    A shape can deform into its neighbours, to which `offsets` lead, weighted by `shares`. Its
    detail that they all lack, be it a part or a fault of the mask, can fade. And any small patch
    can shift, above all one with such detail. These show directions but no speed, so each kind
    gets a share of the observed variance.
    """
    variance = weights @ mean_squares(fields)

    def gain(mean_square: Floats, share: float, faint: float) -> Floats:
        return share * variance / (mean_square + faint * variance)

    detail = np.tensordot(shares, offsets, 1)
    detail -= Sobolev(node, _POSE).gradient(detail)
    squares = cdist(node.points[::3], node.points, "sqeuclidean")

    offsets = _placed_like(offsets, fields * np.sqrt(weights)[:, None, None], node)
    offsets *= gain(shares @ mean_squares(offsets), 1, SMALL) ** 0.5

    fading = np.exp(squares[::2, :, None] / (-2 * _FADING**2)) * detail
    fading *= gain(mean_squares(fading).mean(), 1, _FAINT) ** 0.5

    bumps = np.exp(squares / (-2 * _PATCH**2))
    oddness, extents = bumps @ np.vecdot(detail, node.normals) ** 2, (bumps**2).mean(axis=1)
    heights = oddness * gain((oddness * extents).mean(), _ODD_PATCH_SHARE, _FAINT)
    heights += gain(extents.mean(), _ANY_PATCH_SHARE, 0)
    patch_share = _ODD_PATCH_SHARE + _ANY_PATCH_SHARE
    bumps *= np.sqrt(heights / patch_share)[:, None]
    patches = (bumps[:, None, :, None] * np.eye(2)[:, None, :]).reshape(-1, *detail.shape)

    weights = np.concatenate(
        [
            weights,
            _OFFSET_SHARE * shares,
            np.full(len(fading), _FADING_SHARE / len(fading)),
            np.full(len(patches), patch_share / len(patches)),
        ]
    )
    fields = np.concatenate([fields, offsets, fading, patches])
    # Together they have the variance that was observed.
    fields *= np.sqrt(variance * weights.sum() / (weights @ mean_squares(fields)))
    return fields, weights / weights.sum()


def mean_squares(fields: Floats) -> Floats:
    return np.einsum("mnx,mnx->m", fields, fields) / fields.shape[1]


def _placed_like(offsets: Floats, motions: Floats, node: Shape) -> Floats:
    """The offsets, with the shift and change of size that such a deformation has in `motions`.

    Nodes have lost their position and size. Without this, an outline that only ever gets wider
    would seem able to get lower too. The lost part is predicted by ridge regression.
    """
    shifts = np.tile(np.eye(2), (len(node.points), 1))
    lost = np.linalg.qr(np.column_stack([shifts, node.points.ravel()])).Q
    seen, wanted = (each.reshape(len(each), -1) for each in (motions, offsets))
    seen_lost = seen @ lost
    seen_rest, wanted_rest = seen - seen_lost @ lost.T, wanted - wanted @ lost @ lost.T
    gram = seen_rest @ seen_rest.T + SMALL * np.vdot(seen, seen) * np.eye(len(seen))
    predicted = wanted_rest @ (seen_rest.T @ np.linalg.solve(gram, seen_lost))
    return (wanted_rest + predicted @ lost.T).reshape(offsets.shape)
