"""Signals of moving silhouettes, and their bank of models."""
