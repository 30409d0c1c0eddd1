"""Masks carried through a video by optical flow."""
