"""Segmentation with a learned shape prior."""
