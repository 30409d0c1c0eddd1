"""Outlines, matching, transport and the metric at every shape."""
