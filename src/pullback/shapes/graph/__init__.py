"""The graph of matched shapes, along which deformations are transported."""
