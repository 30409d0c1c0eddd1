"""Distances between linear models, one module a distance."""
