"""What a distance is, and how neighbours are found under one."""
