"""Specifications of the required behaviour, and the notations that define them."""
