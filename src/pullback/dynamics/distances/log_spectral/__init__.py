"""The log-spectral distance."""
