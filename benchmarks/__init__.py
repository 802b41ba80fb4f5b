"""Benchmarks against the fastest comparable tools. See `python -m benchmarks --help`."""
