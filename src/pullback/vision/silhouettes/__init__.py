"""Silhouettes from the video of a fixed camera."""
