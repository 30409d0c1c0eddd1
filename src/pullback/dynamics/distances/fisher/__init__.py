"""The Fisher geometry of linear models."""
