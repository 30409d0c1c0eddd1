"""Tables, from files and DataFrames, and what their columns mean."""
