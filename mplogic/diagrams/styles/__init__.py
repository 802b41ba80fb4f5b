"""Diagrams for nets of a particular structure, as textbooks draw them. `selection.py` lists them."""
