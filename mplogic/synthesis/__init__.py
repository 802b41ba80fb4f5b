"""Synthesis of a small net from a spec. `pipeline.py` orders the passes."""
