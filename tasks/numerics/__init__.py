"""Numerical code that several subjects share."""
