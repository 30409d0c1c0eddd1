"""Splits, scores and the paper's experiments."""
