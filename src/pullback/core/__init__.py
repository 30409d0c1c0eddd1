"""Errors, compilation, parallel work, progress and safe writing."""
