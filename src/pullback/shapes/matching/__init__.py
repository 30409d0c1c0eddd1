"""Dense correspondence between outlines. `pairs.py` is the way in."""
