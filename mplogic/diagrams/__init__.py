"""Diagrams and plots of nets. `drawing` is the entry point, and `render` holds the back ends."""
