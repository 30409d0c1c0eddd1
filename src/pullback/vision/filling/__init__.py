"""Masks for the frames between key frames."""
