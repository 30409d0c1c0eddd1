"""Learn how to measure distance between motions from examples of them."""

import lazy_loader

from pullback.core.display import register_painter as _register_painter
from pullback.core.version import __version__ as __version__

# The public names are listed in __init__.pyi and imported on first use, so that the command line
# starts without loading Numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


@_register_painter
def _paint(thing: object) -> bytes | None:
    # Drawing is loaded only when a notebook asks for it.
    from pullback.report.notebook import png_of

    return png_of(thing)
