"""Structural optimization: rewrites of the source's logic, each of which adds a step to a checkable derivation."""
