"""What a map is chosen for."""
