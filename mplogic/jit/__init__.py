"""JIT compilation of kernels: compiled once by numba, cached on disk, and called without numba."""
