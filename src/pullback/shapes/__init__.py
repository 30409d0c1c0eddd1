"""Matching, distances and learned metrics for shapes."""
