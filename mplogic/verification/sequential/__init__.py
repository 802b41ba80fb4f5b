"""Equivalence checking for logic with delays, and the checks that extend the proof of one step to all steps."""
