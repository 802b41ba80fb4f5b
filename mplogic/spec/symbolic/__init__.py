"""Conversion between sympy expressions and the logic graph."""
