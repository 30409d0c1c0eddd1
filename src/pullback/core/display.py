"""Mixins that make an object show a picture in Jupyter."""

from base64 import b64encode
from typing import Any


class Pictured:
    """Shown as the picture that `report.notebook` draws for it."""

    def _repr_png_(self) -> bytes | None:
        # The one import against the layers: drawing is loaded only when a notebook asks for it.
        from pullback.report.notebook import png_of

        return png_of(self)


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
