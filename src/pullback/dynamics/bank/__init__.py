"""Many small linear models of each recording, and their features."""
