"""Paths between shapes."""
