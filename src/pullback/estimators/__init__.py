"""scikit-learn estimators, evaluation protocols and neighbour search."""
