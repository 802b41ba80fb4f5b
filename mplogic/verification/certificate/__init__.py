"""The checker for derivations: sequences of local rewrites that lead from a source to a net.

Synthesis records the steps, each with the window in which it can be proved. Every step is proved again here.
docs/proofs.md defines the steps, and `checker.py` is the entry point.
"""
