"""Removing hidden units from a net for a truth table, by training all its weights together until no row is wrong."""
