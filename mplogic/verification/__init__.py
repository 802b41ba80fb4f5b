"""Equivalence checking. No claim of synthesis is trusted."""
