"""Metrics on the deformations of shapes, learned from examples."""
