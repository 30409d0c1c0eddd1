"""Families of maps, objectives, and the metrics that they pull back."""
