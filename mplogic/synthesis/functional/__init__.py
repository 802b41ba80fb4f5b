"""Synthesis from the function of a spec, independent of its structure. `candidates.py` is the entry point."""
