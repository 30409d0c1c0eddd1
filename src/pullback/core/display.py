"""Mixins that make an object show a picture in Jupyter."""

from base64 import b64encode
from collections.abc import Callable
from typing import Any, ClassVar


class Pictured:
    """Shown as the picture that the registered painter draws for it."""

    _painter: ClassVar[Callable[[Any], bytes | None]]

    def _repr_png_(self) -> bytes | None:
        return Pictured._painter(self)


def register_painter(painter: Callable[[Any], bytes | None]) -> None:
    """Have `painter` make the PNG of an object, or None if there is nothing to show."""
    Pictured._painter = painter


class PicturedEstimator(Pictured):
    """The same for an estimator. It goes before `BaseEstimator` in the list of bases."""

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        bundle = super()._repr_mimebundle_(**options)  # type: ignore[misc]
        if (png := self._repr_png_()) is not None:
            bundle["image/png"] = encoded = b64encode(png).decode()
            # Notebooks prefer HTML, so scikit-learn's diagram would hide a picture beside it.
            if "text/html" in bundle:
                image = f'<img alt="the learned metric" src="data:image/png;base64,{encoded}">'
                bundle["text/html"] += image
        return bundle
