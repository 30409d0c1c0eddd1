"""Outlines, masks and their sequences in memory."""
