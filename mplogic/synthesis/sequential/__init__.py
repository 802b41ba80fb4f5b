"""Synthesis for sources with delays, and for stepped timing. `pipeline.py` orders the passes."""
