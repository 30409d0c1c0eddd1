"""Names for the forms in which callers give shapes."""

from collections.abc import Iterable, Sequence

from numpy.typing import ArrayLike

from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.shape import Shape

#: A `Shape`, a (height, width) mask, (n, 2) points, a list of such rings, or a set of one shape.
ShapeLike = Shape | ShapeSet | ArrayLike | Sequence[ArrayLike]
#: Several shapes. In a sequence, None is an empty frame.
ShapesLike = ShapeSet | ArrayLike | Iterable[ShapeLike | None]
#: Several sequences, or one flat list of shapes in no order.
SequencesLike = ShapesLike | Iterable[ShapesLike]
