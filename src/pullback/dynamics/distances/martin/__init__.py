"""Martin's distance and the subspace angles."""
