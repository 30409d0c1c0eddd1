"""Masks and outlines, from and to files."""
