"""Many small linear models of each recording, and a flat chart of them."""
