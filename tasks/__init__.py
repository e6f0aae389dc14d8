"""The algorithms, as cached tasks over arrays and tables."""
