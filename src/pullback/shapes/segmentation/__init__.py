"""Contour evolution, and the parts of the `Segmenter`."""
