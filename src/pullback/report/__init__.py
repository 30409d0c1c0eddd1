"""Plots, animations and the HTML report."""

import lazy_loader

# `pb.plot` is found here by name, and nothing is imported until then.
__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, ["plot"])
