"""From video to silhouettes to signals, and a generated walker."""
