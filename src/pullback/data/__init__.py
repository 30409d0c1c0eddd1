"""Recordings and shapes in memory."""
