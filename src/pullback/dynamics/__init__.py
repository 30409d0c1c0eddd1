"""Linear models of recordings, and distances between them."""
