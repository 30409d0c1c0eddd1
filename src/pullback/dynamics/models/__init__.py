"""Batches of linear models, and conversions between them."""
