"""The graph of training shapes, and what is carried and measured along it."""
