"""Compilation, vector instructions and small linear algebra for kernels."""
