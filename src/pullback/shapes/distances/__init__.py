"""Distances between shapes, one module a distance."""
