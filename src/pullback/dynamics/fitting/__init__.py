"""Fitting linear models to recordings."""
