"""The structural passes. `drivers.py` has the entry point of each, and the other modules their kernels."""
