"""Recordings, linear models, their fitting and their distances."""
