"""Text reports: worked truth tables, Karnaugh maps and proofs that an output is not one unit."""
