"""Passes that minimize depth, or meet a depth limit."""
